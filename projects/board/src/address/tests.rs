use whetstone_core::Code;

use super::*;

#[test]
fn a_link_reads_back_as_what_it_was_made_from() {
    let filter = Filter { label: Some("r&d = 100%".to_owned()), ..Filter::default() };
    assert_eq!(filter.href(), "tasks?label=r%26d+%3D+100%25");
    assert_eq!(Filter::parse("label=r%26d+%3D+100%25").unwrap().label, filter.label);
    assert_eq!(Filter::default().href(), "tasks");
}

#[test]
fn a_mistake_in_an_address_is_named() {
    let cases = [
        (Filter::parse("state=lost").err(), "`state=lost` in this address is not valid."),
        (TaskPage::parse("id=t-1&attempt=x").err(), "`attempt=x` in this address is not valid."),
        (TaskPage::parse("").err(), "this address is incomplete: missing field `id`."),
        (RunPage::parse("").err(), "this address is incomplete: missing field `id`."),
    ];
    for (error, expected) in cases {
        let error = error.unwrap();
        assert_eq!((error.code, error.message.as_str()), (Code::InvalidArguments, expected));
    }
}
