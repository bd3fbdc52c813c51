use super::*;

#[test]
fn a_number_has_commas_between_its_thousands() {
    let shown = [0, 999, 1_000, 10_000, 1_000_005].map(number);
    assert_eq!(shown, ["0", "999", "1,000", "10,000", "1,000,005"]);
}

#[test]
fn a_cost_is_in_cents() {
    assert_eq!([0.0, 0.0009, 1.239].map(dollars), ["$0.00", "< $0.01", "$1.24"]);
}

#[test]
fn a_sentence_gets_a_capital_but_a_name_does_not() {
    let shown = ["it is `a`", "t-1 conflicts", "a/b is gone"].map(|it| sentence(it).into_string());
    assert_eq!(shown, ["It is <code>a</code>", "t-1 conflicts", "a/b is gone"]);
}
