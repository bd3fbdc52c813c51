//! Git LFS, whose files travel apart from the commits that point to them.
//!
//! Git's hooks would move them, but Whetstone runs no hooks.

use std::time::Duration;

use whetstone_core::{Cancel, Result, text};

use crate::git::Git;
use crate::ids::Commit;
use crate::repository::Repository;

const TRANSFER_TIMEOUT: Duration = Duration::from_secs(1800);

impl Repository {
    /// Uploads the large files that `new` has and `old` lacks, for the repository at `url`.
    /// Only the `.lfsconfig` of the commit `trusted` can send them elsewhere.
    pub fn push_large_files(
        &self,
        url: &str,
        [old, new]: [&Commit; 2],
        trusted: &Commit,
        cancel: &Cancel,
    ) -> Result<()> {
        let stored = self.git_dir().join("lfs/objects");
        if !stored.is_dir() {
            return Ok(());
        }
        let listed = self.git().text(["lfs", "ls-files", "--long", old.as_str(), new.as_str()])?;
        // A file that is not stored here was not made here, and has been uploaded by its maker.
        let is_stored = |id: &&str| stored.join(&id[..2]).join(&id[2..4]).join(id).is_file();
        let ids = listed.lines().filter_map(|line| line.get(..64).filter(|id| id.is_ascii()));
        let ids: String = ids.filter(is_stored).map(|id| format!("{id}\n")).collect();
        if ids.is_empty() {
            return Ok(());
        }
        let mut args = self.lfs_servers(trusted)?;
        // The URL may have a password, so it goes in no file and no argument.
        args.push("--config-env=remote.origin.url=ORIGIN".to_owned());
        args.extend(["lfs", "push", "--object-id", "--stdin", "origin"].map(String::from));
        let git = self.git().with_env("ORIGIN", url);
        let push = git.run(&args).input(ids.as_bytes()).timeout(TRANSFER_TIMEOUT);
        let output = push.cancel(cancel).capture()?;
        if output.exit.success() { Ok(()) } else { Err(git.failure(&args, &output)) }
    }

    /// Downloads the large files of `commit` from the first remote that has them. If none has,
    /// the checkout that needs them says which are missing.
    pub(crate) fn fetch_large_files(&self, commit: &Commit) -> Result<()> {
        let git = self.top.as_deref().map_or_else(|| self.git(), Git::at);
        let listed = git.text(["remote"])?;
        let mut remotes: Vec<_> = listed.lines().collect();
        remotes.sort_by_key(|name| *name != "origin");
        for remote in remotes {
            let fetch = git.run(["lfs", "fetch", "--", remote, commit.as_str()]);
            if fetch.timeout(TRANSFER_TIMEOUT).capture()?.exit.success() {
                break;
            }
        }
        Ok(())
    }

    /// The arguments that tell git of the servers which the `.lfsconfig` of `commit` names.
    fn lfs_servers(&self, commit: &Commit) -> Result<Vec<String>> {
        let blob = format!("--blob={commit}:.lfsconfig");
        let asked = ["config", "--no-includes", &blob, "--get-regexp", r"^lfs\.(push)?url$"];
        let listed = self.git().run(asked).capture()?.stdout;
        let as_arguments = |line: &str| ["-c".to_owned(), line.replacen(' ', "=", 1)];
        Ok(text::decode(&listed).lines().flat_map(as_arguments).collect())
    }
}
