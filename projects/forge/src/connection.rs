//! A forge that has been reached, and finding out early what it would refuse later.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use whetstone_core::{Cancel, Code, Error, Result, Workspace};
use whetstone_repo::Commit;

use crate::address::Address;
use crate::api::model::{Repo, User};
use crate::api::rest::Rest;
use crate::api::{self, Forge};
use crate::http::{self, Http};
use crate::remote::Remote;
use crate::token::{self, Token};

/// What the branch of each issue begins with.
pub(crate) const ISSUE_BRANCHES: &str = "whetstone/issue-";
/// How often work that met an outage is begun again. The pauses between add up to half a minute.
const TRIES: u32 = 6;
/// How long an answer about a user's rights is used. A long thread has the same names many times.
const RIGHTS_LAST: Duration = Duration::from_secs(30);

/// The way to one repository on a forge.
pub struct Connection {
    /// Which repository.
    pub address: Address,
    pub(crate) forge: Box<dyn Forge>,
    pub(crate) remote: Remote,
    pub(crate) cancel: Cancel,
    repo: Repo,
    /// Whether each user may write, and when the forge said so.
    writers: Mutex<HashMap<String, (bool, Instant)>>,
}

impl Connection {
    /// Reads the repository at `address`, of which `workspace` is a clone.
    pub fn open(
        workspace: &Workspace,
        address: Address,
        token: Token,
        cancel: &Cancel,
    ) -> Result<Self> {
        let http = Http::new(&address, token.clone(), cancel.clone());
        let forge = api::client(address.kind, Rest { http, address: address.clone() });
        let repo = forge.rest().repo().map_err(|error| explain(&address, error))?;
        let remote = Remote::new(workspace, &address, token, cancel.clone())?;
        Ok(Self { address, forge, remote, cancel: cancel.clone(), repo, writers: Mutex::default() })
    }

    /// The branch that pull requests go into.
    pub fn default_branch(&self) -> &str {
        &self.repo.default_branch
    }

    /// Fails unless the token can do all that a shift on issues needs. This changes nothing.
    pub fn check_for_issues(&self) -> Result<()> {
        if !self.repo.has_issues {
            let message = format!("{} has its issues turned off.", self.address.page());
            return Err(Error::new(Code::Forbidden, message));
        }
        // Issues are numbered from 1.
        let unused = format!("{ISSUE_BRANCHES}0");
        self.check_rights(&unused, true)?;
        let owner = self.address.repo.split('/').next().unwrap_or_default();
        self.forge.can_write(owner)?;

        let is_protected = self.patiently(|| match self.forge.is_protected(&unused)? {
            Some(answer) => Ok(answer),
            None => match self.remote.try_rules(&unused) {
                Err(error) if error.code == Code::Forbidden => Ok(true),
                other => other.map(|()| false),
            },
        })?;
        if !is_protected {
            return Ok(());
        }
        let message = format!(
            "a rule of {} protects the branches {ISSUE_BRANCHES}*, which Whetstone has to push. \
             Leave them out of that rule.",
            self.address.page()
        );
        Err(Error::new(Code::Forbidden, message))
    }

    /// Fails unless the token can push, open pull requests, and if need be write to issues.
    pub(crate) fn check_rights(&self, branch: &str, needs_issues: bool) -> Result<()> {
        if self.repo.archived {
            return Err(Error::new(
                Code::Forbidden,
                format!("{} is archived.", self.address.page()),
            ));
        }
        let check = || {
            if self.repo.permissions.pull && !self.repo.permissions.push {
                return Err(Error::new(Code::Forbidden, "its user can only read"));
            }
            self.remote.try_logging_in(branch)?;
            self.rest().try_writing(self.default_branch(), needs_issues)
        };
        self.patiently(check).map_err(|error| explain(&self.address, error))
    }

    pub(crate) fn rest(&self) -> &Rest {
        self.forge.rest()
    }

    /// Whether `user` is a person who may push to the repository.
    pub(crate) fn is_writer(&self, user: &User) -> Result<bool> {
        let mut writers = self.writers.lock().unwrap_or_else(PoisonError::into_inner);
        writers.retain(|_, (_, asked)| asked.elapsed() < RIGHTS_LAST);
        if let Some((answer, _)) = writers.get(&user.login) {
            return Ok(*answer);
        }
        let answer =
            !user.login.is_empty() && !user.is_app() && self.forge.can_write(&user.login)?;
        writers.insert(user.login.clone(), (answer, Instant::now()));
        Ok(answer)
    }

    /// Fetches the default branch, and those of issues.
    pub(crate) fn fetch(&self) -> Result<()> {
        self.remote.fetch(&[self.default_branch(), &format!("{ISSUE_BRANCHES}*")])
    }

    /// The default branch, as it was last fetched.
    pub(crate) fn default_tip(&self) -> Result<Commit> {
        let tip = self.remote.tip(self.default_branch());
        tip.ok_or_else(|| Error::internal("the default branch has not been fetched"))
    }

    /// Does `work`, and begins it again if it meets an outage. It must look before it writes.
    pub(crate) fn patiently<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        for tries in 1..TRIES {
            match work() {
                Err(error) if http::is_outage(&error) => {
                    http::sleep(Duration::from_millis(500) * 2u32.pow(tries), &self.cancel)?;
                }
                outcome => return outcome,
            }
        }
        work()
    }
}

/// Adds to a refusal what to do about it.
fn explain(address: &Address, error: Error) -> Error {
    let (page, rights) = (address.page(), token::rights(address.kind));
    let message = match error.code {
        Code::Unauthorized => {
            format!("{} does not accept the token. Create {rights}.", address.url)
        }
        Code::Forbidden => format!(
            "the token has too few rights on {page}. Use {rights}, of a user with write access."
        ),
        Code::NotFound => format!(
            "{page} does not exist or has moved, or the token has no rights there. Check `origin` \
             and [forge], and use {rights}."
        ),
        _ => return error,
    };
    Error { message: format!("{message} ({})", error.message), ..error }
}
