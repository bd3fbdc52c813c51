//! The programs that run beside the checks, such as a database.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use whetstone_core::settings::Service;
use whetstone_core::{Cancel, Code, Context, Error, Result, text};
use whetstone_exec::process::{Child, Run};
use whetstone_exec::sandbox::{Jail, Loopback, Purpose, Reach};

use crate::environment::Environment;

/// How long to wait before asking again whether a service is ready.
const PAUSE: Duration = Duration::from_millis(50);
/// How much of the end of a service's output is kept.
const LOG_BYTES: u64 = 1 << 20;

/// The gate's services and their loopback, for one run of the checks. Dropping this ends them.
#[derive(Debug)]
pub struct Services {
    /// Before the loopback, so that they have ended when another job gets its turn there.
    running: Vec<Running>,
    loopback: Arc<Loopback>,
}

/// A service that cannot be used.
#[derive(Debug)]
pub struct ServiceFailure {
    /// What became of it.
    pub reason: String,
    /// What it printed.
    pub log: Vec<u8>,
    /// The setting to change, if the sandbox seems to be the cause.
    pub hint: Option<String>,
}

#[derive(Debug)]
struct Running {
    id: String,
    /// Before its sandbox, whose folder is removed once nothing writes there.
    child: Child,
    jail: Jail,
    /// It has no name, so the service cannot swap it for a link to something else.
    log: File,
}

impl Services {
    /// Starts each of the gate's services, and waits until it is ready before starting the next.
    pub fn start(
        environment: &Environment<'_>,
        cancel: &Cancel,
    ) -> Result<Result<Self, ServiceFailure>> {
        let mut services = Self { running: Vec::new(), loopback: environment.new_loopback()? };
        for service in &environment.gate().services {
            if !services.loopback.is_private() {
                services.take_turn(cancel)?;
            }
            match Running::start(environment, service, &services.loopback, cancel)? {
                Ok(running) => services.running.push(running),
                Err(failure) => return Ok(Err(failure)),
            }
        }
        Ok(Ok(services))
    }

    /// The loopback on which they listen.
    pub fn loopback(&self) -> &Arc<Loopback> {
        &self.loopback
    }

    /// Whether they have ports of the machine's loopback, so that no other job's can start.
    pub(crate) fn hold_the_machine(&self) -> bool {
        !self.running.is_empty() && !self.loopback.is_private()
    }

    pub(crate) fn take_turn(&self, cancel: &Cancel) -> Result<()> {
        if self.loopback.take_turn(|| !cancel.is_cancelled())? { Ok(()) } else { Err(cancelled()) }
    }

    /// What to say if one of them has ended since it was ready.
    pub(crate) fn casualty(&self) -> Option<String> {
        let ended = self.running.iter().find(|service| service.child.has_ended())?;
        let ServiceFailure { reason, log, .. } = ended.failure("ended while the check was running");
        Some(format!("Also, {reason}:\n{}", text::tail(text::decode(&log).trim(), 500)))
    }
}

impl Running {
    fn start(
        environment: &Environment<'_>,
        service: &Service,
        loopback: &Arc<Loopback>,
        cancel: &Cancel,
    ) -> Result<Result<Self, ServiceFailure>> {
        let reach = Reach::of(Purpose::Service, environment.dir());
        let jail = environment.jail(Reach { loopback: Some(loopback), ..reach })?;
        let deadline = Instant::now() + Duration::from_secs(service.timeout_s.get().into());
        let is_ready = |jail: &Jail| -> Result<bool> {
            let Some(ready) = &service.ready else { return Ok(true) };
            let mut command = environment.shell(ready.as_str());
            command.env("WHETSTONE_DATA", jail.data());
            let left = deadline.saturating_duration_since(Instant::now());
            let exit =
                Run::new(command).jail(jail).timeout(left).cancel(cancel).stream(|_, _| {})?;
            if cancel.is_cancelled() { Err(cancelled()) } else { Ok(exit.success()) }
        };
        let id = service.id.as_str().to_owned();
        // The tests would otherwise run against the user's own database.
        if !loopback.is_watched() && service.ready.is_some() && is_ready(&jail)? {
            let reason = format!(
                "the service {id} seems ready before it has started, so something on this machine \
                 has its port. Stop that, or give the service another port"
            );
            return Ok(Err(ServiceFailure { reason, log: Vec::new(), hint: None }));
        }

        let log = tempfile::tempfile_in(jail.tmp()).cannot("write in", jail.tmp())?;
        let output = log.try_clone().cannot("write in", jail.tmp())?;
        let mut command = environment.shell(&format!("exec 2>&1; {}", service.run.as_str()));
        command.env("WHETSTONE_DATA", jail.data()).stdin(Stdio::null()).stdout(output);
        let child = Child::spawn(command, Some(&jail), None).cannot("run", "sh")?;
        let running = Self { id, child, jail, log };
        loop {
            let is_ready = is_ready(&running.jail)?;
            if running.child.has_ended() {
                let what = "ended before it was ready. Its command must stay in the foreground";
                return Ok(Err(running.failure(what)));
            }
            if is_ready {
                return Ok(Ok(running));
            }
            if Instant::now() >= deadline {
                let what = format!("was not ready after {} s", service.timeout_s);
                return Ok(Err(running.failure(&what)));
            }
            std::thread::sleep(PAUSE);
        }
    }

    fn failure(&self, what: &str) -> ServiceFailure {
        let length = self.log.metadata().map_or(0, |file| file.len());
        let mut log = vec![0; length.min(LOG_BYTES) as usize];
        let _ = self.log.read_exact_at(&mut log, length.saturating_sub(LOG_BYTES));
        let hint = self.jail.hint(&text::decode(&log));
        ServiceFailure { reason: format!("the service {} {what}", self.id), log, hint }
    }
}

fn cancelled() -> Error {
    Error::new(Code::Cancelled, "the job was cancelled.")
}
