use serde_json::json;

use super::*;

#[test]
fn expect_is_a_subset_of_the_result() {
    let result = json!({"a": [{"b": 1, "c": 2}], "d": null});
    let check = |expected| mismatch(&expected, Some(&result), "result");
    assert_eq!(check(json!({"a": [{"b": 1}], "d": null})), None);
    assert_eq!(check(json!({"a": [{"b": 2}]})).unwrap(), "result.a[0].b is 1, expected 2");
    assert_eq!(check(json!({"e": null})).unwrap(), "result.e is missing, expected null");
    assert!(check(json!({"a": []})).is_some());
}
