use super::*;

#[test]
fn a_check_covers_its_own_project_and_no_other() {
    let files = Files::of(&[
        ("go.mod", ""),
        ("plugin/go.mod", ""),
        ("Cargo.toml", "[workspace]\nexclude = ['apart']"),
        ("member/Cargo.toml", ""),
        ("apart/Cargo.toml", ""),
        ("package.json", r#"{"workspaces": ["packages/*"]}"#),
        ("packages/a/package.json", r#"{"scripts": {}}"#),
        ("web/package.json", r#"{"scripts": {}}"#),
        ("api/pyproject.toml", ""),
    ]);
    for (dir, run, path, expected) in [
        ("", "go test ./...", "a/b.go", true),
        ("", "go test ./...", "plugin/b.go", false),
        ("plugin", "go test ./...", "plugin/b.go", true),
        ("plugin", "go test ./...", "plugins/b.go", false),
        ("", "go test ./... && cd plugin && go test ./...", "plugin/b.go", true),
        ("", "make test", "plugin/b.go", true),
        ("", "cargo test --workspace", "member/src/lib.rs", true),
        ("", "cargo test --workspace", "apart/src/lib.rs", false),
        ("", "npm test", "packages/a/a.ts", true),
        ("", "npm test", "web/a.ts", false),
        ("", "pytest", "api/a.py", true),
        ("", "pytest", "web/a.ts", false),
        ("", "go test ./...", "release.py", true),
        ("api", "pytest", "release.py", false),
        ("api", "pytest", "api/fast.c", true),
    ] {
        let checks = [Scope { dir, run, is_checker: false }];
        assert_eq!(is_covered(&files, &checks, path).unwrap(), expected, "{dir}: {run}: {path}");
    }
    let formatter = [Scope { dir: "", run: "prettier -c .", is_checker: true }];
    assert!(!is_covered(&files, &formatter, "packages/a/a.ts").unwrap());
}

#[test]
fn examples_and_documents_are_no_source() {
    let paths = "a/b.rb src/main/java/com/example/A.java README.md docs/conf.py a/examples/b.go \
                 .whetstone/plugins/a.mjs";
    let found: Vec<_> = paths.split(' ').map(is_source).collect();
    assert_eq!(found, [true, true, false, false, false, false]);
}
