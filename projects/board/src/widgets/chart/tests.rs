use super::*;

#[test]
fn any_value_that_a_metric_can_have_is_drawn_inside_the_chart() {
    for values in [[80.0, 120.0], [0.0, 0.0], [1e-320, -1e-320], [1e300, -1e300]] {
        for format in &FORMATS {
            let (range, line) = (range_of(&values).unwrap(), values.map(|it| (1, it)).to_vec());
            let scale = draw(1..=1, range, line, format, &mut String::new()).unwrap();
            for value in values {
                let (_, y) = scale.translate(&(1, value));
                assert!(0 < y && y < format.size.1 as i32, "{value} of {values:?} is at {y}");
            }
        }
    }
}

#[test]
fn there_is_no_chart_without_a_finite_range() {
    assert_eq!([range_of(&[]), range_of(&[f64::MIN, f64::MAX])], [None, None]);
}
