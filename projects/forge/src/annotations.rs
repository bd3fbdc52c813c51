//! What `whetstone check` found, as the commands by which a step of GitHub Actions marks lines.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use whetstone_core::{Result, text};
use whetstone_gate::Test;
use whetstone_repo::{Commit, Repository};
use whetstone_tasks::check::Reply;
use whetstone_tasks::evidence::{Evidence, Verdict};

/// GitHub shows ten of each level for a step. The summary has them all.
const MOST: usize = 10;

/// A file, from the top of the repository, and perhaps a line of it.
type Place = (String, Option<u32>);

/// One command a line: errors for what the change broke, and warnings for what a person should read.
pub fn of(repository: &Repository, reply: &Reply) -> Result<Vec<String>> {
    let files = repository.files(&reply.candidate)?;
    let (mut errors, mut warnings) = (Vec::new(), Vec::new());
    for item in reply.evidence.iter().filter(|item| item.is_unmet()) {
        if item.verdict == Verdict::Pending {
            warnings.push(command(
                "warning",
                None,
                "Needs a review",
                item.text.as_deref().unwrap_or_default(),
            ));
        } else {
            errors.extend(faults(repository, &reply.candidate, &files, item)?);
        }
    }
    for survivor in reply.probe.iter().flat_map(|probe| &probe.survivors) {
        let place = (survivor.path.clone(), survivor.line.try_into().ok());
        warnings.push(command(
            "warning",
            Some(place),
            "No test notices this fault",
            &survivor.to_string(),
        ));
    }
    Ok(errors.into_iter().take(MOST).chain(warnings.into_iter().take(MOST)).collect())
}

fn faults(
    repository: &Repository,
    commit: &Commit,
    files: &[PathBuf],
    item: &Evidence,
) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    let tests =
        item.command.iter().flat_map(|ran| &ran.tests).flat_map(|tests| &tests.lists.broken);
    for test in tests.take(MOST) {
        let place = place_of(repository, commit, files, test)?;
        let message = test.message.as_deref().unwrap_or("It fails.");
        faults.push(command("error", place, &format!("Broken test: {}", test.name), message));
    }
    for finding in
        item.command.iter().flat_map(|ran| &ran.findings).flat_map(|it| &it.new).take(MOST)
    {
        let title = format!("New finding of {} {}", item.criterion, finding.rule);
        faults.push(command(
            "error",
            Some((finding.file.clone(), finding.line)),
            title.trim(),
            &finding.message,
        ));
    }
    if faults.is_empty() {
        faults.push(command("error", None, &item.criterion.to_string(), &item.grounds()));
    }
    Ok(faults)
}

/// Few reports say where a test is. This looks for a line that names it, in the file that fits its id best.
fn place_of(
    repository: &Repository,
    commit: &Commit,
    files: &[PathBuf],
    test: &Test,
) -> Result<Option<Place>> {
    let name =
        test.name.rsplit("::").next().and_then(|it| it.rsplit(" > ").next()).unwrap_or_default();
    let name = name.split(['[', '/', '(']).next().unwrap_or_default().trim();
    let asked = [
        "grep",
        "-I",
        "-n",
        "-z",
        "-w",
        "-F",
        "--no-color",
        "--no-column",
        "-e",
        name,
        commit.as_str(),
    ];
    let found = if name.is_empty() { None } else { repository.git().ask(asked)? };
    let found = text::decode(found.as_deref().unwrap_or_default());
    let places = found.lines().filter_map(|line| {
        let mut fields = line.split_once(':')?.1.split('\0');
        Some((fields.next()?.to_owned(), fields.next()?.parse().ok()))
    });
    let fit = |(path, _): &Place| {
        let parts = Path::new(path).with_extension("");
        let named =
            parts.iter().filter(|part| test.name.contains(&*part.to_string_lossy())).count();
        std::cmp::Reverse((named, path.contains("test") || path.contains("spec")))
    };
    Ok(places.min_by_key(fit).or_else(|| named_in(test.message.as_deref()?, files)))
}

/// The first `PATH:LINE` in `message` that is in one of `files`.
fn named_in(message: &str, files: &[PathBuf]) -> Option<Place> {
    static PLACE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([\w./-]+):(\d+)").expect("it is valid"));
    PLACE.captures_iter(message).find_map(|found| {
        let file = files.iter().find(|file| Path::new(&found[1]).ends_with(file))?;
        Some((file.display().to_string(), found[2].parse().ok()))
    })
}

/// Whatever a test has printed stays inside its one command.
fn command(level: &str, place: Option<Place>, title: &str, message: &str) -> String {
    let data = |words: &str| {
        // The runner also acts on an older form of command, anywhere in a line.
        let words = text::inert(&text::clip(words, 2_000)).replace("##[", "## [");
        words.replace('%', "%25").replace('\n', "%0A")
    };
    let property = |words: &str| data(words).replace(':', "%3A").replace(',', "%2C");
    let (file, line) = place.unzip();
    let file = file.map(|file| format!("file={},", property(&file))).unwrap_or_default();
    let line = line.flatten().map(|line| format!("line={line},")).unwrap_or_default();
    format!("::{level} {file}{line}title={}::{}", property(title), data(message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_can_end_its_command_or_begin_another() {
        let place = Some(("a,b.py".to_owned(), Some(3)));
        assert_eq!(
            command("error", place, "a::b", "100%\r\n::add-mask::x\r##[error]"),
            "::error file=a%2Cb.py,line=3,title=a%3A%3Ab::100%25%0A::add-mask::x\\r## [error]"
        );
    }
}
