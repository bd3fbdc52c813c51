use super::*;

fn read(form: &str) -> Result<Vec<(String, Judgement, String)>, String> {
    let findings = findings(&serde_urlencoded::from_str(form).unwrap()).map_err(|it| it.message)?;
    Ok(findings.into_iter().map(|it| (it.criterion.to_string(), it.verdict, it.evidence)).collect())
}

#[test]
fn a_review_has_the_criteria_that_were_decided() {
    let form = "verdict.c1=pass&evidence.c1=+One%0D%0Atwo+&verdict.c2=later&evidence.c2=\
                &verdict.c3=fail&evidence.c3=No";
    let expected = [("c1", Judgement::Pass, "One\ntwo"), ("c3", Judgement::Fail, "No")];
    let expected = expected.map(|(id, verdict, text)| (id.to_owned(), verdict, text.to_owned()));
    assert_eq!(read(form).unwrap(), expected);
}

#[test]
fn a_review_that_lacks_a_reason_or_would_lose_text_is_refused() {
    let cases = [
        ("verdict.c2=fail&evidence.c2=+", "give a reason for your verdict on `c2`"),
        ("verdict.c2=later", "choose Pass or Fail"),
        (
            "verdict.c2=pass&evidence.c2=Seen&verdict.c3=later&evidence.c3=A+doubt",
            "you wrote about `c3` and left it on Later",
        ),
    ];
    for (form, expected) in cases {
        let message = read(form).unwrap_err();
        assert!(message.starts_with(expected), "{form}: {message}");
    }
}
