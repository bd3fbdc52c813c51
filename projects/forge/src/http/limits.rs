//! Telling a rate limit from a refusal, and how long it lasts.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use ureq::http::HeaderMap;

/// No forge asks for more, and a wrong header must not overflow a clock.
const LONGEST_S: i64 = 24 * 3_600;

/// How long to wait, if this reply to the try numbered `tries` is a rate limit. `now` is the forge's time.
pub fn wait_for(
    status: u16,
    headers: &HeaderMap,
    body: &str,
    now: Timestamp,
    tries: u32,
) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let until = |second: i64| second.saturating_sub(now.as_second());
    let seconds = match (status, header("retry-after")) {
        (403 | 429 | 503, Some(after)) => {
            after.parse().ok().or_else(|| Some(until(parse_date(after)?.as_second())))?
        }
        (403 | 429, None) if header("x-ratelimit-remaining") == Some("0") => {
            until(header("x-ratelimit-reset")?.parse().ok()?)
        }
        // With no time given, GitHub asks for a minute, and for more at each repeat.
        (403 | 429, None) if status == 429 || body.contains("rate limit") => 30 << tries,
        _ => return None,
    };
    Some(Duration::from_secs(seconds.clamp(1, LONGEST_S).unsigned_abs()))
}

pub fn parse_date(header: &str) -> Option<Timestamp> {
    DateTimeParser::new().parse_timestamp(header).ok()
}

#[cfg(test)]
mod tests {
    use ureq::http::HeaderName;

    use super::*;

    #[test]
    fn each_kind_of_limit_gives_its_wait() {
        let spent = "x-ratelimit-remaining=0;x-ratelimit-reset=1900";
        let secondary = "You have exceeded a secondary rate limit.";
        let cases = [
            (403, "retry-after=7", "", 1, Some(7)),
            (503, "retry-after=Thu, 01 Jan 1970 00:17:00 GMT", "", 1, Some(20)),
            (429, "retry-after=99999999999", "", 1, Some(86_400)),
            (403, spent, "", 1, Some(900)),
            (403, "", secondary, 1, Some(60)),
            (403, "", secondary, 2, Some(120)),
            (429, "", "", 1, Some(60)),
            (403, "x-ratelimit-remaining=12", "Resource not accessible", 1, None),
            (200, spent, "", 1, None),
            (503, "", "", 1, None),
        ];
        for (status, headers, body, tries, expected) in cases {
            let pairs = headers.split(';').filter_map(|it| it.split_once('='));
            let map = pairs.map(|(name, it)| (HeaderName::from_static(name), it.parse().unwrap()));
            let now = Timestamp::from_second(1_000).unwrap();
            let wait = wait_for(status, &map.collect(), body, now, tries);
            assert_eq!(wait.map(|it| it.as_secs()), expected, "{status} {headers}");
        }
    }
}
