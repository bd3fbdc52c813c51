//! A repository on the tests' Gitea, with a clone in which Whetstone runs.

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::servers::{BOT, GITEA, OWNER, StandIn, WEAK, WRITER};
use crate::support::running::Running;
use crate::support::wait_until;
use crate::tasks::{Project, text};

/// The start of every agent: it keeps its prompt, and puts the task's title in `$title`.
const PRELUDE: &str = r#"prompt=$(cat); printf '%s\n' "$prompt" >> "$NOTES/prompts"
title=$(printf '%s\n' "$prompt" | sed -n 's/^# //p' | head -1)
told() { printf '%s\n' "$prompt" | grep -qF -e "$1"; }
"#;
/// An agent that makes the file which the title names.
pub const MAKE_FILE: &str = r#"echo made > "$title"; echo "Made $title.""#;
const PASS_ALL: &str = r#"tee -a "$NOTES/prompts" | sed -n '/^## Criteria to decide/,/^## /s/^- \([a-z0-9]*\): .*/{"criterion":"\1","verdict":"pass","evidence":"Seen."}/p' | paste -sd, | sed 's/.*/{"verdicts":[&]}/'"#;

/// How Whetstone reaches the repository.
#[derive(Clone, Copy, PartialEq)]
pub enum Via {
    Gitea,
    /// Gitea, behind the stand-in as a plain proxy.
    Proxy,
    GitHub,
}

pub struct Site {
    pub project: Project,
    /// `OWNER/NAME`.
    pub name: String,
    notes: PathBuf,
    label: Value,
    stand_in: Option<StandIn>,
}

impl Deref for Site {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Site {
    /// Its gate fails while there is a file `broken`, or both `oil` and `water`.
    pub fn new(via: Via) -> Self {
        Self::owned_by(OWNER, via)
    }

    pub fn owned_by(owner: &str, via: Via) -> Self {
        let short = uuid::Uuid::new_v4().simple().to_string();
        let name = format!("{owner}/{short}");
        GITEA.call(OWNER, "POST", &format!("/admin/users/{owner}/repos"), json!({"name": short}));
        let stand_in = (via != Via::Gitea).then(StandIn::start);
        let url = stand_in.as_ref().map_or(&GITEA.url, |it| &it.url);

        let mut project = Project::new();
        let notes = project.outer.join("notes");
        fs::create_dir(&notes).unwrap();
        project.env.push(("NOTES", notes.display().to_string()));
        project.env.push(("WHETSTONE_FORGE_TOKEN", GITEA.token(BOT).to_owned()));
        project.git(["remote", "add", "origin", &format!("{url}/{name}.git")]);
        let kind = if via == Via::GitHub { "github" } else { "gitea" };
        project.configure(&format!(
            "[forge]\nkind = '{kind}'\n[sandbox]\nwritable = [{notes:?}]\npass_env = ['NOTES', 'GH_TOKEN']\n\
             [[gate.check]]\nid = 'unit'\nrun = 'env >> $NOTES/env; ! test -e broken && ! test -e oil -a -e water'\n"
        ));
        let mut site = Self { project, name, notes, label: Value::Null, stand_in };
        site.git(["push", "-q", &site.url_for_people(), "main"]);
        for user in [WRITER, BOT, WEAK] {
            site.call(
                OWNER,
                "PUT",
                &format!("/collaborators/{user}"),
                json!({"permission": "write"}),
            );
        }
        site.label = site.call(
            OWNER,
            "POST",
            "/labels",
            json!({"name": "whetstone", "color": "#000000"}),
        )["id"]
            .take();
        wait_until("Gitea to see the push", || site.get("")["empty"] == false);
        site
    }

    pub fn stand_in(&self) -> &StandIn {
        self.stand_in.as_ref().unwrap()
    }

    // Whetstone.

    /// A shift on issues with no reviewer. `agent` is a script that follows [`PRELUDE`].
    pub fn shift_without_reviewer(&self, agent: &str) -> Command {
        let mut command = crate::work::shift(self);
        command.args(["--issues", "--agent-command", &format!("{PRELUDE}{agent}")]);
        command
    }

    /// The same, with a reviewer that passes everything.
    pub fn shift(&self, agent: &str) -> Command {
        let mut command = self.shift_without_reviewer(agent);
        command.args(["--reviewer-command", PASS_ALL]);
        command
    }

    /// Runs such a shift, which must succeed.
    #[track_caller]
    pub fn work(&self, agent: &str) -> Value {
        succeed(&mut self.shift(agent))
    }

    pub fn noted(&self, name: &str) -> String {
        fs::read_to_string(self.notes.join(name)).unwrap_or_default()
    }

    /// The states of the issue's tasks, in alphabetical order.
    pub fn states(&self, issue: u64) -> Vec<String> {
        let mut states: Vec<_> = self.tasks_of(issue).iter().map(|it| text(&it["state"])).collect();
        states.sort();
        states
    }

    pub fn tasks_of(&self, issue: u64) -> Vec<Value> {
        let listed = self.json(["tasks", "list", "--label", &format!("issue:{issue}")]);
        listed["tasks"].as_array().unwrap().clone()
    }

    // People on the forge.

    #[track_caller]
    pub fn call(&self, user: &str, method: &str, route: &str, body: Value) -> Value {
        GITEA.call(user, method, &format!("/repos/{}{route}", self.name), body)
    }

    #[track_caller]
    pub fn get(&self, route: &str) -> Value {
        self.call(OWNER, "GET", route, Value::Null)
    }

    /// Opens an issue as `author`, and has a writer label it.
    pub fn file(&self, author: &str, title: &str, body: &str) -> u64 {
        let issue = self.call(author, "POST", "/issues", json!({"title": title, "body": body}));
        let number = issue["number"].as_u64().unwrap();
        self.label(WRITER, number);
        number
    }

    pub fn label(&self, user: &str, issue: u64) {
        self.call(
            user,
            "POST",
            &format!("/issues/{issue}/labels"),
            json!({"labels": [self.label]}),
        );
    }

    pub fn unlabel(&self, issue: u64) {
        self.call(WRITER, "DELETE", &format!("/issues/{issue}/labels"), Value::Null);
    }

    pub fn comment(&self, user: &str, number: u64, body: &str) {
        self.call(user, "POST", &format!("/issues/{number}/comments"), json!({"body": body}));
    }

    /// What Whetstone has said on an issue or a pull request.
    pub fn said_on(&self, number: u64) -> Vec<String> {
        let all = self.get(&format!("/issues/{number}/comments"));
        let own = all.as_array().unwrap().iter().filter(|it| it["user"]["login"] == BOT);
        own.map(|it| text(&it["body"])).collect()
    }

    /// Every pull request, open or not.
    pub fn pulls(&self) -> Vec<Value> {
        let pages = (1..).map(|page| self.get(&format!("/pulls?state=all&page={page}")));
        pages
            .map(|page| page.as_array().unwrap().clone())
            .take_while(|it| !it.is_empty())
            .flatten()
            .collect()
    }

    /// The one pull request of `issue`.
    #[track_caller]
    pub fn pull(&self, issue: u64) -> Value {
        let mut pulls = self.pulls();
        pulls.retain(|it| it["head"]["label"] == branch(issue));
        assert_eq!(pulls.len(), 1, "the pull requests of #{issue}");
        pulls.remove(0)
    }

    /// Reviews the head of the issue's pull request. `line` is a file and a comment on its first line.
    pub fn review(
        &self,
        user: &str,
        issue: u64,
        event: &str,
        body: &str,
        line: Option<(&str, &str)>,
    ) {
        let pull = self.pull(issue);
        let comments = Vec::from_iter(
            line.map(|(path, body)| json!({"path": path, "body": body, "new_position": 1})),
        );
        let review = json!({"event": event, "body": body, "comments": comments, "commit_id": self.head(&branch(issue))});
        self.call(user, "POST", &format!("/pulls/{}/reviews", pull["number"]), review);
    }

    pub fn squash(&self, issue: u64) {
        let route = format!("/repos/{}/pulls/{}/merge", self.name, self.pull(issue)["number"]);
        // Gitea refuses while it is still trying the merge out.
        wait_until("the merge", || {
            GITEA.try_call(WRITER, "POST", &route, json!({"Do": "squash"})).0 == 200
        });
    }

    /// Runs `script` in another clone, on `branch`, and pushes what it changes.
    pub fn push(&self, branch: &str, script: &str) -> String {
        self.in_other_clone(&format!(
            "git checkout -q --detach origin/{branch}; {script}
             git add -A; git commit -qm 'By a person'; git push -q origin HEAD:{branch}; git rev-parse HEAD"
        ))
    }

    pub fn head(&self, branch: &str) -> String {
        self.in_other_clone(&format!("git rev-parse origin/{branch}"))
    }

    /// The lines that the issue's branch adds to `base`, each after its file, as a pull request shows them.
    pub fn added(&self, issue: u64, base: &str) -> String {
        self.in_other_clone(&format!(
            r"git diff origin/{base}...origin/{} | sed -n 's|^+++ b/\(.*\)|\1:|p; s/^+//p' | paste -sd' '",
            branch(issue)
        ))
    }

    /// What `script` prints in a clone that is up to date with the forge.
    #[track_caller]
    pub fn in_other_clone(&self, script: &str) -> String {
        let url = self.url_for_people();
        self.sh(&format!(
            "test -d ../other || git clone -q {url} ../other; cd ../other; git fetch -qp; {script}"
        ))
    }

    fn url_for_people(&self) -> String {
        let login = format!("://{OWNER}:{}@", GITEA.token(OWNER));
        format!("{}/{}.git", GITEA.url.replace("://", &login), self.name)
    }
}

pub fn branch(issue: u64) -> String {
    format!("whetstone/issue-{issue}")
}

#[track_caller]
pub fn succeed(command: &mut Command) -> Value {
    Running::start(command).succeed()
}
