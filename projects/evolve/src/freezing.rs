//! Freezing the settings, with the files that the metric rests on, and sealing the holdout.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use whetstone_workspace::settings::Evolve;
use whetstone_workspace::{Context, Digest, Error, Frozen, Result, State, files};

use crate::Evolution;

/// What freezing the settings as they are typed would store.
#[derive(Clone, Debug, PartialEq)]
pub struct Proposal {
    /// The settings, with `guarded` added to those that are protected.
    pub frozen: Frozen,
    /// The files that `measure` and `holdout` name, unless `editable` covers them.
    pub guarded: Vec<String>,
    /// Those of them that `HEAD` lacks, and so the loop too.
    pub uncommitted: Vec<String>,
}

impl Evolution {
    /// What [`Self::freeze`] should be given. If it is not what is frozen, the settings have drifted.
    pub fn propose(&self) -> Result<Proposal> {
        let mut frozen = Frozen::of(&self.workspace.settings()?);
        let guarded = self.files_that_measure(&frozen.evolve)?;
        let mut protected = frozen.gate.protected.patterns().to_vec();
        let unprotected = guarded.iter().filter(|path| !frozen.gate.protected.covers(path));
        protected.extend(unprotected.map(|path| globset::escape(&path.replace('\\', "\\\\"))));
        frozen.gate.protected = protected.try_into().map_err(Error::internal)?;
        let is_committed = |path: &String| {
            let asked = ["cat-file", "-e", &format!("HEAD:{path}")];
            self.workspace.git().attempt(asked, &[]).is_ok_and(|output| output.exit.success())
        };
        let uncommitted = guarded.iter().filter(|path| !is_committed(path)).cloned().collect();
        Ok(Proposal { frozen, guarded, uncommitted })
    }

    /// Refuses with `run_open` while a run is open. A loop that is blocked refuses nothing, since
    /// freezing may be what mends it.
    pub fn require_no_open_run(&self) -> Result<()> {
        self.look().map_or(Ok(()), |standing| standing.require_no_open_run())
    }

    /// Puts `frozen` into force, and replaces the sealed data with a copy of `holdout` if that is
    /// given. It refuses while a run is open. No MCP tool may reach this.
    pub fn freeze(&self, frozen: &Frozen, holdout: Option<&Path>) -> Result<Digest> {
        let state = self.workspace.state()?;
        let _lock = Self::lock(&state)?;
        self.require_no_open_run()?;
        if let Some(dir) = holdout {
            seal(dir, &state)?;
        }
        state.freeze(frozen)
    }

    /// Files that are yet to be committed count too, as people freeze before they commit.
    fn files_that_measure(&self, settings: &Evolve) -> Result<Vec<String>> {
        let commands: Vec<_> = settings.measure.iter().chain(&settings.holdout).collect();
        if commands.is_empty() || self.workspace.git_common_dir().is_none() {
            return Ok(Vec::new());
        }
        let asked =
            ["ls-files", "-z", "--full-name", "--cached", "--others", "--exclude-standard", ":/"];
        let listed = self.workspace.git().bytes(asked, &[])?;
        let listed = String::from_utf8_lossy(&listed);
        let named = listed.split_terminator('\0').filter(|path| {
            commands.iter().any(|it| names(it.as_str(), path)) && !settings.editable.covers(path)
        });
        let mut named: Vec<_> = named.map(str::to_owned).collect();
        named.sort();
        named.dedup();
        Ok(named)
    }
}

/// Where the sealed data lies.
pub(crate) fn holdout_dir(state: &State) -> PathBuf {
    state.sealed_dir().join("holdout")
}

/// Whether the shell `command` names `path`: as it is, after a `cd`, or as a Python module.
fn names(command: &str, path: &str) -> bool {
    let command = command.replace("\\ ", " ");
    let has_word = |word: &str| {
        let is_edge = |letter: char| letter.is_whitespace() || "'\"`=;&|<>(),".contains(letter);
        command.match_indices(word).any(|(start, _)| {
            let before = command[..start].trim_end_matches("./").trim_end_matches("$PWD/");
            before.chars().next_back().is_none_or(is_edge)
                && command[start + word.len()..].chars().next().is_none_or(is_edge)
        })
    };
    let after_cd = path.match_indices('/').any(|(slash, _)| {
        let went_there = ["cd {}", "cd {}/", "cd ./{}"].map(|cd| cd.replace("{}", &path[..slash]));
        has_word(&path[slash + 1..]) && went_there.iter().any(|cd| has_word(cd))
    });
    let module = path.strip_suffix("/__main__.py").or_else(|| path.strip_suffix(".py"));
    has_word(path)
        || after_cd
        || module.is_some_and(|module| has_word(&format!("-m {}", module.replace('/', "."))))
}

/// The old data goes only when the new is all there.
fn seal(dir: &Path, state: &State) -> Result<()> {
    let source = fs::canonicalize(dir).cannot("read", dir)?;
    if !source.is_dir() || state.dir().starts_with(&source) {
        let message =
            format!("--holdout: {} must be a folder that holds only the data.", dir.display());
        return Err(Error::invalid_arguments(message));
    }
    let (sealed, draft) = (holdout_dir(state), state.sealed_dir().join("draft"));
    files::remove(&draft)?;
    copy_dir(&source, &draft).cannot("copy", dir)?;
    files::remove(&sealed)?;
    fs::rename(&draft, &sealed).cannot("write", &sealed)
}

/// Symlinks are followed, since what they point to would not be sealed.
fn copy_dir(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        let (from, to) = (from.join(&name), to.join(&name));
        let kind = fs::metadata(&from)?;
        if kind.is_dir() {
            copy_dir(&from, &to)?;
        } else if kind.is_file() {
            fs::copy(&from, &to)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::names;

    #[test]
    fn a_command_names_a_file_in_the_ways_that_people_write() {
        for (command, path) in [
            ("python3 bench.py", "bench.py"),
            ("./bench/run.sh|tail -1", "bench/run.sh"),
            ("sh 'my bench.sh' --input=data/big.txt", "my bench.sh"),
            ("sh my\\ bench.sh --input=data/big.txt", "data/big.txt"),
            ("cd bench && node run.mjs", "bench/run.mjs"),
            ("python3 -m perf.bench", "perf/bench.py"),
        ] {
            assert!(names(command, path), "{command}");
        }
        for path in ["ench.py", "bench.p", "other/bench.py", "bench.py"] {
            assert!(!names("python3 tools/bench.py", path), "{path}");
        }
    }
}
