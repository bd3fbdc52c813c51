//! GitHub, and GitHub Enterprise.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use whetstone_core::{Code, Error, Result};
use whetstone_repo::Commit;

use super::forge::Forge;
use super::model::{
    Comment, FailedCheck, Issue, Label, Labelling, LineComment, Proposal, Pull, Review, User,
    or_default, time,
};
use super::rest::Rest;
use crate::http::{escape, if_found};

/// The kinds of rule under which a new commit cannot be pushed to a branch.
const BARRING_RULES: [&str; 5] =
    ["creation", "update", "pull_request", "required_status_checks", "required_deployments"];

pub struct GitHub(pub Rest);

impl GitHub {
    /// For the two things that the REST API cannot do: date an edit, and change a draft.
    fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        let url = format!("{}/graphql", self.0.address.api().trim_end_matches("/v3"));
        let body = json!({"query": query, "variables": variables});
        let mut reply: Value = self.0.http.post(&url, &body)?.json()?;
        let error = &reply["errors"][0];
        let Some(message) = error["message"].as_str() else { return Ok(reply["data"].take()) };
        let is_limit = error["type"] == "RATE_LIMITED";
        let code = if is_limit { Code::ServerUnavailable } else { Code::ProtocolError };
        Err(Error::new(code, format!("{url} said: {message}")))
    }

    fn owner_and_name(&self) -> (&str, &str) {
        self.0.address.repo.split_once('/').unwrap_or_default()
    }

    fn failed_runs(&self, commit: &Commit) -> Result<Vec<FailedCheck>> {
        #[derive(Deserialize)]
        struct Page {
            check_runs: Vec<Run>,
        }
        #[derive(Deserialize)]
        struct Run {
            id: u64,
            name: String,
            conclusion: Option<String>,
            app: Value,
            output: Value,
        }
        let route = format!("/commits/{commit}/check-runs");
        let mut runs = self.0.list_within(&route, |page: Page| page.check_runs)?;
        runs.retain(|run| matches!(run.conclusion.as_deref(), Some("failure" | "timed_out")));
        let describe = |Run { id, name, app, output, .. }| {
            let said = ["title", "summary", "text"].map(|field| output[field].as_str());
            let summary = said.into_iter().flatten().collect::<Vec<_>>().join("\n");
            FailedCheck {
                name,
                summary,
                job: (app["slug"] == "github-actions").then(|| id.to_string()),
            }
        };
        Ok(runs.into_iter().map(describe).collect())
    }

    fn failed_statuses(&self, commit: &Commit) -> Result<Vec<FailedCheck>> {
        #[derive(Deserialize)]
        struct Page {
            statuses: Vec<Status>,
        }
        #[derive(Deserialize)]
        struct Status {
            context: String,
            state: String,
            #[serde(deserialize_with = "or_default")]
            description: String,
        }
        let route = format!("/commits/{commit}/status");
        let mut statuses = self.0.list_within(&route, |page: Page| page.statuses)?;
        statuses.retain(|status| matches!(&*status.state, "failure" | "error"));
        let describe =
            |it: Status| FailedCheck { name: it.context, summary: it.description, job: None };
        Ok(statuses.into_iter().map(describe).collect())
    }
}

impl Forge for GitHub {
    fn rest(&self) -> &Rest {
        &self.0
    }

    fn can_write(&self, login: &str) -> Result<bool> {
        self.0.has_write_permission(login)
    }

    fn is_protected(&self, branch: &str) -> Result<Option<bool>> {
        #[derive(Deserialize)]
        struct Rule {
            r#type: String,
            ruleset_id: u64,
        }
        let rules: Vec<Rule> = match self.0.list(&format!("/rules/branches/{}", escape(branch))) {
            // A private repository on the free plan has no rules, and says so with a refusal.
            Err(error) if matches!(error.code, Code::Forbidden | Code::NotFound) => Vec::new(),
            other => other?,
        };
        for rule in rules.iter().filter(|rule| BARRING_RULES.contains(&&*rule.r#type)) {
            let set: Value = self.0.get(&format!("/rulesets/{}", rule.ruleset_id))?;
            if !matches!(set["current_user_can_bypass"].as_str(), Some("always" | "exempt")) {
                return Ok(Some(true));
            }
        }
        Ok(Some(false))
    }

    fn tip(&self, branch: &str) -> Result<Commit> {
        let found: Value = self.0.get(&format!("/git/ref/heads/{}", escape(branch)))?;
        found["object"]["sha"].as_str().unwrap_or_default().to_owned().try_into()
    }

    fn labelling(&self, issue: u64, label: &str) -> Result<Option<Labelling>> {
        #[derive(Deserialize)]
        struct Event {
            id: u64,
            event: String,
            #[serde(deserialize_with = "or_default")]
            actor: User,
            #[serde(deserialize_with = "time")]
            created_at: Timestamp,
            label: Option<Label>,
        }
        let events: Vec<Event> = self.0.list(&format!("/issues/{issue}/events"))?;
        let is_it =
            |it: &Event| it.event == "labeled" && it.label.as_ref().is_some_and(|it| it.is(label));
        Ok(events.iter().rposition(is_it).map(|place| Labelling {
            id: events[place].id,
            by: events[place].actor.clone(),
            at: events[place].created_at,
            is_renamed_since: events[place..].iter().any(|it| it.event == "renamed"),
        }))
    }

    fn may_be_edited_since(&self, issue: &Issue, time: Timestamp) -> Result<bool> {
        const QUERY: &str = "query($owner: String!, $name: String!, $number: Int!) { \
            repository(owner: $owner, name: $name) { issue(number: $number) { lastEditedAt } } }";
        let (owner, name) = self.owner_and_name();
        let data =
            self.graphql(QUERY, json!({"owner": owner, "name": name, "number": issue.number}))?;
        Ok(match data["repository"]["issue"].get("lastEditedAt") {
            Some(Value::Null) => false,
            edited => {
                let edited = edited.and_then(|it| it.as_str()?.parse::<Timestamp>().ok());
                edited.is_none_or(|edited| edited >= time)
            }
        })
    }

    fn blockers(&self, issue: u64) -> Result<Vec<u64>> {
        let route = format!("/issues/{issue}/dependencies/blocked_by");
        let issues: Vec<Issue> = if_found(self.0.list(&route))?.unwrap_or_default();
        Ok(self.0.numbers_here(&issues))
    }

    fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        self.0.list(&format!("/issues/{number}/comments"))
    }

    fn pulls_from(&self, branch: &str, _: &str) -> Result<Vec<Pull>> {
        let head = escape(&format!("{}:{branch}", self.owner_and_name().0));
        self.0.list(&format!("/pulls?state=all&head={head}"))
    }

    fn open_pull(&self, branch: &str, base: &str, proposal: &Proposal) -> Result<Pull> {
        let Proposal { title, body, is_draft } = proposal;
        let fields =
            json!({"head": branch, "base": base, "title": title, "body": body, "draft": is_draft});
        self.0.http.post(&self.0.url("/pulls"), &fields)?.json()
    }

    fn set_draft(&self, pull: &Pull, is_draft: bool) -> Result<()> {
        let change =
            if is_draft { "convertPullRequestToDraft" } else { "markPullRequestReadyForReview" };
        let query = format!(
            "mutation($id: ID!) {{ {change}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
        );
        self.graphql(&query, json!({"id": pull.node_id})).map(drop)
    }

    fn reviews(&self, pull: u64) -> Result<Vec<Review>> {
        self.0.list(&format!("/pulls/{pull}/reviews"))
    }

    fn line_comments(&self, pull: u64, review: u64) -> Result<Vec<LineComment>> {
        #[derive(Deserialize)]
        struct Listed {
            pull_request_review_id: Option<u64>,
            in_reply_to_id: Option<u64>,
            path: String,
            line: Option<u64>,
            original_line: Option<u64>,
            diff_hunk: String,
            body: String,
        }
        let mut listed: Vec<Listed> = self.0.list(&format!("/pulls/{pull}/comments"))?;
        listed.retain(|it| it.pull_request_review_id == Some(review));
        let read = |it: Listed| LineComment {
            path: it.path,
            line: it.line.or(it.original_line),
            hunk: it.diff_hunk,
            body: it.body,
            is_reply: it.in_reply_to_id.is_some(),
        };
        Ok(listed.into_iter().map(read).collect())
    }

    fn failed_checks(&self, commit: &Commit) -> Result<Vec<FailedCheck>> {
        let mut failed = Vec::new();
        for listed in [self.failed_runs(commit), self.failed_statuses(commit)] {
            match listed {
                // Each of the two takes a permission of its own, which the token can do without.
                Err(error) if error.code == Code::Forbidden => {}
                other => failed.extend(other?),
            }
        }
        Ok(failed)
    }

    fn log(&self, job: &str) -> Result<Option<String>> {
        let reply = self.0.http.get(&self.0.url(&format!("/actions/jobs/{job}/logs")))?;
        let Some(stored_at) = reply.header("location") else { return Ok(None) };
        Ok(Some(self.0.http.get_without_token(stored_at)?.body))
    }
}
