#[test]
fn numbers_are_written_as_python_does() {
    let value = serde_json::json!({"b": [1.0, 1, 0.0001, 0.00001, 1.5e16], "a": "é\n"});
    assert_eq!(super::python_json(&value), r#"{"a":"é\n","b":[1.0,1,0.0001,1e-05,1.5e+16]}"#);
}
