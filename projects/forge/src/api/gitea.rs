//! Gitea, and Forgejo.
//!
//! Several of its lists have no links between their pages, and come whole if no page is asked for.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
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

/// A pull request is a draft while its title begins with this.
const DRAFT: &str = "WIP: ";

pub struct Gitea(pub Rest);

impl Gitea {
    /// All of a list that is always in pages, and has no links between them.
    fn until_empty<Page: DeserializeOwned, T>(
        &self,
        route: &str,
        items: impl Fn(Page) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for number in 1.. {
            let page = items(self.0.page(route, number)?.json()?);
            if page.is_empty() {
                break;
            }
            all.extend(page);
        }
        Ok(all)
    }

    /// The times at which the text of an issue was edited. Only a public repository tells them.
    fn edits(&self, issue: u64) -> Option<Vec<Timestamp>> {
        #[derive(Deserialize)]
        struct History {
            #[serde(deserialize_with = "or_default")]
            results: Vec<Value>,
        }
        let url = format!("{}/issues/{issue}/content-history/list", self.0.address.page());
        let History { results } = self.0.http.get_without_token(&url).ok()?.json().ok()?;
        // Each is a line of HTML, which has the editor's name and then the time.
        let time_of = |entry: &Value| {
            let (_, rest) = entry["name"].as_str()?.rsplit_once("datetime=\"")?;
            rest.split('"').next()?.parse().ok()
        };
        results.iter().map(time_of).collect()
    }
}

impl Forge for Gitea {
    fn rest(&self) -> &Rest {
        &self.0
    }

    fn can_write(&self, login: &str) -> Result<bool> {
        match self.0.has_write_permission(login) {
            Err(error) if error.code == Code::Forbidden => {}
            answer => return answer,
        }
        // Those who can be assigned are the writers, but in an organization also its readers.
        if if_found(self.0.get::<Value>("/teams"))?.is_some() {
            let message = format!(
                "Gitea tells only the administrators of {} who can write to it, and Whetstone takes \
                 orders from nobody else. Make the token's user an administrator of the repository",
                self.0.address.repo
            );
            return Err(Error::new(Code::Forbidden, message));
        }
        Ok(self.0.get::<Vec<User>>("/assignees")?.iter().any(|user| user.login == login))
    }

    fn is_protected(&self, _: &str) -> Result<Option<bool>> {
        Ok(None)
    }

    fn tip(&self, branch: &str) -> Result<Commit> {
        let found: Value = self.0.get(&format!("/branches/{}", escape(branch)))?;
        found["commit"]["id"].as_str().unwrap_or_default().to_owned().try_into()
    }

    fn labelling(&self, issue: u64, label: &str) -> Result<Option<Labelling>> {
        #[derive(Deserialize)]
        struct Event {
            id: u64,
            r#type: String,
            #[serde(deserialize_with = "or_default")]
            user: User,
            #[serde(deserialize_with = "time")]
            created_at: Timestamp,
            label: Option<Label>,
            body: String,
        }
        let events: Option<Vec<Event>> = self.0.get(&format!("/issues/{issue}/timeline"))?;
        let events = events.unwrap_or_default();
        // The body is empty where the label was taken off.
        let is_it =
            |it: &Event| !it.body.is_empty() && it.label.as_ref().is_some_and(|it| it.is(label));
        Ok(events.iter().rposition(is_it).map(|place| Labelling {
            id: events[place].id,
            by: events[place].user.clone(),
            at: events[place].created_at,
            is_renamed_since: events[place..].iter().any(|it| it.r#type == "change_title"),
        }))
    }

    fn may_be_edited_since(&self, issue: &Issue, time: Timestamp) -> Result<bool> {
        Ok(match self.edits(issue.number) {
            Some(edits) => edits.iter().any(|edited| *edited >= time),
            // An edit then looks like any other activity.
            None => issue.updated_at > time,
        })
    }

    fn blockers(&self, issue: u64) -> Result<Vec<u64>> {
        let route = format!("/issues/{issue}/dependencies");
        let issues = self.until_empty(&route, Option::<Vec<Issue>>::unwrap_or_default);
        Ok(self.0.numbers_here(&if_found(issues)?.unwrap_or_default()))
    }

    fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        self.0.get(&format!("/issues/{number}/comments"))
    }

    fn pulls_from(&self, branch: &str, base: &str) -> Result<Vec<Pull>> {
        let mut pulls: Vec<Pull> = self.0.list("/pulls?state=open")?;
        pulls.retain(|it| it.head.branch == branch && it.head.repo_id == it.base.repo_id);
        let route = format!("/pulls/{}/{}", escape(base).replace('/', "%2F"), escape(branch));
        pulls.extend(if_found(self.0.get(&route))?);
        Ok(pulls)
    }

    fn open_pull(&self, branch: &str, base: &str, proposal: &Proposal) -> Result<Pull> {
        let title = titled(&proposal.title, proposal.is_draft);
        let fields = json!({"head": branch, "base": base, "title": title, "body": proposal.body});
        self.0.http.post(&self.0.url("/pulls"), &fields)?.json()
    }

    fn set_draft(&self, pull: &Pull, is_draft: bool) -> Result<()> {
        self.0.edit_pull(pull.number, &json!({"title": titled(&pull.title, is_draft)}))
    }

    fn reviews(&self, pull: u64) -> Result<Vec<Review>> {
        self.0.get(&format!("/pulls/{pull}/reviews"))
    }

    fn line_comments(&self, pull: u64, review: u64) -> Result<Vec<LineComment>> {
        #[derive(Deserialize)]
        struct Listed {
            user: Option<User>,
            path: String,
            position: u64,
            original_position: u64,
            diff_hunk: String,
            body: String,
        }
        let route = format!("/pulls/{pull}/reviews/{review}");
        let author = self.0.get::<Review>(&route)?.user;
        let mut listed: Vec<Listed> = self.0.get(&format!("{route}/comments"))?;
        // Anyone's reply to a comment is filed under the same review.
        listed.retain(|it| it.user.as_ref() == Some(&author));
        let read = |it: Listed| LineComment {
            path: it.path,
            line: Some(it.position.max(it.original_position)).filter(|line| *line > 0),
            hunk: it.diff_hunk,
            body: it.body,
            is_reply: false,
        };
        Ok(listed.into_iter().map(read).collect())
    }

    fn failed_checks(&self, commit: &Commit) -> Result<Vec<FailedCheck>> {
        #[derive(Deserialize)]
        struct Page {
            #[serde(deserialize_with = "or_default")]
            statuses: Vec<Status>,
        }
        #[derive(Deserialize)]
        struct Status {
            context: String,
            status: String,
            description: String,
            target_url: String,
        }
        let route = format!("/commits/{commit}/status");
        let mut statuses = self.until_empty(&route, |page: Page| page.statuses)?;
        statuses.retain(|it| matches!(&*it.status, "failure" | "error"));
        let describe = |it: Status| {
            let job = it.target_url.split_once("/actions/runs/").map(|(_, job)| job.to_owned());
            let is_place = |job: &String| job.split("/jobs/").all(|it| it.parse::<u64>().is_ok());
            FailedCheck { name: it.context, summary: it.description, job: job.filter(is_place) }
        };
        Ok(statuses.into_iter().map(describe).collect())
    }

    /// `job` is `RUN/jobs/PLACE`, as in the address of its page.
    fn log(&self, job: &str) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Page {
            #[serde(deserialize_with = "or_default")]
            jobs: Vec<Job>,
        }
        #[derive(Deserialize)]
        struct Job {
            id: u64,
            html_url: String,
        }
        let page = format!("/actions/runs/{job}");
        let public =
            self.0.http.get_without_token(&format!("{}{page}/logs", self.0.address.page()));
        if let Some(reply) = public.ok().filter(|reply| reply.header("location").is_none()) {
            return Ok(Some(reply.body));
        }
        // The API needs the job's id, which it tells only the repository's owners.
        let jobs = self.until_empty("/actions/jobs?status=failure", |page: Page| page.jobs)?;
        let Some(job) = jobs.iter().find(|it| it.html_url.ends_with(&page)) else {
            return Ok(None);
        };
        Ok(Some(self.0.http.get(&self.0.url(&format!("/actions/jobs/{}/logs", job.id)))?.body))
    }
}

fn titled(title: &str, is_draft: bool) -> String {
    format!("{}{}", if is_draft { DRAFT } else { "" }, title.trim_start_matches(DRAFT))
}
