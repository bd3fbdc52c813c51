use super::Reader;

fn reader(output: &str) -> Reader<'static> {
    let mut reader = Reader::new("s");
    output.as_bytes().chunks(3).for_each(|chunk| reader.push(chunk));
    reader.end_line();
    reader
}

fn read(output: &str) -> Option<f64> {
    reader(output).value().ok()
}

#[test]
fn invariants_count_in_any_order_and_none_is_dropped_unseen() {
    let found = reader("INVARIANT sum=a b \r\nMETRIC s=1\n INVARIANT\tn=3").invariants();
    assert_eq!(found.unwrap(), ["n=3", "sum=a b"]);
    for output in [format!("INVARIANT n={}", "1".repeat(4096)), "INVARIANT n=1\n".repeat(1001)] {
        assert!(reader(&output).invariants().is_err());
    }
}

#[test]
fn one_finite_number_is_a_score() {
    assert_eq!(read("warming up\r\n  METRIC ms=9 s=1.5e-3\r\ndone"), Some(0.0015));
    assert_eq!(read("50%\rMETRIC s=-2"), Some(-2.0));
}

#[test]
fn nothing_else_is() {
    let cut_short = format!("METRIC {}s=12", " ".repeat(4086));
    let lines = ["", "METRIC s=", "METRIC s=NaN", "METRIC s=-inf", "METRIC s=1e999"];
    let more = ["METRIC s=1,5", "METRIC sx=1", "no METRIC s=1", "METRIC s=1\nMETRIC s=1"];
    for output in lines.into_iter().chain(more).chain([cut_short.as_str()]) {
        assert_eq!(read(output), None, "{output}");
    }
}
