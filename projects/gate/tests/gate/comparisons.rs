//! The comparison with real runs, by a test runner made of shell: each file in `tests/` is one test.
//!
//! The rules themselves are tested beside them, in `src/compare/tests`.

mod inputs;
mod measurements;
mod plain;
mod reported;
mod runners;

use std::sync::Mutex;

use whetstone_core::settings::Check;
use whetstone_core::{Cancel, Fault};
use whetstone_gate::{
    Compared, Comparison, Judge, List, Named, Request, Watcher, compare, compare_merge,
};
use whetstone_repo::Commit;

use crate::support::{Repo, frozen};

/// It leaves no report if the script `build` fails. A test that exits with 77 is skipped.
const RUNNER: &str = r#"
[ ! -e build ] || sh build || exit 1
exec > "$WHETSTONE_REPORTS/unit.xml"
echo '<testsuite>'
for test in tests/*; do
  sh "$test"
  case $? in
    0) result= ;;
    77) result='<skipped/>' ;;
    *) result='<failure message="wrong"/>' status=1 ;;
  esac
  [ -e "gone-${test#tests/}" ] || echo "<testcase name='${test#tests/}'>$result</testcase>"
done
echo '</testsuite>'
exit ${status:-0}
"#;

/// `t NAME BODY` writes a test. `luck NAME 'A B'` prints a script that exits with A, then B, then 0.
const HELPERS: &str = r#"
mkdir -p tests ../luck
t() { echo "$2" > "tests/$1"; }
luck() {
  file=$(cd ../luck && pwd)/$1
  printf '%s\n' $2 > "$file"
  echo "status=\$(head -n 1 '$file'); sed -i 1d '$file'; exit \${status:-0}"
}
"#;

const UNIT: &str = "{id = 'unit', run = 'sh runner', report = 'junit'}";

/// A base, and the gate that its candidates are held to.
struct Trial {
    repo: Repo,
    base: Commit,
    judge: Judge,
}

/// What to compare besides the gate's checks.
#[derive(Clone, Copy)]
struct Asked<'a> {
    is_merge: bool,
    /// The task's own commands, as the inline tables of a TOML array.
    own: &'a str,
    /// The globs of a criterion `named`, if there are any.
    named: &'a [&'a str],
    /// Is told each note of progress, and may cancel.
    on_note: &'a (dyn Fn(&str, &Cancel) + Sync),
}

const VERDICT: Asked<'static> = Asked { is_merge: false, own: "", named: &[], on_note: &|_, _| {} };

struct Seen {
    comparison: Comparison,
    notes: Vec<String>,
}

impl Trial {
    /// With the one check `unit`, on a base that has the passing test `steady` and what `script` makes.
    fn new(script: &str) -> Self {
        Self::with_gate(script, &format!("check = [{UNIT}]"))
    }

    fn with_gate(script: &str, gate: &str) -> Self {
        let runner = format!("cat > runner <<'END'{RUNNER}END");
        let repo = Repo::new(&format!("{HELPERS}{runner}\nt steady true\n{script}"));
        let sandbox = format!("writable = ['{}/luck']", repo.outer.display());
        let judge =
            repo.judge(&format!("[sandbox]\n{sandbox}\n[gate]\ntests = ['tests/**']\n{gate}"));
        Self { base: repo.head(), repo, judge }
    }

    /// Commits what `script` makes of the base.
    fn candidate(&self, script: &str) -> Commit {
        let start = format!("git checkout --quiet --detach {}", self.base);
        self.repo.commit(&format!("{start}\n{HELPERS}{script}"))
    }

    #[track_caller]
    fn judge(&self, script: &str, asked: Asked<'_>) -> Seen {
        self.try_judge(script, asked).unwrap()
    }

    fn try_judge(&self, script: &str, asked: Asked<'_>) -> Result<Seen, Fault> {
        let candidate = self.candidate(script);
        let own: Vec<Check> = frozen(&format!("gate.check = [{}]", asked.own)).gate.checks;
        let globs: Vec<_> = asked.named.iter().map(ToString::to_string).collect();
        let named = [Named { criterion: "named", globs: &globs }];
        let named = if globs.is_empty() { &[][..] } else { &named };
        let plan = Request { own: &own, named, ..Request::new(&self.base, &candidate) };
        let (notes, cancel) = (Mutex::new(Vec::new()), Cancel::new());
        let progress = |note: &str| {
            (asked.on_note)(note, &cancel);
            // How far a command is, is told only if it happens to take a second.
            notes.lock().unwrap().extend((!note.ends_with(')')).then(|| note.to_owned()));
        };
        let compare = if asked.is_merge { compare_merge } else { compare };
        let comparison =
            compare(&self.judge, &plan, Watcher { cancel: &cancel, progress: &progress })?;
        Ok(Seen { comparison, notes: notes.into_inner().unwrap() })
    }

    /// Makes the next checkout of the base fail, as a full disk would.
    fn obstruct_base(&self) {
        let checkout = self.judge.checkout(&self.base, whetstone_gate::Side::Base).unwrap();
        let control = checkout.dir().with_file_name("control");
        std::fs::remove_dir_all(&control).unwrap();
        std::fs::write(&control, "").unwrap();
    }
}

impl Seen {
    /// As in `Fail (Tests); base Pass; broken a; 1 pass`.
    fn of(&self, criterion: &str) -> String {
        let Compared { evidence, on_base, tests, proves, .. } =
            &self.comparison.commands[&criterion.into()];
        let failure = evidence.outcome.failure.map(|it| format!(" ({it:?})")).unwrap_or_default();
        let mut parts = vec![format!("{:?}{failure}", evidence.outcome.verdict)];
        parts.extend(on_base.map(|verdict| format!("base {verdict:?}")));
        if let Some(tests) = tests {
            for list in List::ALL {
                parts.extend(tests.lists[*list].iter().map(|test| format!("{list} {}", test.name)));
            }
            parts.push(format!("{} pass", tests.passed));
        }
        parts.extend(proves.then(|| "proof".to_owned()));
        parts.join("; ")
    }

    fn unit(&self) -> String {
        self.of("gate:unit")
    }

    /// How many commands were run on the candidate's side, and on the base.
    fn runs(&self) -> (usize, usize) {
        let runs = self.notes.iter().filter(|note| note.starts_with("running "));
        let (base, candidate): (Vec<_>, Vec<_>) = runs.partition(|it| it.ends_with("on the base"));
        (candidate.len(), base.len())
    }
}

fn cancel_on_base(note: &str, cancel: &Cancel) {
    if note.ends_with("on the base") {
        cancel.cancel();
    }
}

fn is_cancelled<T>(outcome: Result<T, Fault>) -> bool {
    matches!(outcome, Err(Fault::Machine(error)) if error.code == whetstone_core::Code::Cancelled)
}
