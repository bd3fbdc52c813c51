//! The checks of a Maven or Gradle build, with all its modules.

use whetstone_core::Result;
use whetstone_core::settings::ReportFormat;

use super::build_files;
use crate::part::{Check, Part, Project, Setup, owned};
use crate::shell::quote;

const TESTS: [&str; 2] =
    ["**/src/{test,*Test,testFixtures}/**", "**/{junit-platform.properties,testng*.xml}"];

/// Has each test task fetch all that it needs, and then stop. What does not compile is for the check
/// to report.
const SKIP_TESTS: &str = "allprojects { tasks.withType(Test).configureEach { doFirst { throw new StopExecutionException() } } }";

pub fn propose(project: &Project<'_>) -> Result<Option<Part>> {
    let files = &project.files;
    let wrapper = |name: &str, otherwise: &str| {
        if files.has(name) { format!("./{name}") } else { otherwise.to_owned() }
    };
    let (mut part, program) = if files.has("pom.xml") {
        (maven(&wrapper("mvnw", "mvn")), "mvn")
    } else if build_files::NAMES.iter().any(|name| files.has(name)) {
        (gradle(&wrapper("gradlew", "gradle")), "gradle")
    } else {
        return Ok(None);
    };
    part.tests.extend(owned(&TESTS));
    let is_build = |command: &str| command.trim_start_matches("./").starts_with(program);
    if let Some(run) = project.ci.test_run(is_build) {
        let before = part.follow(project, &run, &|_| None)?;
        part.checks[0].run.insert_str(0, &before);
    }
    Ok(Some(part))
}

/// Maven fetches a part of Surefire only when it is about to run tests. So the setup goes that far,
/// and has the JVM for the tests end at once.
fn maven(mvn: &str) -> Part {
    let run = format!("{mvn} -B -o test -Dmaven.test.failure.ignore");
    let report_files = owned(&["**/target/surefire-reports/TEST-*.xml"]);
    Part {
        kind: "Java or Kotlin, with Maven".to_owned(),
        setup: Some(Setup {
            run: format!("{mvn} -B -q --fail-never test -DargLine=-version"),
            key: None,
        }),
        tests: owned(&["**/pom.xml", "mvnw", ".mvn/**"]),
        checks: vec![Check { report_files, ..Check::reporting("maven", run, ReportFormat::Junit) }],
        ..Part::default()
    }
}

fn gradle(gradle: &str) -> Part {
    let script = "\"$TMPDIR/skip.gradle\"";
    let setup = format!(
        "echo {} > {script} && {{ {gradle} -I {script} --no-build-cache --continue test || true; }}",
        quote(SKIP_TESTS)
    );
    let run = format!("{gradle} --offline --no-build-cache --continue cleanTest test");
    let report_files = owned(&["**/build/test-results/**/*.xml"]);
    Part {
        kind: "Java or Kotlin, with Gradle".to_owned(),
        setup: Some(Setup { run: setup, key: None }),
        tests: owned(&[
            "**/*.{gradle,gradle.kts}",
            "**/gradle.properties",
            "gradlew",
            "{gradle/wrapper,buildSrc,build-logic}/**",
        ]),
        checks: vec![Check {
            report_files,
            ..Check::reporting("gradle", run, ReportFormat::Junit)
        }],
        ..Part::default()
    }
}
