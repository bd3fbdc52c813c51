//! Calling a forge's API as its documentation asks: one request at a time, conditional where it can
//! be, and never before a rate limit has ended.

mod limits;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderMap, Method, Request, header};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use whetstone_core::settings::ForgeKind;
use whetstone_core::{Cancel, Code, Error, Result, text};

use crate::address::Address;
use crate::token::Token;

/// How often one request is sent. Only one that is sure to have had no effect is sent again.
const TRIES: u32 = 4;
/// A longer rate limit is an error, so that the caller can do something else meanwhile.
const LONGEST_WAIT: Duration = Duration::from_mins(5);
/// GitHub asks for this much time between two requests that change something.
const BETWEEN_WRITES: Duration = Duration::from_secs(1);
const REPLY_BYTES: u64 = 64 << 20;
const CACHE_BYTES: usize = 32 << 20;

/// The client of one forge.
pub struct Http {
    agent: Agent,
    kind: ForgeKind,
    token: Token,
    cancel: Cancel,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// The last reply from each URL that gave an `ETag`.
    cache: HashMap<String, Reply>,
    limited_until: Option<Instant>,
    last_write: Option<Instant>,
    /// The forge's own time, at its last reply.
    clock: Option<Timestamp>,
}

/// A reply that is a success or a redirect.
#[derive(Clone)]
pub struct Reply {
    url: String,
    status: u16,
    headers: HeaderMap,
    pub body: String,
}

impl Http {
    pub fn new(address: &Address, token: Token, cancel: Cancel) -> Self {
        let authorities = rustls_native_certs::load_native_certs().certs;
        let roots = authorities.iter().map(|der| Certificate::from_der(der).to_owned());
        #[expect(deprecated, reason = "the other provider is a large C library")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::from(roots))
            .unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("whetstone/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            // A redirect could take the token elsewhere, or turn a write into a read.
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(10)))
            .timeout_global(Some(Duration::from_secs(60)));
        let agent = config.build().into();
        Self { agent, kind: address.kind, token, cancel, memory: Mutex::default() }
    }

    /// The time by the forge's clock, as of its last reply.
    pub fn clock(&self) -> Timestamp {
        self.memory().clock.unwrap_or_else(Timestamp::now)
    }

    pub fn get(&self, url: &str) -> Result<Reply> {
        self.call(Method::GET, url, None)
    }

    pub fn post(&self, url: &str, body: &Value) -> Result<Reply> {
        self.call(Method::POST, url, Some(body))
    }

    pub fn patch(&self, url: &str, body: &Value) -> Result<Reply> {
        self.call(Method::PATCH, url, Some(body))
    }

    /// Reads a URL that is not the API's, and so gets no token.
    pub fn get_without_token(&self, url: &str) -> Result<Reply> {
        self.exchange(Request::get(url), url, "")?.checked(&Method::GET)
    }

    fn call(&self, method: Method, url: &str, body: Option<&Value>) -> Result<Reply> {
        let mut tries = 0;
        loop {
            tries += 1;
            self.wait_for_turn(&method)?;
            let reply = self.send(&method, url, body);
            let limit = reply.as_ref().ok().and_then(|it| {
                limits::wait_for(it.status, &it.headers, &it.body, self.clock(), tries)
            });
            if let Some(wait) = limit {
                self.memory().limited_until = Some(Instant::now() + wait);
                if tries == TRIES {
                    return Err(rate_limited(wait));
                }
                continue;
            }
            match reply.and_then(|reply| reply.checked(&method)) {
                // A POST that got no answer may have been carried out.
                Err(error) if is_outage(&error) && method != Method::POST && tries < TRIES => {
                    sleep(Duration::from_millis(250) * 2u32.pow(tries - 1), &self.cancel)?;
                }
                outcome => return outcome,
            }
        }
    }

    fn wait_for_turn(&self, method: &Method) -> Result<()> {
        let is_spaced = self.kind == ForgeKind::GitHub && method != Method::GET;
        let turn = {
            let memory = self.memory();
            let after_write = memory.last_write.filter(|_| is_spaced).map(|at| at + BETWEEN_WRITES);
            memory.limited_until.max(after_write)
        };
        let wait = turn.map_or(Duration::ZERO, |at| at.saturating_duration_since(Instant::now()));
        if wait > LONGEST_WAIT { Err(rate_limited(wait)) } else { sleep(wait, &self.cancel) }
    }

    fn send(&self, method: &Method, url: &str, body: Option<&Value>) -> Result<Reply> {
        let mut request = Request::builder().method(method).uri(url);
        request = request.header(header::AUTHORIZATION, format!("Bearer {}", self.token.secret()));
        if self.kind == ForgeKind::GitHub {
            request = request.header(header::ACCEPT, "application/vnd.github+json");
            request = request.header("X-GitHub-Api-Version", "2022-11-28");
        }
        if let Some(body) = body {
            let request = request.header(header::CONTENT_TYPE, "application/json");
            let reply = self.exchange(request, url, &body.to_string());
            self.memory().last_write = Some(Instant::now());
            return reply;
        }
        let cached = self.memory().cache.get(url).cloned();
        if let Some(tag) = cached.as_ref().and_then(|it| it.header("etag")) {
            request = request.header(header::IF_NONE_MATCH, tag);
        }
        let reply = self.exchange(request, url, "")?;
        if reply.status == 200 && reply.header("etag").is_some() {
            self.memory().remember(&reply);
        }
        Ok(cached.filter(|_| reply.status == 304).unwrap_or(reply))
    }

    fn exchange(
        &self,
        request: ureq::http::request::Builder,
        url: &str,
        body: &str,
    ) -> Result<Reply> {
        let unreachable = |cause: &dyn std::fmt::Display| {
            Error::new(Code::ServerUnavailable, format!("cannot reach {}: {cause}", route(url)))
        };
        let response = match body {
            "" => self.agent.run(request.body(()).map_err(|cause| unreachable(&cause))?),
            _ => self.agent.run(request.body(body).map_err(|cause| unreachable(&cause))?),
        };
        let (head, mut body) = response.map_err(|cause| unreachable(&cause))?.into_parts();
        let bytes = body.with_config().limit(REPLY_BYTES).read_to_vec();
        let body = self.token.redact(&text::decode(&bytes.map_err(|cause| unreachable(&cause))?));
        let reply = Reply {
            url: url.to_owned(),
            status: head.status.as_u16(),
            headers: head.headers,
            body,
        };
        if let Some(now) = reply.header("date").and_then(limits::parse_date) {
            self.memory().clock = Some(now);
        }
        Ok(reply)
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Memory {
    fn remember(&mut self, reply: &Reply) {
        if self.cache.values().map(|it| it.body.len()).sum::<usize>() > CACHE_BYTES {
            self.cache.clear();
        }
        self.cache.insert(reply.url.clone(), reply.clone());
    }
}

impl Reply {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.body).map_err(|cause| {
            let message = format!(
                "{} gave a reply that Whetstone cannot read ({cause}). Check kind and url under [forge].",
                route(&self.url)
            );
            Error::new(Code::ProtocolError, message)
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn has_next_page(&self) -> bool {
        self.header("link").is_some_and(|links| links.contains("rel=\"next\""))
    }

    fn checked(self, method: &Method) -> Result<Self> {
        let code = match self.status {
            200..=299 | 302 => return Ok(self),
            401 => Code::Unauthorized,
            403 => Code::Forbidden,
            // What has moved or was deleted is not here either.
            301 | 307 | 404 | 405 | 410 => Code::NotFound,
            409 | 422 => Code::InvalidArguments,
            500.. => Code::ServerUnavailable,
            _ => Code::ProtocolError,
        };
        let body: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let said = [&body["message"], &body["errors"][0]["message"]].map(Value::as_str);
        let said: String = said.into_iter().flatten().map(|it| format!(": {it}")).collect();
        let (route, status) = (route(&self.url), self.status);
        Err(Error::new(code, format!("{method} {route} gave {status}{}", text::clip(&said, 300))))
    }
}

/// Whether `error` is an outage or a rate limit, which time mends.
pub fn is_outage(error: &Error) -> bool {
    error.code == Code::ServerUnavailable
}

/// `None` in place of `not_found`.
pub fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code == Code::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// `text` as a part of a URL. Slashes stay, as forges expect in the name of a branch.
pub fn escape(text: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'/');
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Waits for `time`, unless the work is cancelled first.
pub fn sleep(time: Duration, cancel: &Cancel) -> Result<()> {
    let end = Instant::now() + time;
    while !cancel.is_cancelled() {
        let Some(left) = end.checked_duration_since(Instant::now()) else { return Ok(()) };
        std::thread::sleep(left.min(Duration::from_millis(50)));
    }
    Err(Error::new(Code::Cancelled, "it was interrupted."))
}

fn rate_limited(wait: Duration) -> Error {
    let minutes = wait.as_secs().div_ceil(60);
    Error::new(
        Code::ServerUnavailable,
        format!("the forge's rate limit lasts another {minutes} min"),
    )
}

/// A URL without its query, which may hold a signature.
fn route(url: &str) -> &str {
    url.split('?').next().unwrap_or(url)
}
