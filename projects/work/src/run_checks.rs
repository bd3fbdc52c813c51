//! `run_checks`: the gate, run on a worker's workspace at its own request and at no cost to it.
//!
//! A host's sandbox has no services, and Codex's refuses even the loopback. So the host is given an
//! MCP server with this one tool, which only passes each call on to the shift through a socket.

use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::temp::TempDir;
use whetstone_core::{Cancel, Code, Context, Error, Result};
use whetstone_gate::{
    AgentWorkspace, Compared, Comparison, Judge, List, Request, Test, Verdict, Watcher,
};
use whetstone_repo::Commit;
use whetstone_tasks::contract::Criterion;

/// How often a quiet socket is looked at.
const PAUSE: Duration = Duration::from_millis(20);
/// How many failing tests of one check, and how many paths, a reply names.
const NAMED: usize = 10;

/// What `run_checks` answers.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reply {
    /// Whether every check passed.
    pub passed: bool,
    /// The task's own commands, and the project's checks.
    pub checks: Vec<CheckResult>,
    /// Changed files that someone would have to approve.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs_review: Vec<String>,
}

/// How one command went.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    /// Its name.
    pub id: String,
    /// Whether it passed.
    pub verdict: Verdict,
    /// Why not, and the end of its output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The first of the tests that the change breaks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub broken: Vec<Test>,
}

/// Runs the checks until it is told to stop.
pub type Runner<'a> = &'a (dyn Fn(&Cancel) -> Result<Reply> + Sync);

/// Judges what is in `workspace` now by the gate and by `criteria`. No task's history gets the result.
/// With `attempt_at`, a few tests may answer before the rest have run: see [`Request`].
pub fn run(
    judge: &Judge,
    (workspace, base): (AgentWorkspace, Commit),
    criteria: &[Criterion],
    attempt_at: Option<&str>,
    cancel: &Cancel,
) -> Result<Reply> {
    let snapshot =
        workspace.snapshot(judge.repository(), &base, "Try the work", &judge.frozen().gate)?;
    let own: Vec<_> = criteria.iter().filter_map(Criterion::as_check).collect::<Result<_>>()?;
    let named: Vec<_> = criteria.iter().filter_map(Criterion::as_named).collect();
    let request =
        Request { own: &own, named: &named, attempt_at, ..Request::new(&base, &snapshot.commit) };
    Ok(Reply::of(whetstone_gate::compare(judge, &request, Watcher { cancel, progress: &|_| {} })?))
}

/// Asks the shift that listens on `socket`, and waits for its answer.
pub fn ask(socket: &Path) -> Result<Reply> {
    let mut answer = Vec::new();
    let asked = UnixStream::connect(socket).and_then(|mut shift| shift.read_to_end(&mut answer));
    asked.cannot("reach the shift at", socket)?;
    let answer: Result<Reply, (String, String)> =
        serde_json::from_slice(&answer).map_err(Error::internal)?;
    answer.map_err(|(code, message)| Error::new(code.parse().unwrap_or(Code::Internal), message))
}

/// The shift's end of the socket, for one turn of an agent.
pub(crate) struct Desk {
    listener: UnixListener,
    socket: PathBuf,
    _folder: TempDir,
}

impl Desk {
    pub fn open() -> Result<Self> {
        let folder = TempDir::new()?;
        let socket = folder.path().join("checks");
        let listener = UnixListener::bind(&socket).cannot("listen on", &socket)?;
        listener.set_nonblocking(true).cannot("listen on", &socket)?;
        Ok(Self { listener, socket, _folder: folder })
    }

    /// The words of the command that starts the MCP server.
    pub fn server_command(&self) -> Result<Vec<String>> {
        // The file may have been replaced since this process began.
        let running = PathBuf::from(format!("/proc/{}/exe", std::process::id()));
        let program = std::env::current_exe().cannot("find", "Whetstone's own program")?;
        let program = if program.exists() { program } else { running };
        let [program, socket] = [&program, &self.socket].map(|path| path.display().to_string());
        Ok(vec![program, "serve".to_owned(), "--checks".to_owned(), socket])
    }

    /// Answers one call after another, until `closing` is set.
    pub fn serve(&self, runner: Runner<'_>, closing: &Cancel) {
        while !closing.is_cancelled() {
            let Ok((caller, _)) = self.listener.accept() else {
                std::thread::sleep(PAUSE);
                continue;
            };
            let answer = runner(closing).map_err(|error| (error.code.as_str(), error.message));
            // The agent may have stopped waiting.
            let _ = send(caller, &answer);
        }
    }
}

fn send(mut caller: UnixStream, answer: &impl Serialize) -> io::Result<()> {
    caller.set_nonblocking(false)?;
    caller.set_write_timeout(Some(Duration::from_secs(10)))?;
    caller.write_all(&serde_json::to_vec(answer)?)
}

impl Reply {
    fn of(comparison: Comparison) -> Self {
        let Comparison { commands, protected, altered_tests, .. } = comparison;
        let result = |(id, compared): (String, &Compared)| {
            let broken = compared.tests.iter().flat_map(|tests| &tests.lists[List::Broken]);
            CheckResult {
                id,
                verdict: compared.evidence.outcome.verdict,
                output: (!compared.passed()).then(|| compared.evidence.outcome.explanation()),
                broken: broken.take(NAMED).cloned().collect(),
            }
        };
        Self {
            passed: commands.values().all(Compared::passed),
            checks: commands.iter().map(|(id, it)| result((id.to_string(), it))).collect(),
            needs_review: protected.into_iter().chain(altered_tests).take(NAMED).collect(),
        }
    }
}
