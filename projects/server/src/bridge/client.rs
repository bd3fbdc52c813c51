//! Calling the Bridge routes of a team's servers, whichever of them answers.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::Agent;
use ureq::http::{Method, Request, header};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use whetstone_core::{Code, Error, Result, text};
use whetstone_tasks::team::origin::without_credentials;
use whetstone_tasks::team::protocol;

/// How long a call goes on trying while no server answers.
const OUTAGE: Duration = Duration::from_secs(15);
/// A workflow has every event of its task.
const REPLY_BYTES: u64 = 256 << 20;
const UNAVAILABLE: Code = Code::ServerUnavailable;

/// Calls the Bridge's routes, on one server after another until one answers.
pub struct Client {
    agent: Agent,
    servers: Vec<String>,
    /// Counts failures, and so picks the server to ask.
    turn: AtomicUsize,
    authorization: String,
}

/// Whether the server refuses this token or this version, which no retry mends.
pub fn is_refusal(error: &Error) -> bool {
    matches!(
        error.code,
        Code::Unauthorized | Code::Forbidden | Code::WorkerTooOld | Code::ServerTooOld
    )
}

impl Client {
    /// A client of `servers` that shows `token`.
    pub fn new(servers: &[String], token: &str) -> Result<Self> {
        let servers = servers.iter().map(|url| base_url(url)).collect::<Result<Vec<_>>>()?;
        let authorities = match servers.iter().any(|url| url.starts_with("https:")) {
            true => rustls_native_certs::load_native_certs().certs,
            false => Vec::new(),
        };
        let roots = authorities.iter().map(|der| Certificate::from_der(der).to_owned());
        #[expect(
            deprecated,
            reason = "the other provider is a large C library, which every build would pay for"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::from(roots))
            .unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(5)))
            .timeout_global(Some(Duration::from_secs(60)));
        let authorization = format!("Bearer {}", token.trim());
        Ok(Self { agent: config.build().into(), servers, turn: AtomicUsize::new(0), authorization })
    }

    /// Reads a route below `/bridge/v1/`.
    pub fn get<Reply: DeserializeOwned>(&self, route: &str) -> Result<Reply> {
        self.call(route, None)
    }

    /// Posts JSON to a route below `/bridge/v1/`.
    pub fn post<Reply: DeserializeOwned>(
        &self,
        route: &str,
        body: &impl Serialize,
    ) -> Result<Reply> {
        self.call(route, Some(&serde_json::to_string(body).map_err(Error::internal)?))
    }

    fn call<Reply: DeserializeOwned>(&self, route: &str, body: Option<&str>) -> Result<Reply> {
        let deadline = Instant::now() + OUTAGE;
        loop {
            let server = &self.servers[self.turn.load(Ordering::Relaxed) % self.servers.len()];
            match self.call_once(server, route, body) {
                Err(error) if error.code == UNAVAILABLE && Instant::now() < deadline => {
                    self.turn.fetch_add(1, Ordering::Relaxed);
                    std::thread::sleep(Duration::from_millis(200));
                }
                outcome => return outcome,
            }
        }
    }

    fn call_once<Reply: DeserializeOwned>(
        &self,
        server: &str,
        route: &str,
        body: Option<&str>,
    ) -> Result<Reply> {
        let failed = |code, cause: &dyn Display| {
            Error::new(code, without_credentials(&format!("{server}: {cause}")))
        };
        let request = Request::builder()
            .method(if body.is_some() { Method::POST } else { Method::GET })
            .uri(format!("{server}/bridge/v1/{route}"))
            .header(header::AUTHORIZATION, &self.authorization)
            .header(header::CONTENT_TYPE, "application/json")
            .header(protocol::HEADER, protocol::NUMBER)
            .body(body.unwrap_or_default())
            .map_err(|cause| failed(Code::InvalidArguments, &cause))?;
        let mut response = self.agent.run(request).map_err(|cause| failed(UNAVAILABLE, &cause))?;
        let bytes = response.body_mut().with_config().limit(REPLY_BYTES).read_to_vec();
        let bytes = bytes.map_err(|cause| failed(UNAVAILABLE, &cause))?;

        // A proxy's own answers have no number, so only a success shows that a server lacks it.
        let number =
            response.headers().get(protocol::HEADER).and_then(|it| it.to_str().ok()?.parse().ok());
        if number.is_some() || response.status().is_success() {
            let agreed =
                protocol::require_same(number.unwrap_or(protocol::UNNUMBERED), protocol::NUMBER);
            agreed.map_err(|error| failed(error.code, &error))?;
        }
        let code = match response.status().as_u16() {
            200 => {
                return serde_json::from_slice(&bytes)
                    .map_err(|cause| failed(Code::ProtocolError, &cause));
            }
            401 => Code::Unauthorized,
            403 => Code::Forbidden,
            409 => Code::LeaseLost,
            502..=504 => UNAVAILABLE,
            _ => Code::ProtocolError,
        };
        let reply: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let message = reply["error"]["message"].as_str().map(|message| text::clip(message, 1_000));
        Err(failed(code, &message.unwrap_or_else(|| response.status().to_string())))
    }
}

/// The server's address, also where the one that agents are given was pasted.
fn base_url(url: &str) -> Result<String> {
    let uri: Option<ureq::http::Uri> = url.parse().ok();
    if !uri.is_some_and(|uri| matches!(uri.scheme_str(), Some("http" | "https"))) {
        return Err(Error::invalid_arguments(
            "--server: give a URL that begins with http:// or https://.",
        ));
    }
    Ok(url.trim_end_matches('/').trim_end_matches("/mcp").to_owned())
}
