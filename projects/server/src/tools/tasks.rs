//! `task_*` and `workflow_get`.

use super::tool::{Effect, Tool};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::blocking(
            "task_put",
            Effect::Records,
            "Add, revise or cancel tasks. Revising a task makes a new version and ends its claim.",
            |app, caller, request| whetstone_tasks::put(app.tasks()?, caller, request),
        ),
        Tool::blocking(
            "task_list",
            Effect::Reads,
            "List tasks, most urgent first.",
            |app, caller, request| whetstone_tasks::list(app.tasks()?, caller, request),
        ),
        Tool::blocking(
            "workflow_get",
            Effect::Reads,
            "Read a task: contract, execution, evidence, events. The prompt and instructions are \
             left out unless detail is true.",
            |app, caller, request| whetstone_tasks::workflow(app.tasks()?, caller, request),
        ),
        Tool::blocking(
            "task_claim",
            Effect::Records,
            "Take a task before working on it. Gives its whole contract and an execution id; task \
             is null if none is ready. Each task call renews your claim.",
            |app, caller, request| whetstone_tasks::claim(app.tasks()?, caller, request),
        ),
        Tool::blocking(
            "task_note",
            Effect::Records,
            "Record progress on your task and renew your claim, or release the task. Not for reviewers.",
            |app, caller, request| whetstone_tasks::note(app.tasks()?, caller, request),
        ),
        Tool::blocking(
            "task_submit",
            Effect::RunsCode,
            "Submit your work; no commit is needed. Its criteria are run on a clean checkout. \
             state: accepted, claimed (fix, submit again), verifying (wait with workflow_get) or review \
             (another agent must task_review).",
            |app, caller, request| Ok(whetstone_tasks::submit(app.tasks()?, caller, request)?),
        ),
        Tool::blocking(
            "task_review",
            Effect::Records,
            "Decide the pending criteria of work that you did not do. First read workflow_get with \
             detail, and git diff BASE CANDIDATE.",
            |app, caller, request| whetstone_tasks::review(app.tasks()?, caller, request),
        ),
    ]
}
