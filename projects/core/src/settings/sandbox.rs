//! `[sandbox]`.

use std::num::NonZeroU16;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// What programs in the sandbox may do beyond the defaults.
///
/// Newer settings are not serialized while unset, so that stored digests stay valid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    /// More paths that they may write: absolute, from `~`, or from their working directory.
    pub writable: Vec<PathBuf>,
    /// More paths that they may read, given in the same ways.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub readable: Vec<PathBuf>,
    /// Which of them may use the network.
    pub network: Network,
    /// Ports of the machine's loopback that checks may connect to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<NonZeroU16>,
    /// Unix sockets that they may connect to, or folders of those.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sockets: Vec<PathBuf>,
    /// More of the user's variables to pass on.
    pub pass_env: Vec<String>,
    /// With `false`, the system enforces nothing.
    #[serde(skip_serializing_if = "Clone::clone")]
    pub confine: bool,
}

impl Default for Sandbox {
    fn default() -> Self {
        let (writable, readable, network, ports, sockets, pass_env) = Default::default();
        Self { writable, readable, network, ports, sockets, pass_env, confine: true }
    }
}

/// Who may use the network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Network {
    /// `false`: nobody.
    Closed,
    /// `"setup"`: the gate's `setup` and plugins, but no check.
    #[default]
    Setup,
    /// `true`: checks too.
    Open,
}

impl Serialize for Network {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Setup => target.serialize_str("setup"),
            Self::Closed | Self::Open => target.serialize_bool(*self == Self::Open),
        }
    }
}

impl<'de> Deserialize<'de> for Network {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(source)? {
            toml::Value::Boolean(false) => Ok(Self::Closed),
            toml::Value::Boolean(true) => Ok(Self::Open),
            toml::Value::String(word) if word == "setup" => Ok(Self::Setup),
            other => Err(serde::de::Error::custom(format!(
                "network must be \"setup\", true or false, not {other}"
            ))),
        }
    }
}
