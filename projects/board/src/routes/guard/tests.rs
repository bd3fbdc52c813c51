use super::*;

#[test]
fn only_the_boards_own_origin_is_trusted() {
    let cases = [
        (None, false),
        (Some("http://localhost:7700"), false),
        (Some("https://localhost:7700"), false),
        (Some("http://localhost:1"), true),
        (Some("http://board.example"), true),
        (Some("null"), true),
    ];
    for (origin, expected) in cases {
        let mut headers = HeaderMap::new();
        headers.insert(header::HOST, HeaderValue::from_static("localhost:7700"));
        headers.extend(origin.map(|origin| (header::ORIGIN, HeaderValue::from_static(origin))));
        assert_eq!(is_foreign(&headers), expected, "{origin:?}");
    }
}
