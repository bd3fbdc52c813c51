//! Real Chromium. Any step fails once the page has thrown, broken its policy or left loopback.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{PATIENCE, Repo, checkout, installed};
use crate::tasks::text;

/// Starting Chromium costs more than most tests do, so they share one.
static CHROMIUM: LazyLock<Chromium> = LazyLock::new(Chromium::start);

/// It ends with the tests, whose exit closes the driver's input.
struct Chromium {
    socket: PathBuf,
    _driver: Child,
    _home: Repo,
}

/// A page with cookies and storage of its own.
pub struct Browser(BufReader<UnixStream>);

impl Chromium {
    fn start() -> Self {
        let home = Repo::without_git();
        let socket = home.outer.join("browser");
        let mut command = home.command("node");
        command.arg(checkout().join("projects/whetstone/tests/e2e/board/browser.mjs"));
        command.arg(installed("npm/node_modules/playwright-core"));
        command.arg(which::which("chromium").expect("chromium is not on PATH: run tools/setup"));
        command.arg(PATIENCE.as_millis().to_string()).args([&socket, &home.outer]);
        let mut driver = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let ready = BufReader::new(driver.stdout.take().unwrap()).lines().next();
        assert_eq!(ready.expect("the browser did not start").unwrap(), "ready");
        Self { socket, _driver: driver, _home: home }
    }
}

impl Browser {
    pub fn at(url: &str) -> Self {
        let mut browser = Self(BufReader::new(UnixStream::connect(&CHROMIUM.socket).unwrap()));
        browser.open(url);
        browser
    }

    /// Calls a method of Playwright's page, as in `["fill", "#query", "dates"]`.
    #[track_caller]
    pub fn call(&mut self, step: Value) -> Value {
        writeln!(self.0.get_mut(), "{step}").unwrap();
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        let answer: Value = serde_json::from_str(&line).expect("the browser has gone");
        assert_eq!(answer["faults"], json!([]), "at {step}");
        answer["value"].clone()
    }

    #[track_caller]
    pub fn open(&mut self, url: &str) {
        self.call(json!(["goto", url]));
    }

    /// Clicks, and waits for any page that this leads to.
    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        self.call(json!(["click", selector]));
        self.call(json!(["waitForLoadState"]));
    }

    #[track_caller]
    pub fn fill(&mut self, selector: &str, text: &str) {
        self.call(json!(["fill", selector, text]));
    }

    /// Presses keys, which are named with spaces between them.
    #[track_caller]
    pub fn press(&mut self, keys: &str) {
        self.call(["keys"].into_iter().chain(keys.split(' ')).collect());
    }

    /// Waits until something that matches `selector` shows `text`.
    #[track_caller]
    pub fn sees(&mut self, selector: &str, text: &str) {
        self.call(json!(["waitForSelector", format!("{selector}:has-text({})", json!(text))]));
        self.call(json!(["waitForLoadState"]));
    }

    /// The text of all that matches now.
    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        self.call(json!(["texts", selector])).as_array().unwrap().iter().map(text).collect()
    }

    pub fn use_a_phone(&mut self) {
        self.call(json!(["setViewportSize", {"width": 360, "height": 740}]));
    }

    /// The text of all that matches and is not wholly within the window's width.
    #[track_caller]
    pub fn cut_off(&mut self, selector: &str) -> Vec<String> {
        assert_ne!(self.texts(selector), [""; 0], "nothing matches {selector}");
        let found = self.eval(&format!(
            "[...document.querySelectorAll({})].filter((it) => {{
                const box = it.getBoundingClientRect()
                return box.width == 0 || box.left < 0 || box.right > innerWidth
            }}).map((it) => it.textContent)",
            json!(selector)
        ));
        found.as_array().unwrap().iter().map(text).collect()
    }

    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        self.call(json!(["evaluate", expression]))
    }
}
