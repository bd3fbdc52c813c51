//! The board, in real Chromium and, for its review form, in real Firefox.

/// Runs each test, which takes an `Engine`, in both browsers.
macro_rules! in_each_browser {
    ($($test:ident),+ $(,)?) => {
        mod chromium { $(#[test] fn $test() { super::$test(&crate::board::browser::CHROMIUM) })+ }
        mod firefox { $(#[test] fn $test() { super::$test(&crate::board::browser::FIREFOX) })+ }
    };
}

mod access;
mod actions;
pub mod browser;
mod drafts;
mod features;
mod landed;
mod landing;
mod morning;
mod reading;
mod report;
mod review;
mod shifts;
mod tasks;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::support::{Client, Repo};
use crate::tasks::{ANSWER, Agent, Project};

/// `whetstone board`, until this is dropped.
pub struct Board {
    process: Child,
    /// What it printed.
    url: String,
}

impl Board {
    pub fn start(repo: &Repo) -> Self {
        Self::of(&mut repo.whetstone(["board"]))
    }

    fn of(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, url }
    }

    pub fn page(&self, page: &str) -> String {
        format!("{}{page}", self.url.strip_suffix("tasks").unwrap())
    }

    /// The HTML of `page`, for a test that needs no browser.
    #[track_caller]
    fn html(&self, page: &str) -> String {
        let (status, response) = request(&self.page(page), &[], None);
        assert_eq!(status, 200, "{response}");
        response
    }

    /// The HTML of the page that the first link with the text `words` in `html` leads to.
    #[track_caller]
    fn follow(&self, html: &str, words: &str) -> String {
        let (before, _) = html.split_once(&format!("\">{words}</a>")).expect(words);
        self.html(&before.rsplit_once("href=\"").unwrap().1.replace("&amp;", "&"))
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A task whose command, `c1`, has passed, and whose `c2` and `c3` wait for a reviewer.
struct Submitted {
    task: String,
    execution: String,
    agent: Client,
}

impl Submitted {
    fn to(project: &Project) -> Self {
        let criteria = json!([
            {"text": "It is 42", "run": ANSWER},
            {"text": "It is explained"},
            {"text": "Nothing else changed"},
        ]);
        let task = project.add(json!({"title": "Find the answer", "criteria": criteria}));
        let mut agent = project.agent("worker");
        let execution = agent.claim(&task);
        project.solve();
        assert_eq!(agent.submit(&execution)["state"], "review");
        Self { task, execution, agent }
    }
}

/// Sends a request with exactly these `headers`, and a `Host` if they have none. With a `form` it
/// is a POST. Gives the status and the whole response.
pub fn request(url: &str, headers: &[&str], form: Option<&str>) -> (u16, String) {
    let (address, path) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let mut lines: Vec<_> = headers.iter().map(|header| format!("{header}\r\n")).collect();
    if !headers.iter().any(|header| header.starts_with("Host:")) {
        lines.push(format!("Host: {address}\r\n"));
    }
    let (method, body) = form.map_or(("GET", ""), |form| ("POST", form));
    let request = format!(
        "{method} /{path} HTTP/1.1\r\n{}Content-Type: application/x-www-form-urlencoded\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{body}",
        lines.concat(),
        body.len()
    );
    let mut connection = TcpStream::connect(address).unwrap();
    connection.write_all(request.as_bytes()).unwrap();
    let mut response = String::new();
    connection.read_to_string(&mut response).unwrap();
    (response[9..12].parse().unwrap(), response)
}

/// Where the review form of a task's page posts to.
pub fn review_action(page: &str) -> String {
    action(page, "review")
}

/// Where the first form of this kind on a page posts to.
#[track_caller]
fn action(page: &str, kind: &str) -> String {
    let (_, rest) = page.split_once(&format!(r#"method="post" action="{kind}"#)).expect(kind);
    format!("{kind}{}", rest.split_once('"').unwrap().0.replace("&amp;", "&"))
}

/// That form, with both criteria passed.
pub const APPROVAL: &str = "verdict.c2=pass&evidence.c2=Seen&verdict.c3=pass&evidence.c3=Seen";
