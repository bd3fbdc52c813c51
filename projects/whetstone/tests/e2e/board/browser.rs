//! Real Chromium. Any step fails once the page has thrown, broken its policy or left loopback.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{PATIENCE, Repo, checkout, installed};
use crate::tasks::text;

pub struct Browser {
    driver: Child,
    answers: BufReader<ChildStdout>,
}

impl Browser {
    pub fn at(repo: &Repo, url: &str) -> Self {
        let path = std::env::var_os("PATH").unwrap();
        let chromium =
            std::env::split_paths(&path).map(|it| it.join("chromium")).find(|it| it.exists());
        let mut command = repo.command("node");
        command.arg(checkout().join("projects/whetstone/tests/e2e/board/browser.mjs"));
        command.arg(installed("npm/node_modules/playwright-core"));
        command.arg(chromium.expect("chromium is not on PATH: run tools/setup"));
        command.arg(PATIENCE.as_millis().to_string());
        let mut driver = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(driver.stdout.take().unwrap());
        let mut browser = Self { driver, answers };
        browser.open(url);
        browser
    }

    /// Calls a method of Playwright's page, as in `["fill", "#query", "dates"]`.
    #[track_caller]
    pub fn call(&mut self, step: Value) -> Value {
        writeln!(self.driver.stdin.as_mut().unwrap(), "{step}").unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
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

impl Drop for Browser {
    fn drop(&mut self) {
        // Waiting closes the driver's input, at which it closes the browser.
        let _ = self.driver.wait();
    }
}
