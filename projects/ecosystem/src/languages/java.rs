//! Java, with Maven or Gradle.

mod anatomy;
pub mod annotations;

mod build_files;
mod proposal;
mod syntax;

use crate::language::{Language, Projects, TestIds, Tools};

pub static LANGUAGE: Language = Language {
    suffixes: &[".java"],
    propose: proposal::propose,
    projects: PROJECTS,
    configuration: &[
        "{pom.xml,mvnw,gradlew,gradle.properties,*.gradle,*.gradle.kts}",
        "{.mvn,buildSrc,build-logic,gradle/wrapper}/**",
        "{META-INF,mockito-extensions}/**",
        "{junit-platform,application,archunit,kotest}*.{properties,yml,yaml}",
        "testng*.xml",
        "*.class",
    ],
    optional_tools: &[],
    essence: |name, text, _| build_files::essence(name, text),
    manifests: &[],
    anatomy: Some(&anatomy::ANATOMY),
    syntax: &syntax::Java,
    inline_tests: None,
    // The tests' resources come first on the class path.
    shadows: |path, files, _| {
        let is_resource = path.contains("src/test/resources/");
        Ok(is_resource && files.contains(&path.replace("src/test/", "src/main/")))
    },
    test_ids: TestIds::PLAIN,
    tools: Tools { scratch_folders: &[".kotlin"], ..Tools::NONE },
};

/// Kotlin's are the same.
pub const PROJECTS: Projects = Projects {
    manifests: &build_files::NAMES,
    programs: "mvn mvnw gradle gradlew",
    includes: build_files::has_module,
    runner_descends: false,
};
