//! Real Chromium and real Firefox. Any step fails once the page has thrown, broken its policy or left loopback.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{PATIENCE, Repo, checkout, installed};
use crate::tasks::text;

/// Starting a browser costs more than most tests do, so they share one.
pub static CHROMIUM: LazyLock<Engine> = LazyLock::new(|| {
    Engine::start("chromium", &which::which("chromium").expect("no chromium: run tools/setup"))
});
pub static FIREFOX: LazyLock<Engine> =
    LazyLock::new(|| Engine::start("firefox", &installed("firefox/bin/FirefoxApp/firefox")));

/// It ends with the tests, whose exit closes the driver's input.
pub struct Engine {
    socket: PathBuf,
    _driver: Child,
    _home: Repo,
}

/// A page with cookies and storage of its own.
pub struct Browser(BufReader<UnixStream>);

impl Engine {
    fn start(name: &str, program: &Path) -> Self {
        let home = Repo::without_git();
        let socket = home.outer.join("browser");
        let mut command = home.command("node");
        command.arg(checkout().join("projects/whetstone/tests/e2e/board/browser.mjs"));
        command.arg(installed("browsers/node_modules/playwright-core"));
        command.arg(name).arg(program);
        command.arg(PATIENCE.as_millis().to_string()).args([&socket, &home.outer]);
        let mut driver = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let ready = BufReader::new(driver.stdout.take().unwrap()).lines().next();
        assert_eq!(ready.expect("the browser did not start").unwrap(), "ready");
        Self { socket, _driver: driver, _home: home }
    }
}

impl Browser {
    pub fn at(url: &str) -> Self {
        Self::of(&CHROMIUM, url)
    }

    pub fn of(engine: &Engine, url: &str) -> Self {
        let mut browser = Self(BufReader::new(UnixStream::connect(&engine.socket).unwrap()));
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

    /// Goes to another tab with the same storage. The first is 0.
    pub fn tab(&mut self, index: usize) {
        self.call(json!(["tab", index]));
    }

    #[track_caller]
    pub fn reload(&mut self) {
        self.call(json!(["reload"]));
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

    /// The text of all that is there to be pressed, and is too small for a thumb.
    #[track_caller]
    pub fn too_small(&mut self) -> Value {
        self.eval(
            "[...document.querySelectorAll('button, summary, .verdicts label, :is(.buttons, .tabs, .top nav) a')]
                .filter((it) => it.checkVisibility() && it.getBoundingClientRect().height < 44)
                .map((it) => it.textContent)",
        )
    }

    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        self.call(json!(["evaluate", expression]))
    }
}
