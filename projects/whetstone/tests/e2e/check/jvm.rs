//! Maven and Gradle builds of two modules, with no settings. JUnit comes from Debian's packages.

use serde_json::{Value, json};

use super::check;
use crate::support::{Repo, installed};

const LIBRARIES: &str = "/usr/share/maven-repo";
const CODE: &str = "class Calc { static int twice(int n) { return n * 2; } }";
const TESTS: &str = "import static org.junit.jupiter.api.Assertions.assertEquals;
import org.junit.jupiter.api.Test;
class CalcTest {
    @Test void doubles() { assertEquals(6, Calc.twice(3)); }
}";

fn project(build_files: &[(&str, &str)]) -> Repo {
    let mut repo = Repo::new();
    let path = format!("{}:{}", installed("gradle/bin").display(), std::env::var("PATH").unwrap());
    repo.env.push(("PATH", path));
    build_files.iter().for_each(|(path, text)| repo.write(path, text));
    repo.write("calc/src/main/java/Calc.java", CODE);
    repo.write("calc/src/test/java/CalcTest.java", TESTS);
    repo.write("app/src/main/java/App.java", "class App {}");
    repo.commit("Set up");
    repo
}

/// A new test fails in one module, and the other stops compiling.
fn assert_both_faults_are_named(repo: &Repo, step: &str) {
    let test = "class MoreTest { @org.junit.jupiter.api.Test void fails() { throw new Error(); } }";
    repo.write("calc/src/test/java/MoreTest.java", test);
    repo.write("app/src/main/java/App.java", "class App { no }");
    let (reply, code) = check(repo);
    let tests = &reply["evidence"][0]["tests"];
    let broken = tests["broken"].as_array().unwrap_or_else(|| panic!("{reply:#}"));
    let names: Vec<_> = broken.iter().filter_map(|it| it["name"].as_str()).collect();
    assert!(names.iter().any(|name| name.starts_with("MoreTest::fails")), "{reply:#}");
    assert!(names.contains(&&*format!("{step} (outside its tests)")), "{reply:#}");
    assert_eq!((&tests["passed"], &reply["uncovered"], code), (&json!(1), &Value::Null, 1));
}

#[test]
fn maven() {
    let plugin = |name: &str, version: &str| {
        format!(
            "<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
        )
    };
    let plugins = plugin("resources", "3.3.0")
        + &plugin("compiler", "3.10.1")
        + &plugin("surefire", "2.22.3");
    let parent = "<groupId>a</groupId><artifactId>all</artifactId><version>1</version>";
    let pom = |body: &str| format!("<project><modelVersion>4.0.0</modelVersion>{body}</project>");
    let module = |name| pom(&format!("<parent>{parent}</parent><artifactId>{name}</artifactId>"));
    let top = pom(&format!(
        "{parent}<packaging>pom</packaging><modules><module>calc</module><module>app</module></modules>
         <properties><maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target></properties>
         <dependencies><dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter-engine</artifactId>
         <version>debian</version></dependency></dependencies><build><plugins>{plugins}</plugins></build>"
    ));
    // The setup has to fetch all that the check will need from this mirror.
    let mirror = format!(
        "<settings><mirrors><mirror><id>debian</id><mirrorOf>*</mirrorOf><url>file://{LIBRARIES}</url></mirror></mirrors></settings>"
    );
    let repo = project(&[
        ("pom.xml", &top),
        ("calc/pom.xml", &module("calc")),
        ("app/pom.xml", &module("app")),
        (".mvn/settings.xml", &mirror),
        (".mvn/maven.config", "--settings=.mvn/settings.xml"),
        (".mvn/jvm.config", "-XX:TieredStopAtLevel=1"),
    ]);
    assert_both_faults_are_named(&repo, "app:compile");
}

#[test]
fn gradle() {
    let build = format!(
        "plugins {{ id 'java' }}
         repositories {{ maven {{ url = 'file://{LIBRARIES}' }} }}
         dependencies {{
             testImplementation 'org.junit.jupiter:junit-jupiter-engine:debian'
             testRuntimeOnly 'org.junit.platform:junit-platform-launcher:debian'
         }}
         test {{ useJUnitPlatform() }}"
    );
    let repo = project(&[
        ("settings.gradle", "include 'calc', 'app'"),
        ("gradle.properties", "org.gradle.jvmargs=-XX:TieredStopAtLevel=1"),
        ("calc/build.gradle", &build),
        ("app/build.gradle", &build),
    ]);
    assert_both_faults_are_named(&repo, ":app:compileJava");
}
