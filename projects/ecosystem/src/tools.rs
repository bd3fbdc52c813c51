//! What build tools and package managers need, gathered over all languages.

use crate::language::Tools;
pub use crate::language::{Cache, Holds};
use crate::languages;

/// The tools that belong to none of the known languages.
static OTHERS: Tools = Tools {
    variables: &[
        "CC",
        "CXX",
        "AR",
        "LD",
        "CFLAGS",
        "CXXFLAGS",
        "CPPFLAGS",
        "LDFLAGS",
        "MAKEFLAGS",
        "CMAKE_*",
        "SDKROOT",
        "MACOSX_DEPLOYMENT_TARGET",
        "NIX_*",
        "CONDA_*",
        "MAMBA_*",
        "MISE_*",
        "ASDF_*",
        "JAVA_*",
        "MAVEN_OPTS",
        "MAVEN_ARGS",
        "GRADLE_OPTS",
        "DOTNET_*",
        "RBENV_VERSION",
    ],
    path_variables: &[
        "LD_LIBRARY_PATH",
        "LIBRARY_PATH",
        "CPATH",
        "PKG_CONFIG_PATH",
        "CMAKE_PREFIX_PATH",
        "DEVELOPER_DIR",
        "CONDA_PREFIX",
        "MISE_DATA_DIR",
        "ASDF_DIR",
        "ASDF_DATA_DIR",
        "SDKMAN_DIR",
        "JAVA_HOME",
        "MAVEN_HOME",
        "ANDROID_HOME",
        "DOTNET_ROOT",
        "RBENV_ROOT",
        "GEM_PATH",
    ],
    overrides: &[
        // Java heeds neither HOME nor TMPDIR.
        (
            "JAVA_TOOL_OPTIONS",
            "{JAVA_TOOL_OPTIONS} -XX:-UsePerfData '-Duser.home={HOME}' '-Djava.io.tmpdir={TMPDIR}' \
             '-Dmaven.repo.local={MAVEN_REPOSITORY}'",
        ),
        ("GRADLE_OPTS", "{GRADLE_OPTS} -Dorg.gradle.daemon=false"),
    ],
    installations: &[
        ".asdf",
        ".local/share/mise",
        ".sdkman",
        ".rbenv",
        ".nix-profile",
        ".local/lib",
    ],
    settings: &[
        ".tool-versions",
        ".asdfrc",
        ".config/mise/config.toml",
        ".condarc",
        ".netrc",
        ".m2/settings.xml",
        ".m2/toolchains.xml",
        ".gemrc",
        ".bundle/config",
    ],
    caches: &[
        Cache::new("CCACHE_DIR", Holds::Builds),
        Cache::new("MAVEN_REPOSITORY", Holds::Packages),
        // The Maven wrapper keeps its copy of Maven there.
        Cache::new("MAVEN_USER_HOME", Holds::Packages),
        // Gradle writes there even when it is offline.
        Cache {
            settings: Some((".gradle", "gradle.properties")),
            ..Cache::new("GRADLE_USER_HOME", Holds::Builds)
        },
    ],
    build_folders: &["build", ".gradle"],
    scratch_folders: &[".cache", ".tmp"],
    runs: |words, path| match path {
        "Makefile" => words.contains(&"make"),
        "justfile" => words.contains(&"just"),
        _ => false,
    },
    ..Tools::NONE
};

/// Whether some tool reads the variable `name`.
pub fn reads_variable(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let matches = |known: &str| match known.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == known,
    };
    gather(|tools| tools.variables).chain(path_variables()).any(matches)
}

/// The variables whose values are paths that some tool must be able to read.
pub fn path_variables() -> impl Iterator<Item = &'static str> {
    gather(|tools| tools.path_variables)
}

/// The variables that make tools behave in a sandbox. In a value, `{NAME}` stands for another's.
pub fn overrides(has_network: bool) -> impl Iterator<Item = (&'static str, &'static str)> {
    let offline = all().flat_map(|tools| tools.offline).filter(move |_| !has_network);
    all().flat_map(|tools| tools.overrides).chain(offline).copied()
}

/// The folders of the home that hold toolchains. With `/*` at the end, setup may add to them.
pub fn installations() -> impl Iterator<Item = &'static str> {
    gather(|tools| tools.installations)
}

/// The files of the home that hold tools' settings.
pub fn settings() -> impl Iterator<Item = &'static str> {
    gather(|tools| tools.settings)
}

/// The folders in which tools keep things for their next run.
pub fn caches() -> impl Iterator<Item = &'static Cache> {
    all().flat_map(|tools| tools.caches)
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

#[test]
fn npm_retries_a_download_only_where_there_is_a_network() {
    let gives_up = |online| overrides(online).any(|it| it == ("npm_config_fetch_retries", "0"));
    assert_eq!([gives_up(false), gives_up(true)], [true, false]);
}
