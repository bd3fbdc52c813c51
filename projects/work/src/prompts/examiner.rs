//! What the examiner is told. Nothing here may come from the candidate, but for its declarations.

use std::fmt::Write;

use whetstone_core::settings::Gate;
use whetstone_core::text;
use whetstone_gate::exam::render_declarations;
use whetstone_tasks::exam::{Exam, Standing};
use whetstone_tasks::markdown::fenced;

use super::parts::{checks, how_to_run};

/// The most of the declarations that is shown.
const DECLARATIONS_BYTES: usize = 20_000;

const RULES: &str = "\
- First work out what the task requires, and then test each requirement.
- Test only what the task says or clearly implies, through the public interface. Any correct solution must pass, so assert no wording, format or structure that the task leaves open.
- Put the tests in new files, beside the existing tests and in their style, named after the task. Any other edit is thrown away.
- At least one test must fail on the code here. They must all build once the declarations above exist, so look up any other new name only when the test runs.
";

const ENDING: &str = "End with a line `REQUIRES: ...` for each requirement. If no test can show whether \
    the task is done, write no file and end with a line `UNTESTABLE: reason`.";

/// The prompt for writing or mending `exam`.
pub fn examiner(task: &str, exam: &Exam, gate: &Gate, has_run_checks: bool) -> String {
    let mut prompt = format!(
        "Someone else has done the task below. Write the tests that show whether they did all of it. The \
         current directory holds the code from before their change, which you will not see. Do not do \
         the task yourself. Nobody is there to answer questions.\n\n{task}\n## What the change declares\n\n"
    );
    prompt += &match render_declarations(&exam.declarations).as_str() {
        "" => "(No declarations to show.)\n".to_owned(),
        outline => format!("{}\n", fenced("", &text::clip(outline, DECLARATIONS_BYTES))),
    };
    let _ = write!(
        prompt,
        "\n## Your tests\n\n{RULES}\n## Checks\n\n\
         With a correct change, your files must satisfy these. {}\n\n{}",
        how_to_run(gate, has_run_checks),
        checks(gate)
    );
    if let Standing::Faulty(reason) = &exam.standing {
        let reason = fenced("text", reason);
        let _ = write!(
            prompt,
            "\n## What has happened so far\n\nYour files are still here, but cannot be used yet:\n{reason}\n"
        );
    }
    if !exam.struck.is_empty() {
        let tests = Vec::from_iter(exam.struck.iter().map(|it| it.test.as_str())).join(", ");
        let _ = writeln!(prompt, "\nLeave out these tests, and keep all the others: {tests}.");
    }
    format!("{prompt}\n## When you stop\n\n{ENDING}\n")
}
