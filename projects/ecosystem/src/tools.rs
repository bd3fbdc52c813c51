//! What build tools and package managers need, gathered over all languages.

pub use crate::language::PackageCache;
use crate::language::Tools;
use crate::languages;

/// The tools that belong to none of the known languages.
static OTHERS: Tools = Tools {
    package_caches: &[
        PackageCache::new("XDG_CACHE_HOME", ".cache").made_on_demand(),
        PackageCache::new("MAVEN_USER_HOME", ".m2").in_parts(&["repository"]),
    ],
    optional_caches: &["CCACHE_DIR"],
    build_folders: &["build", ".gradle"],
    scratch_folders: &[".cache", ".tmp"],
    runs: |words, path| match path {
        "Makefile" => words.contains(&"make"),
        "justfile" => words.contains(&"just"),
        _ => false,
    },
    ..Tools::NONE
};

/// The folders in which package managers keep their downloads.
pub fn package_caches() -> impl Iterator<Item = &'static PackageCache> {
    all().flat_map(|tools| tools.package_caches)
}

/// The variables that can be pointed at an empty cache. With no network, that leaves out the caches
/// that a build cannot do without.
pub fn movable_caches(has_network: bool) -> impl Iterator<Item = &'static str> {
    let downloads = gather(|tools| tools.download_caches).filter(move |_| has_network);
    gather(|tools| tools.optional_caches).chain(downloads)
}

/// The variables without which a toolchain in an unusual place is not found.
pub fn home_variables() -> impl Iterator<Item = &'static str> {
    gather(|tools| tools.home_variables)
}

/// The names of folders of build output, in which the tool itself knows what is out of date.
pub fn build_folders() -> impl Iterator<Item = &'static str> {
    gather(|tools| tools.build_folders)
}

/// The names of folders that tools add wherever they run, and keep up to date themselves.
pub fn scratch_folders() -> impl Iterator<Item = &'static str> {
    gather(|tools| tools.scratch_folders)
}

/// The words that a command can use in place of `path`, such as `-m perf.bench`.
pub fn aliases(path: &str) -> impl Iterator<Item = String> {
    all().filter_map(move |tools| (tools.alias)(path))
}

/// Whether a command of these `words` runs the file at `path`, without naming it.
pub fn runs(words: &[&str], path: &str) -> bool {
    all().any(|tools| (tools.runs)(words, path))
}

fn all() -> impl Iterator<Item = &'static Tools> {
    [&OTHERS].into_iter().chain(languages::ALL.iter().map(|language| &language.tools))
}

fn gather(list: fn(&Tools) -> &'static [&'static str]) -> impl Iterator<Item = &'static str> {
    all().flat_map(list).copied()
}
