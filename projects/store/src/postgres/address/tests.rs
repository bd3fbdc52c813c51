use super::Address;

#[test]
fn a_bad_url_is_explained_without_showing_the_password() {
    let cases = [
        ("postgres://me:hunter2@localhost/db?sslmode=always", "sslmode must be"),
        ("postgres://me:hunter2@localhost/db?hunter2=1", "known options"),
        ("postgres://me:x@hunter2@localhost/db", "%40"),
        ("mysql://me:hunter2@localhost/db", "must begin with"),
    ];
    for (url, cause) in cases {
        let message = Address::parse(url).err().unwrap().message;
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}
