//! A command that a test does not wait for at once.

use std::process::{Child, Command, Stdio};

use serde_json::Value;

/// A command that runs beside the test, and is killed with it.
pub struct Running(pub Option<Child>);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(Some(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    pub fn pid(&self) -> u32 {
        self.0.as_ref().unwrap().id()
    }

    pub fn has_ended(&mut self) -> bool {
        self.0.as_mut().unwrap().try_wait().unwrap().is_some()
    }

    /// Its reply, with its `exit` code and its `log`.
    #[track_caller]
    pub fn finish(mut self) -> Value {
        let output = self.0.take().unwrap().wait_with_output().unwrap();
        let mut reply: Value = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("no JSON: {output:?}"));
        reply["exit"] = output.status.code().into();
        reply["log"] = String::from_utf8_lossy(&output.stderr).into();
        eprintln!("{}", String::from_utf8_lossy(&output.stderr));
        reply
    }

    #[track_caller]
    pub fn succeed(self) -> Value {
        let reply = self.finish();
        assert_eq!(reply["exit"], 0, "{reply:#}");
        reply
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
