//! Freezing the settings, with the files that the metric rests on, and sealing the holdout.

#[cfg(test)]
mod tests;

use std::fs;
use std::io;
use std::path::Path;

use whetstone_core::settings::Evolve;
use whetstone_core::{Actor, Context, Error, Result, State, Workspace, files};
use whetstone_ecosystem::tools;
use whetstone_repo::Git;

use crate::frozen::Frozen;

/// The file in the state directory that names the agent who froze the settings, if one did.
const FROZEN_BY_AGENT: &str = "frozen-by-agent";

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

impl Proposal {
    /// What freezing `workspace` would store. If it is not what is frozen, the settings have drifted.
    pub fn of(workspace: &Workspace) -> Result<Self> {
        let mut frozen = Frozen::of(&workspace.settings()?);
        let guarded = files_that_measure(workspace, &frozen.evolve)?;
        let mut protected = frozen.gate.protected.patterns().to_vec();
        let unprotected = guarded.iter().filter(|path| !frozen.gate.protected.covers(path));
        protected.extend(unprotected.map(|path| globset::escape(&path.replace('\\', "\\\\"))));
        frozen.gate.protected = protected.try_into().map_err(Error::internal)?;

        let git = Git::at(workspace.root());
        let mut uncommitted = Vec::new();
        for path in &guarded {
            if git.ask(["rev-parse", "--verify", "--quiet", &format!("HEAD:{path}")])?.is_none() {
                uncommitted.push(path.clone());
            }
        }
        Ok(Self { frozen, guarded, uncommitted })
    }
}

/// Notes that `actor` has frozen the settings, which is worth a notice if that is an agent.
pub fn note_freezer(state: &State, actor: &Actor) -> Result<()> {
    let mark = state.dir().join(FROZEN_BY_AGENT);
    if actor.is_agent() { files::write_durably(&mark, &actor.name) } else { files::remove(&mark) }
}

/// What to tell a person, if an agent was the last to change the frozen settings.
pub fn agent_notice(workspace: &Workspace) -> Result<Option<String>> {
    let Some(state) = workspace.existing_state()? else { return Ok(None) };
    let agent = files::read_text(&state.dir().join(FROZEN_BY_AGENT))?;
    Ok(agent.map(|name| {
        format!("An agent changed the gate ({name}). Read .whetstone/config.toml, and run `whetstone freeze` yourself.")
    }))
}

/// Files that are yet to be committed count too, as people freeze before they commit.
fn files_that_measure(workspace: &Workspace, settings: &Evolve) -> Result<Vec<String>> {
    let commands: Vec<_> = settings.measure.iter().chain(&settings.holdout).collect();
    if commands.is_empty() || workspace.git_common_dir().is_none() {
        return Ok(Vec::new());
    }
    let asked =
        ["ls-files", "-z", "--full-name", "--cached", "--others", "--exclude-standard", ":/"];
    let listed = Git::at(workspace.root()).text(asked)?;
    let named = listed.split_terminator('\0').filter(|path| {
        commands.iter().any(|it| names(it.as_str(), path)) && !settings.editable.covers(path)
    });
    let mut named: Vec<_> = named.map(str::to_owned).collect();
    named.sort();
    named.dedup();
    Ok(named)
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
    has_word(path) || after_cd || tools::aliases(path).any(|alias| has_word(&alias))
}

/// Replaces the sealed data with a copy of `dir`. The old goes only when the new is all there.
pub fn seal_holdout(dir: &Path, state: &State) -> Result<()> {
    let source = fs::canonicalize(dir).cannot("read", dir)?;
    if !source.is_dir() || state.dir().starts_with(&source) {
        let message =
            format!("--holdout: {} must be a folder that holds only the data.", dir.display());
        return Err(Error::invalid_arguments(message));
    }
    let (sealed, draft) = (state.holdout_dir(), state.sealed_dir().join("draft"));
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
