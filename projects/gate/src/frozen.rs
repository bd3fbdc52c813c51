//! The copy of the settings that gives verdicts. Only a person changes it.

mod stored_sandbox;

use serde::{Deserialize, Serialize};
use whetstone_core::settings::{Evolve, Forge, Gate, Sandbox, Settings, Work};
use whetstone_core::{Code, Digest, Error, Result, State, Workspace, canonical_json, files};

const FORMAT: u32 = 1;

/// The sections of the settings that do nothing until they are frozen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    /// `[gate]`.
    pub gate: Gate,
    /// `[sandbox]`.
    #[serde(with = "stored_sandbox")]
    pub sandbox: Sandbox,
    /// `[evolve]`.
    pub evolve: Evolve,
    /// `[work]`.
    #[serde(default, skip_serializing_if = "Work::is_unset")]
    pub work: Work,
    /// `[forge]`.
    #[serde(default, skip_serializing_if = "Forge::is_unset")]
    pub forge: Forge,
}

/// The digest covers `settings` as stored, so it still holds when a later version adds a setting.
#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    digest: Digest,
    settings: serde_json::Value,
}

impl Frozen {
    /// What freezing `settings` would store.
    pub fn of(settings: &Settings) -> Self {
        let Settings { gate, sandbox, evolve, work, forge, .. } = settings.clone();
        Self { gate, sandbox, evolve, work, forge }
    }

    /// The digest that evidence names these settings by.
    pub fn digest(&self) -> Result<Digest> {
        Digest::of_json(self)
    }

    /// The settings as TOML, for showing what a freeze changes.
    pub fn to_toml(&self) -> Result<String> {
        #[derive(Serialize)]
        struct Typed<'a> {
            gate: &'a Gate,
            sandbox: &'a Sandbox,
            evolve: &'a Evolve,
            work: Option<&'a Work>,
            forge: Option<&'a Forge>,
        }
        let Self { gate, sandbox, evolve, work, forge } = self;
        let work = Some(work).filter(|work| !work.is_unset());
        let forge = Some(forge).filter(|forge| !forge.is_unset());
        toml::to_string(&Typed { gate, sandbox, evolve, work, forge }).map_err(Error::internal)
    }

    /// The settings in force in `workspace`, or `None` if nobody has frozen any. This writes nothing.
    pub fn load(workspace: &Workspace) -> Result<Option<Self>> {
        let Some(state) = workspace.existing_state()? else { return Ok(None) };
        let path = state.frozen_path();
        let Some(bytes) = files::read(&path)? else { return Ok(None) };
        let unusable = |cause: &dyn std::fmt::Display| {
            let message =
                format!("cannot use {}: {cause}. Run `whetstone freeze`.", path.display());
            Error::new(Code::StateDamaged, message)
        };
        let stored: Stored = serde_json::from_slice(&bytes).map_err(|cause| unusable(&cause))?;
        if stored.format > FORMAT {
            return Err(unusable(&"a newer Whetstone wrote it"));
        }
        if Digest::of_json(&stored.settings)? != stored.digest {
            return Err(unusable(&"it was changed after it was frozen"));
        }
        serde_json::from_value(stored.settings).map(Some).map_err(|cause| unusable(&cause))
    }

    /// Puts these settings into force. No MCP tool may reach this.
    pub fn store(&self, state: &State) -> Result<Digest> {
        let settings = serde_json::to_value(self).map_err(Error::internal)?;
        let stored = Stored { format: FORMAT, digest: self.digest()?, settings };
        let json = serde_json::to_vec_pretty(&stored).map_err(Error::internal)?;
        files::write_durably(&state.frozen_path(), json)?;
        Ok(stored.digest)
    }
}

/// Frozen settings in their RFC 8785 form, which keeps its digest when settings are added.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SealedGate {
    /// The digest of `canonical`.
    pub digest: Digest,
    /// The settings as JSON.
    pub canonical: String,
}

impl SealedGate {
    /// Fixes the bytes of `frozen`.
    pub fn of(frozen: &Frozen) -> Result<Self> {
        let canonical = canonical_json(frozen)?;
        Ok(Self { digest: Digest::of(&canonical), canonical })
    }

    /// The settings, unless their bytes have changed since they were sealed.
    pub fn open(&self) -> Result<Frozen> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::new(Code::StateDamaged, format!("cannot use the gate {}: {cause}.", self.digest))
        };
        if Digest::of(&self.canonical) != self.digest {
            return Err(unusable(&"it does not match its digest"));
        }
        serde_json::from_str(&self.canonical).map_err(|cause| unusable(&cause))
    }
}
