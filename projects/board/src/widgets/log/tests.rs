use super::*;

fn numbers(count: u32) -> String {
    (1..=count).map(|number| format!("{number}\n")).collect()
}

fn shown(log: &str, page: Option<usize>) -> String {
    paged(log, page, |page| format!("log?page={page}")).unwrap().into_string()
}

#[test]
fn a_log_opens_at_its_first_error_or_else_at_its_end() {
    let noisy = format!("{0}\u{1b}[31merror:\u{1b}[0m\tno\n{0}FAIL\nDone\n", numbers(5_000));
    let cases = [(&noisy, "Page 3 of 6", "error:\tno"), (&numbers(5_000), "Page 3 of 3", "5000")];
    for (log, page, line) in cases {
        let html = shown(log, None);
        assert!(html.contains(page) && html.contains(&format!("autofocus>{line}<")), "{html}");
    }
}

#[test]
fn a_page_that_is_asked_for_opens_at_its_top() {
    let html = shown(&numbers(5_000), Some(1));
    assert!(html.contains("<samp>1\n2\n") && !html.contains("autofocus"), "{html}");
}

#[test]
fn an_empty_log_says_so() {
    assert!(shown(" \n", None).contains("It printed nothing."));
}
