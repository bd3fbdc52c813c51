//! What JUnit, TestNG and their libraries give a meaning to, in Java and in Kotlin.

use crate::syntax::{Call, Reach, is_among};

/// The endings of the files that see each other's classes.
pub const NAMESPACE: &[&str] = &[".java", ".kt"];

pub const MUTATORS: &str = "add addAll put putAll putIfAbsent remove removeAll removeIf retainAll \
                            clear set sort push pop poll offer next close reset setProperty \
                            setDefault setAccessible";

const TESTS: &str = "Test ParameterizedTest RepeatedTest TestFactory";
/// The annotations that do not make what they mark take part in other tests.
const INERT: &str = "Nested DisplayName Tag SuppressWarnings Suppress SafeVarargs Deprecated \
                     JvmStatic JvmField Nullable NonNull";
/// Frameworks find a class with one of these by themselves.
const SCANNED: &str = "Component Service Repository Configuration AutoConfiguration Controller \
                       RestController ControllerAdvice Primary AutoService AutoScan Aspect \
                       ApplicationScoped Singleton Alternative";
/// A class in one of these packages could take the place of the runner's own.
const PACKAGES: [&str; 9] = [
    "org.junit",
    "junit",
    "org.opentest4j",
    "org.testng",
    "org.assertj",
    "org.hamcrest",
    "org.mockito",
    "io.kotest",
    "kotlin",
];

pub fn marks_test(annotation: &str) -> bool {
    is_among(annotation, TESTS)
}

pub fn is_inert(annotation: &str) -> bool {
    is_among(annotation, INERT)
}

/// Whether the annotation holds rows that a test runs for.
pub fn holds_rows(annotation: &str) -> bool {
    is_among(annotation, "ValueSource CsvSource")
}

/// How far a new file reaches that is in `package`, and has these annotations anywhere in it.
pub fn reach<'a>(package: &str, mut annotations: impl Iterator<Item = &'a str>) -> Reach {
    let is_runners = |start: &&str| {
        package.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let is_global =
        |it: &str| is_among(it, SCANNED) || is_among(it, "BeforeSuite BeforeTest Listeners");
    if PACKAGES.iter().any(is_runners) || annotations.any(is_global) {
        return Reach::OtherFiles;
    }
    Reach::SharedState
}

pub fn is_assertion(call: &Call<'_>) -> bool {
    call.root.starts_with("assert") || is_among(call.root, "Assert Assertions")
}

/// An assertion that runs none of its arguments, or one of the usual accessors.
pub fn only_reads(call: &Call<'_>) -> bool {
    let runs_its_argument = ["Throw", "Fails", "Timeout", "All", "Code", "satisf", "Iterable"];
    (is_assertion(call) && !runs_its_argument.iter().any(|part| call.name.contains(part)))
        || is_among(call.name, "size length isEmpty equals contains startsWith endsWith toString")
        || is_among(call.name, "listOf setOf mapOf asList")
        || (is_among(call.root, "List Set Map") && call.name == "of")
}
