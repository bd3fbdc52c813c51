//! The routes that GitHub and Gitea have in common, and paging.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use whetstone_core::settings::ForgeKind;
use whetstone_core::{Code, Result};

use super::model::{Issue, Pull, Repo};
use crate::address::Address;
use crate::http::{Http, Reply, escape, if_found};

/// The most that GitHub gives. Gitea gives what its administrator allows.
const PAGE: usize = 100;

pub struct Rest {
    pub http: Http,
    pub address: Address,
}

impl Rest {
    /// The URL of a route below the repository's own.
    pub fn url(&self, route: &str) -> String {
        format!("{}/repos/{}{route}", self.address.api(), self.address.repo)
    }

    pub fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        self.http.get(&self.url(route))?.json()
    }

    /// One page of a list, from 1.
    pub fn page(&self, route: &str, number: usize) -> Result<Reply> {
        let size = if self.address.kind == ForgeKind::GitHub { "per_page" } else { "limit" };
        let joint = if route.contains('?') { '&' } else { '?' };
        self.http.get(&self.url(&format!("{route}{joint}{size}={PAGE}&page={number}")))
    }

    /// All of a list whose pages each link to the next.
    pub fn list<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>> {
        self.list_within(route, |page: Vec<T>| page)
    }

    /// The same, for pages that have their items inside an object.
    pub fn list_within<Page: DeserializeOwned, T>(
        &self,
        route: &str,
        items: impl Fn(Page) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for number in 1.. {
            let reply = self.page(route, number)?;
            let page = items(reply.json()?);
            // A full page that comes from the cache may have gained a successor since.
            let is_last = !reply.has_next_page() && page.len() < PAGE;
            all.extend(page);
            if is_last {
                break;
            }
        }
        Ok(all)
    }

    pub fn repo(&self) -> Result<Repo> {
        self.get("")
    }

    /// The open issues with the label.
    pub fn wanted_issues(&self) -> Result<Vec<Issue>> {
        let label = &self.address.label;
        let mut issues: Vec<Issue> =
            self.list(&format!("/issues?state=open&labels={}", escape(label)))?;
        // Gitea ignores a label that the repository does not have.
        issues.retain(|issue| issue.is_wanted(label));
        issues.sort_by_key(|issue| issue.number);
        issues.dedup_by_key(|issue| issue.number);
        Ok(issues)
    }

    /// The issues and pull requests in which anything has happened since `time`.
    pub fn changed_since(&self, time: Timestamp) -> Result<Vec<Issue>> {
        self.list(&format!("/issues?state=all&since={}", escape(&format!("{time:.0}"))))
    }

    pub fn issue(&self, number: u64) -> Result<Option<Issue>> {
        if_found(self.get(&format!("/issues/{number}")))
    }

    /// The numbers of those of `issues` that are in this repository.
    pub fn numbers_here(&self, issues: &[Issue]) -> Vec<u64> {
        let ours = format!("/{}/", self.address.repo.to_lowercase());
        let is_here = |issue: &&Issue| issue.html_url.to_lowercase().contains(&ours);
        issues.iter().filter(is_here).map(|issue| issue.number).collect()
    }

    pub fn comment(&self, number: u64, body: &str) -> Result<()> {
        let url = self.url(&format!("/issues/{number}/comments"));
        self.http.post(&url, &json!({"body": body})).map(drop)
    }

    pub fn pull(&self, number: u64) -> Result<Option<Pull>> {
        if_found(self.get(&format!("/pulls/{number}")))
    }

    /// Changes the `title`, the `body` or the `base` of a pull request.
    pub fn edit_pull(&self, number: u64, fields: &Value) -> Result<()> {
        self.http.patch(&self.url(&format!("/pulls/{number}")), fields).map(drop)
    }

    /// Whether `login` may push. Gitea tells that only to the repository's administrators.
    pub fn has_write_permission(&self, login: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Rights {
            permission: String,
        }
        let route = format!("/collaborators/{}/permission", escape(login));
        let rights: Option<Rights> = if_found(self.get(&route))?;
        Ok(rights.is_some_and(|it| ["write", "admin", "owner"].contains(&&*it.permission)))
    }

    /// Fails unless the token may write to issues and pull requests.
    ///
    /// No route tells a token its own rights. So this asks for an issue with no title, and for a pull
    /// request of a branch into itself. Neither can be made, and the refusal says whether it got that far.
    pub fn try_writing(&self, branch: &str, needs_issues: bool) -> Result<()> {
        let pull = ("/pulls", json!({"title": "Test", "head": branch, "base": branch}));
        let issue = needs_issues.then(|| ("/issues", json!({"title": ""})));
        for (route, impossible) in issue.into_iter().chain([pull]) {
            match self.http.post(&self.url(route), &impossible) {
                Err(error) if error.code != Code::InvalidArguments => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}
