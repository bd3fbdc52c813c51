//! Children, their trees and their confinement, against the real kernel.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use whetstone_core::settings::{Network, Sandbox};
use whetstone_core::{Cancel, Code, Workspace};
use whetstone_exec::process::{Exit, Run};
use whetstone_exec::sandbox::{Jail, Purpose, Reach};

fn shell(script: &str, dir: &Path) -> Run<'static> {
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(dir);
    Run::new(command)
}

fn is_gone(pid: &[u8]) -> bool {
    let pid: u32 = str::from_utf8(pid).unwrap().trim().parse().unwrap();
    !Path::new(&format!("/proc/{pid}")).exists()
}

fn workspace() -> (tempfile::TempDir, Workspace) {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("work")).unwrap();
    let workspace = Workspace::at(&dir.path().join("work")).unwrap();
    let workspace = workspace.with_state_home(&dir.path().join("state"));
    (dir, workspace)
}

#[test]
fn output_input_and_status_pass_through() {
    let input = vec![b'x'; 1 << 20];
    let output =
        shell("cat; echo oops >&2; exit 3", Path::new("/")).input(&input).capture().unwrap();
    assert_eq!((output.exit, &output.stderr[..]), (Exit::Code(3), &b"oops\n"[..]));
    assert!(output.stdout == input);
    assert_eq!(shell("kill -SEGV $$", Path::new("/")).capture().unwrap().exit, Exit::Signal(11));
}

#[test]
fn a_missing_program_is_named() {
    let error = Run::new(Command::new("no-such-program")).capture().unwrap_err();
    assert!(error.message.starts_with("cannot run no-such-program: No such file"), "{error}");
}

#[test]
fn a_daemon_in_its_own_session_ends_with_the_program() {
    let script = "(setsid sh -c 'echo $$; exec sleep 600' &) | head -n 1";
    let output = shell(script, Path::new("/")).capture().unwrap();
    assert_eq!(output.exit, Exit::Code(0));
    assert!(is_gone(&output.stdout));
}

#[test]
fn a_timeout_is_no_success_even_if_the_program_exits_cleanly_on_sigterm() {
    let run = shell("trap 'exit 0' TERM; sleep 600 & wait", Path::new("/"));
    assert_eq!(run.timeout(Duration::from_millis(200)).capture().unwrap().exit, Exit::TimedOut);
}

#[test]
fn cancelling_ends_a_program_that_ignores_sigterm() {
    let (cancel, mut pid) = (Cancel::new(), Vec::new());
    let run = shell("trap '' TERM; echo $$; sleep 600", Path::new("/")).cancel(&cancel);
    let exit = run.stream(|_, bytes| {
        pid.extend_from_slice(bytes);
        cancel.cancel();
    });
    assert_eq!(exit.unwrap(), Exit::Cancelled);
    assert!(is_gone(&pid));
}

#[test]
fn a_confined_child_writes_only_where_it_is_allowed() {
    let (dir, workspace) = workspace();
    let state = workspace.state().unwrap();
    let granted = dir.path().join("granted");
    let settings = Sandbox { writable: vec![granted.clone()], ..Sandbox::default() };
    let jail =
        Jail::new(&workspace, &settings, Reach::of(Purpose::Check, workspace.root())).unwrap();
    let writes = |dir: &Path| {
        let script = format!("echo x > '{}/file'", dir.display());
        shell(&script, workspace.root()).jail(&jail).capture().unwrap().exit.success()
    };
    let places = [workspace.root(), jail.tmp(), &granted, dir.path(), state.dir()];
    assert_eq!(places.map(writes), [true, true, true, false, false]);
}

#[test]
fn a_grant_that_contains_the_state_is_refused_unless_confinement_is_off() {
    let (dir, workspace) = workspace();
    let settings = Sandbox { writable: vec![dir.path().to_owned()], ..Sandbox::default() };
    let reach = Reach::of(Purpose::Check, workspace.root());
    let error = Jail::new(&workspace, &settings, reach).unwrap_err();
    assert!(error.code == Code::Unconfined && error.message.contains("confine = false"), "{error}");
    let settings = Sandbox { confine: false, ..settings };
    assert!(!Jail::new(&workspace, &settings, reach).unwrap().confined());
}

#[test]
fn sealed_data_is_read_only_by_a_child_that_is_granted_it() {
    let (_dir, workspace) = workspace();
    let sealed = workspace.state().unwrap().sealed_dir();
    fs::create_dir(&sealed).unwrap();
    fs::write(sealed.join("data"), "secret").unwrap();
    let read = |granted| {
        let reach = Reach { sealed: granted, ..Reach::of(Purpose::Check, workspace.root()) };
        let jail = Jail::new(&workspace, &Sandbox::default(), reach).unwrap();
        let script = format!("echo own > own; cat own '{}/data'", sealed.display());
        shell(&script, workspace.root()).jail(&jail).capture().unwrap().stdout
    };
    assert_eq!(read(false), b"own\n");
    assert_eq!(read(true), b"own\nsecret");
}

#[test]
fn a_check_reaches_a_local_port_only_if_the_settings_open_it() {
    let (_dir, workspace) = workspace();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let script =
        format!("bash -c ': < /dev/tcp/127.0.0.1/{}'", listener.local_addr().unwrap().port());
    let port = listener.local_addr().unwrap().port().try_into().unwrap();
    let connects = |(network, ports)| {
        let settings = Sandbox { network, ports, ..Sandbox::default() };
        let jail =
            Jail::new(&workspace, &settings, Reach::of(Purpose::Check, workspace.root())).unwrap();
        shell(&script, workspace.root()).jail(&jail).capture().unwrap().exit.success()
    };
    let cases = [(Network::Open, vec![]), (Network::Setup, vec![]), (Network::Setup, vec![port])];
    assert_eq!(cases.map(connects), [true, false, true]);
}

#[test]
fn usage_counts_what_descendants_used() {
    let usage = |script: &str| {
        let mut command = std::process::Command::new("sh");
        command.args(["-c", script]);
        let (exit, usage) = Run::new(command).measure(|_, _| {}).unwrap();
        assert!(exit.success());
        usage
    };
    let (idle, busy) =
        (usage("sleep 0.2"), usage("dd if=/dev/zero of=/dev/null bs=128M count=4; true"));
    assert!(idle.wall.as_millis() >= 200 && idle.cpu < busy.cpu, "{idle:?} {busy:?}");
    assert!(idle.peak_bytes < 128 << 20 && busy.peak_bytes >= 128 << 20, "{idle:?} {busy:?}");
}
