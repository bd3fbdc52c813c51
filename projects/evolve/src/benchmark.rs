//! Recognising the benchmark's own source, to warn when a run can change it, or has.
//!
//! Freezing protects the files that a command names. `cargo bench` and `npm run bench` name none.

#[cfg(test)]
mod tests;

use whetstone_core::settings::{self, Command, Evolve};
use whetstone_core::{Result, Workspace, text};
use whetstone_ecosystem::tools;
use whetstone_gate::Frozen;
use whetstone_repo::{Commit, Git, Repository};

use crate::words::list;

/// A warning, if under `frozen` a run could make the benchmark easier instead of the code better.
pub fn unprotected_benchmark(workspace: &Workspace, frozen: &Frozen) -> Result<Option<String>> {
    let (evolve, git) = (&frozen.evolve, Git::at(workspace.root()));
    let Some(command) = evolve.measure.as_ref().filter(|_| workspace.git_common_dir().is_some())
    else {
        return Ok(None);
    };
    let asked =
        ["ls-files", "-z", "--full-name", "--cached", "--others", "--exclude-standard", ":/"];
    let files = git.text(asked)?;
    let files: Vec<_> = files.split_terminator('\0').filter(|path| is_source(path)).collect();

    let words = words_of(command);
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let printers = files_that_print(&git, evolve, &["--untracked", "--", ":/"])?;
    let is_benchmark = |path: &&str| {
        printers.iter().any(|it| it == path)
            || has_benchmark_name(path)
            || tools::runs(&words, path)
    };
    let may_change = |path: &&str| {
        !frozen.gate.protected.covers(path)
            && (evolve.editable.is_empty() || evolve.editable.covers(path))
    };
    let exposed: Vec<_> = files.iter().copied().filter(is_benchmark).filter(may_change).collect();
    let is_named = |path: &&str| words.iter().any(|word| word.trim_start_matches("./") == *path);

    let cause = if !exposed.is_empty() {
        format!("A run could edit the benchmark itself: {}.", list(&exposed))
    } else if evolve.editable.is_empty() && !files.iter().any(|it| is_benchmark(it) || is_named(it))
    {
        "Whetstone cannot tell from `measure` which files are the benchmark, so a run could edit them.".into()
    } else {
        return Ok(None);
    };
    Ok(Some(format!(
        "{cause} A run that makes the benchmark easier would look like a gain. A person should list \
         its files under `protected` in [gate], or limit `editable` to the code to improve."
    )))
}

/// The files that differ between two commits, and look like part of the benchmark in either.
pub(crate) fn edits(
    repository: &Repository,
    evolve: &Evolve,
    [parent, candidate]: [&Commit; 2],
) -> Result<Vec<String>> {
    let Some(command) = &evolve.measure else { return Ok(Vec::new()) };
    let changes = repository.changes(parent, candidate)?;
    let mut paths: Vec<_> =
        changes.iter().map(|change| change.path.display().to_string()).collect();

    let mut scope = vec![parent.as_str(), candidate.as_str(), "--"];
    scope.extend(paths.iter().map(String::as_str));
    let git = repository.git().with_env("GIT_LITERAL_PATHSPECS", "1");
    let found = files_that_print(&git, evolve, &scope)?;
    let printers: Vec<_> = found.iter().filter_map(|it| Some(it.split_once(':')?.1)).collect();

    let words = words_of(command);
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    paths.retain(|path| {
        let is_benchmark = printers.contains(&path.as_str())
            || has_benchmark_name(path)
            || tools::runs(&words, path);
        is_benchmark && is_source(path)
    });
    Ok(paths)
}

fn is_source(path: &str) -> bool {
    !path.ends_with(settings::PATH) && !path.ends_with(".md")
}

/// The shell words of `command`, with `--flag=value` as two. A word may itself be a script, as
/// after `sh -c`, and then its own words count too.
fn words_of(command: &Command) -> Vec<String> {
    let split = |text: &str| shlex::split(text).unwrap_or_default();
    let mut words = split(&command.as_str().replace([';', '='], " "));
    words.extend(words.clone().iter().filter(|word| word.contains(' ')).flat_map(|it| split(it)));
    words
}

/// What `git grep` lists in `scope` as holding the beginning of a line that the loop reads.
fn files_that_print(git: &Git, evolve: &Evolve, scope: &[&str]) -> Result<Vec<String>> {
    let metrics = evolve.metric.iter().chain(evolve.guards.iter().map(|guard| &guard.metric));
    let mut names: Vec<_> = metrics.map(|name| regex::escape(name)).collect();
    // The name may also be filled in, as in `METRIC {name}=` or `METRIC %s=`.
    names.push("[{$%][^ ]*".to_owned());
    let pattern = format!("METRIC (.* )?({})=|INVARIANT [^ ]+=", names.join("|"));
    let listing = ["grep", "-zlIE", "--full-name", "--no-recurse-submodules", "-e", &pattern];
    let found = git.ask(listing.iter().chain(scope))?.unwrap_or_default();
    Ok(text::decode(&found).split_terminator('\0').map(str::to_owned).collect())
}

/// Such as `benches/data.txt`, `parse.bench.ts` or `test_benchmark.py`, but not `workbench.rs`.
fn has_benchmark_name(path: &str) -> bool {
    let path = path.to_lowercase();
    let mut words = path.split(|letter: char| !letter.is_ascii_alphabetic());
    words.any(|word| matches!(word, "bench" | "benches" | "benchmark" | "benchmarks"))
}
