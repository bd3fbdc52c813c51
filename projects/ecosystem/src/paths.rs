//! Paths within a repository, as text. The top is the empty path.

use std::collections::BTreeSet;

use crate::syntax::is_among;

/// Folders whose contents are not the product, even if they look like a project.
const ASIDE: &str = "doc docs example examples sample samples demo demos fixture fixtures \
                     __fixtures__ testdata test tests __tests__ bench benches benchmark benchmarks \
                     fuzz playground playgrounds templates vendor third_party node_modules";

/// Whether the folder `dir` is in one that holds examples, documentation or the like.
pub fn is_aside(dir: &str) -> bool {
    // Below these, the folders are the names of packages, such as `com/example`.
    let mut parts = dir.split('/').take_while(|part| !["java", "kotlin"].contains(part));
    parts.any(|part| {
        part.starts_with('.')
            || is_among(
                part.strip_prefix('_').filter(|it| !it.starts_with('_')).unwrap_or(part),
                ASIDE,
            )
    })
}

/// The folders above `path`, from the nearest up to the top.
pub fn parents(path: &str) -> impl Iterator<Item = &str> {
    let top = (!path.is_empty()).then_some("");
    path.rmatch_indices('/').map(|(slash, _)| &path[..slash]).chain(top)
}

/// `path` from the folder `dir`, if it is that folder or in it.
pub fn relative<'a>(path: &'a str, dir: &str) -> Option<&'a str> {
    match path.strip_prefix(dir)? {
        rest if dir.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

/// Whether any of `paths` is in the folder `dir`.
pub fn is_any_under(paths: &BTreeSet<String>, dir: &str) -> bool {
    let start = if dir.is_empty() { String::new() } else { format!("{dir}/") };
    paths.range(start.clone()..).next().is_some_and(|path| path.starts_with(&start))
}

/// Where `path` leads from the folder `dir`.
pub fn join(dir: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in dir.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Whether a workspace's list of `patterns` has the folder `dir`. One with a `!` takes folders out.
pub fn is_listed<'a>(patterns: impl IntoIterator<Item = &'a serde_json::Value>, dir: &str) -> bool {
    patterns.into_iter().filter_map(|it| it.as_str()).fold(false, |is_in, pattern| {
        let glob = join("", pattern.trim_start_matches('!'));
        let glob = globset::GlobBuilder::new(&glob).literal_separator(true).build();
        let matches = glob.is_ok_and(|glob| glob.compile_matcher().is_match(dir));
        if matches { !pattern.starts_with('!') } else { is_in }
    })
}
