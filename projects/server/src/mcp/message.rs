//! Looking over a JSON-RPC message before it is parsed.
//!
//! A parser stops at the first mistake, and needs many times a message's size. But a request that
//! is refused must still be answered under its id, which some hosts write last. So each message
//! first goes through this scan, which needs no more memory than the message.

use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, ClientJsonRpcMessage, JsonRpcRequest, RequestId, ServerJsonRpcMessage,
};

/// One less than the parser's own limit.
const MAX_DEPTH: usize = 127;
/// A value takes a few hundred bytes on its way to a tool, however short its text.
const MAX_VALUES: usize = 250_000;
const MAX_MEMBER_BYTES: usize = 300;

/// A message whose bytes are still arriving.
#[derive(Default)]
pub struct Incoming {
    max_bytes: usize,
    /// Emptied once the message is over a limit.
    bytes: Vec<u8>,
    size: usize,
    values: usize,
    depth: usize,
    deepest: usize,
    in_string: bool,
    after_backslash: bool,
    /// The start of the top-level member that is being read, such as `"id":7`.
    member: Vec<u8>,
    id: Option<RequestId>,
    has_method: bool,
    /// Whether it has a `result` or an `error`, as no request may.
    has_outcome: bool,
}

/// A message that cannot be taken, with its answer unless it wants none.
pub struct Refusal(pub Option<Box<ServerJsonRpcMessage>>);

impl Incoming {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, ..Self::default() }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        chunk.iter().for_each(|byte| self.scan(*byte));
        self.size += chunk.len();
        match self.excess() {
            None => self.bytes.extend_from_slice(chunk),
            Some(_) => self.bytes = Vec::new(),
        }
    }

    /// The whole message, if it is within the limits.
    pub fn finish(&mut self) -> Result<Vec<u8>, Refusal> {
        self.end_member();
        if let Some(excess) = self.excess() {
            return Err(self.refuse(ErrorData::invalid_request(excess, None)));
        }
        replace_lone_surrogates(&mut self.bytes);
        Ok(std::mem::take(&mut self.bytes))
    }

    pub fn parse(mut self) -> Result<ClientJsonRpcMessage, Refusal> {
        let bytes = self.finish()?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        // Nearly every message is a tool call, which rmcp would try to read as 13 other kinds first.
        if !self.has_outcome
            && let Ok(call) = serde_json::from_slice::<JsonRpcRequest<CallToolRequest>>(json)
        {
            return Ok(ClientJsonRpcMessage::request(call.request.into(), call.id));
        }
        serde_json::from_slice(json).map_err(|cause| {
            let message = format!("the request cannot be read: {cause}");
            match (cause.is_data(), &self.id) {
                (true, _) => self.refuse(ErrorData::invalid_request(message, None)),
                (false, Some(_)) => self.refuse(ErrorData::parse_error(message, None)),
                // Answering noise could start an endless exchange with a peer that echoes it.
                (false, None) => Refusal(None),
            }
        })
    }

    fn refuse(&self, error: ErrorData) -> Refusal {
        let is_notification = self.has_method && self.id.is_none();
        let answer = ServerJsonRpcMessage::error(error, self.id.clone());
        Refusal((!is_notification).then(|| Box::new(answer)))
    }

    /// The limit that it is over, if any.
    pub fn excess(&self) -> Option<String> {
        if self.size > self.max_bytes {
            let (size, limit) = (self.size, self.max_bytes >> 20);
            Some(format!("the request has {size} bytes, over the limit of {limit} MiB."))
        } else if self.deepest > MAX_DEPTH {
            Some(format!(
                "the request is nested {} deep, over the limit of {MAX_DEPTH}.",
                self.deepest
            ))
        } else if self.values > MAX_VALUES {
            Some(format!("the request has over {MAX_VALUES} values, which is the limit."))
        } else {
            None
        }
    }

    fn scan(&mut self, byte: u8) {
        if self.in_string {
            self.in_string = self.after_backslash || byte != b'"';
            self.after_backslash = !self.after_backslash && byte == b'\\';
        } else {
            match byte {
                b'"' => self.in_string = true,
                b'{' | b'[' => return self.open(),
                b'}' | b']' => return self.depth = self.depth.saturating_sub(1),
                b',' if self.depth == 1 => return self.end_member(),
                b',' => self.values += 1,
                _ if byte.is_ascii_whitespace() => return,
                _ => {}
            }
        }
        if self.depth == 1 && self.member.len() < MAX_MEMBER_BYTES {
            self.member.push(byte);
        }
    }

    fn open(&mut self) {
        self.values += 1;
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
    }

    fn end_member(&mut self) {
        if let Some(id) = self.member.strip_prefix(br#""id":"#) {
            self.id = serde_json::from_slice(id).ok();
        }
        self.has_method |= self.member.starts_with(br#""method":"#);
        self.has_outcome |=
            self.member.starts_with(br#""result":"#) || self.member.starts_with(br#""error":"#);
        self.values += 1;
        self.member.clear();
    }
}

/// JavaScript can cut a string in the middle of a character, and then writes the half that is left
/// as an escape. Such a half becomes U+FFFD, as it does when JavaScript itself writes UTF-8.
fn replace_lone_surrogates(json: &mut [u8]) {
    let unit_at = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(offset) = json.iter().skip(at).position(|byte| *byte == b'\\') {
        at += offset;
        match (unit_at(json, at), unit_at(json, at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at += 6,
            (Some(0xd800..0xe000), _) => json[at..at + 6].copy_from_slice(br"\ufffd"),
            _ => {}
        }
        at += 2;
    }
}
