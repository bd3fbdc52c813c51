//! Uploading what a shift's commit points to but does not hold: large files, and commits of submodules.

use std::time::Duration;

use whetstone_core::{Cancel, Code, Error, Fault, Result, text};
use whetstone_gate::Judge;
use whetstone_repo::{Commit, MovedSubmodule, Repository};

use super::origin::{TRUNK, without_credentials};

const PUSH_TIMEOUT: Duration = Duration::from_secs(1800);

/// Uploads what the change from `base` to `commit` needs, so that any machine can check it out.
/// The change is at fault if it edits a submodule that the shift may not push to.
pub fn upload(judge: &Judge, change: [&Commit; 2], cancel: &Cancel) -> Result<(), Fault> {
    upload_all(judge, change, cancel).map_err(|fault| {
        let (blame, error) = (fault.blame(), Error::from(fault));
        Fault::new(blame, Error { message: without_credentials(&error.message), ..error })
    })
}

fn upload_all(judge: &Judge, change: [&Commit; 2], cancel: &Cancel) -> Result<(), Fault> {
    let (repository, Some(remote)) = (judge.repository(), judge.remote()) else { return Ok(()) };
    // An agent can edit any other commit, and so could choose where the shift pushes to.
    let trunk = repository.git().resolve(TRUNK)?;
    let trunk = trunk.ok_or_else(|| Error::internal("the default branch was not fetched"))?;
    repository.push_large_files(&remote.url, change, &trunk, cancel)?;

    for moved in repository.moved_submodules(change, Some(remote))? {
        let Some((holder, url)) = moved.holder().zip(moved.url.as_deref()) else { continue };
        if moved.is_pushed() {
            continue;
        }
        if !repository.submodule_urls(&trunk, remote)?.iter().any(|known| known == url) {
            return Err(refused(&moved, "the default branch has no submodule with its URL"));
        }
        push_commit(&moved, holder, url, cancel)?;
        if let Some(from) = &moved.from {
            holder.push_large_files(url, [from, &moved.to.commit], from, cancel)?;
        }
    }
    Ok(())
}

/// Pushes to a ref of Whetstone's own, so that no branch of the submodule moves.
fn push_commit(
    moved: &MovedSubmodule,
    holder: &Repository,
    url: &str,
    cancel: &Cancel,
) -> Result<(), Fault> {
    let git = holder.git().with_env("GIT_PROTOCOL_FROM_USER", "0");
    let run = |args: &[&str]| git.run(args).timeout(PUSH_TIMEOUT).cancel(cancel).capture();
    let refspec = format!("{}:{}", moved.to.commit, moved.pin());
    let pushed = run(&["push", "--quiet", "--", url, &refspec])?;
    if pushed.exit.success() {
        return Ok(());
    }
    let complaint = text::decode(&pushed.stderr);
    let fault = refused(moved, text::tail(complaint.trim(), 500));
    let is_reachable = run(&["ls-remote", "--", url, "HEAD"])?.exit.success();
    Err(if is_reachable { fault } else { Fault::Machine(fault.into()) })
}

fn refused(moved: &MovedSubmodule, why: &str) -> Fault {
    let (path, commit) = (moved.to.path.display(), &moved.to.commit);
    let kept_in = moved.holder().map(|it| it.git_dir().display().to_string()).unwrap_or_default();
    let message = format!(
        "the change edits the submodule {path}, and the shift cannot push there: {why}. \
         Those edits are kept as {commit} in {kept_in}."
    );
    Fault::Change(Error::new(Code::Forbidden, message))
}
