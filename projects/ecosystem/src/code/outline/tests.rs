use super::*;

fn outline(path: &str, text: &str) -> String {
    let shown = render(&of(path, text));
    assert!(!shown.to_lowercase().contains("secret"), "{shown}");
    shown
}

#[test]
fn python_keeps_signatures_and_decorators() {
    let text = r#""""Secret module."""
LIMIT: int = 42  # secret
double = lambda x: secret(x)
secret()

@cache
def size(value: float,  # secret
         binary: bool = False) -> str:
    # secret
    """Secret."""
    return secret(value)

class Shelf(Base):
    # secret
    """Secret."""
    width = secret

    @property
    def area(self): return secret
"#;
    insta::assert_snapshot!(outline("a.py", text));
}

#[test]
fn typescript_keeps_types_and_exports() {
    let text = r#"import { secret } from "./secret";
/** Secret. */
export interface Options { limit: number; /* secret */ }
export const parse = (text: string): number => secret(text);
export function size(value: number, { binary }: Options = {}): string { return secret; }
const TABLE = { secret: 1 };
export default class Shelf extends Base {
  private width = secret;
  static { secret(); }
  area(): number { return secret; }
}
export { parse as read };
exports.older = function (value) { secret(); };
const Made = class { run() { secret(); } };
"#;
    insta::assert_snapshot!(outline("a.ts", text));
}

#[test]
fn rust_leaves_out_its_tests_and_documentation() {
    let text = r#"//! Secret.
const LIMIT: u32 = SECRET;
/// Secret.
#[derive(Debug, PartialEq)]
#[doc = "secret"]
pub struct Shelf {
    /// Secret.
    pub width: u32,
}
impl Shelf {
    pub fn area(&self) -> u32 { secret() }
}
macro_rules! twice { ($x:expr) => { secret!($x) }; }
#[test]
fn secret_test() {}
#[cfg(test)]
mod secret_tests { fn helper() {} }
"#;
    insta::assert_snapshot!(outline("src/lib.rs", text));
}

#[test]
fn go_and_java() {
    let go = "package a\n\n// Secret.\nconst Limit = secret\ntype Shelf struct {\n\tWidth int // secret\n}\n\
              func (s *Shelf) Area() (int, error) { return secret() }\n";
    let java = "package a;\n/** Secret. */\npublic class Shelf {\n  int width = secret;\n  static { secret(); }\n  \
                public Shelf(int width) { secret(); }\n  public int area() throws Oops { return secret; }\n  \
                enum Kind { A(secret), B; int rank() { return secret; } }\n}\n";
    insta::assert_snapshot!(outline("a.go", go) + &outline("Shelf.java", java));
}

#[test]
fn only_what_has_changed_is_listed_under_its_class() {
    let old = "class A:\n    def same(self): return 1\n    def edited(self): return 1\n";
    let new = "class A:\n    def same(self): return 1\n    def edited(self): return 2\ndef added(x): pass\n";
    let changed = changed("a.py", old, new);
    assert_eq!(Vec::from_iter(changed.iter().map(|it| &*it.name)), ["edited", "added"]);
    assert_eq!(
        render(&changed),
        "a.py\n    class A:\n        def edited(self): ...\n    def added(x): ...\n"
    );
}
