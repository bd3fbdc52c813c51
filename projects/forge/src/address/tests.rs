use std::path::Path;

use whetstone_core::settings::Settings;

use super::*;

fn resolve(settings: &str, origin: &str) -> Result<String> {
    let settings = Settings::parse(&format!("[forge]\n{settings}"), Path::new("config.toml"))?;
    let address = Address::resolve(&settings.forge, Some(origin))?;
    Ok(format!("{} {}", address.api(), address.repo))
}

#[test]
fn the_defaults_come_from_origin() {
    let github = "https://api.github.com shop/api";
    let cases = [
        ("", "git@github.com:shop/api.git", github),
        ("", "https://me:secret@GitHub.com/shop/api/", github),
        ("", "ssh://git@ssh.github.com:443/shop/api.git", github),
        ("", "https://codeberg.org/shop/api", "https://codeberg.org/api/v1 shop/api"),
        ("repo = 'shop/api.git'", "git@github.com:me/fork", github),
        ("url = 'https://github.com/'", "work:shop/api", github),
        ("kind = 'github'", "git@git.test:shop/api", "https://git.test/api/v3 shop/api"),
        ("kind = 'github'", "git@shop.ghe.com:shop/api", "https://api.shop.ghe.com shop/api"),
        (
            "kind = 'forgejo'",
            "http://a.test:3000/git/shop/api",
            "http://a.test:3000/git/api/v1 shop/api",
        ),
    ];
    for (settings, origin, expected) in cases {
        assert_eq!(resolve(settings, origin).unwrap(), expected, "{origin}");
    }
}

#[test]
fn what_is_missing_or_wrong_is_named() {
    let cases = [
        ("", "https://me:secret@git.test/shop/api", "what kind of forge https://git.test is"),
        ("", "/srv/git/shop/api.git", "Set url and repo"),
        ("", "file:///srv/shop/api.git", "Set url and repo"),
        ("kind = 'gitlab'", "", "line 2: unknown variant `gitlab`"),
        ("url = 'github.com'", "", "line 2: expected the forge's home page"),
        ("url = 'https://me:secret@git.test'", "", "must hold no login"),
        ("repo = 'shop/..'", "", "not a repository's name"),
        ("label = 'a,b'", "", "not the name of one label"),
    ];
    for (settings, origin, expected) in cases {
        let message = resolve(settings, origin).unwrap_err().message;
        assert!(message.contains(expected) && !message.contains("secret"), "{message}");
    }
}
