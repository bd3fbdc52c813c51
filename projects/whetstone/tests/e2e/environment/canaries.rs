//! Things of the user's that are planted in a scratch home, and must stay out of reach.

use std::fs;
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::process::Child;

use serde_json::{Value, json};

use super::{Machine, gate_running, on_each_machine, output_of, project_with, refuse, unit};
use crate::support::{failure, stdout};
use crate::tasks::Project;

on_each_machine!(
    a_check_reaches_none_and_its_setup_only_the_port,
    a_check_can_use_its_own_sockets_and_processes,
);

const TRY_ALL: &str = "python canaries.py";

/// A project with canaries around it, which last as long as this does.
struct Planted {
    project: Project,
    port: u16,
    process: Child,
    _sockets: (TcpListener, UnixListener, UnixListener, UnixDatagram),
}

impl Planted {
    fn new() -> Self {
        let mut project = project_with(&["python/bin"]);
        project.env.push(("GH_PAT", "ghp_canary".to_owned()));
        let home = project.outer.join("home");
        project.sh("cd ~ && mkdir -p .ssh .cache/pip && echo key > .ssh/id_ed25519");
        fs::write(home.join(".npmrc"), "//registry.example/:_authToken=canary\n").unwrap();
        let name = SocketAddr::from_abstract_name(home.to_str().unwrap()).unwrap();
        let sockets = (
            TcpListener::bind("127.0.0.1:0").unwrap(),
            UnixListener::bind(home.join("agent.sock")).unwrap(),
            UnixListener::bind_addr(&name).unwrap(),
            UnixDatagram::bind(home.join("log.sock")).unwrap(),
        );
        let process = project.command("sleep").arg("600").spawn().unwrap();
        let port = sockets.0.local_addr().unwrap().port();
        let planted =
            json!({"home": home, "checkout": project.root, "process": process.id(), "port": port});
        project.write("planted.json", planted.to_string());
        project.write("canaries.py", include_str!("canaries.py"));
        project.configure("");
        Self { project, port, process, _sockets: sockets }
    }
}

impl Drop for Planted {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[track_caller]
fn reached(printed: &str) -> Value {
    serde_json::from_str::<Value>(printed).unwrap_or_else(|_| panic!("{printed}"))["reached"].take()
}

#[test]
fn without_a_sandbox_all_are_reached() {
    let planted = Planted::new();
    let found: Value = serde_json::from_str(&planted.project.sh(TRY_ALL)).unwrap();
    assert_eq!(found["tried"], found["reached"].as_array().unwrap().len(), "{found}");
}

fn a_check_reaches_none_and_its_setup_only_the_port(machine: Machine) {
    let Planted { project, port, .. } = &Planted::new();
    project.configure(&gate_running(TRY_ALL));
    assert_eq!(reached(&output_of(&machine.check(project))), json!([]));

    let setup = format!("[gate]\nsetup = '{TRY_ALL} > found'\n{}", gate_running("cat found"));
    project.configure(&setup);
    assert_eq!(reached(&output_of(&machine.check(project))), json!(["port"]));

    let opened = format!(
        "[sandbox]\nreadable = ['~/.ssh', '~/.npmrc']\nwritable = ['~/.cache']\nports = [{port}]\n\
         sockets = ['~/agent.sock']\npass_env = ['GH_PAT']\n"
    );
    project.configure(&(gate_running(TRY_ALL) + &opened));
    let expected = ["key", "key by ~", "token in settings", "variable", "port", "socket", "cache"];
    assert_eq!(reached(&output_of(&machine.check(project))), json!(expected));
}

#[test]
fn a_plugin_reaches_only_the_port_and_can_still_commit() {
    let Planted { project, .. } = &Planted::new();
    let source = "export function apply(ctx) { ctx.tool({name: 'sh', description: 'Runs a script.', \
                  inputSchema: {type: 'object'}}, (args) => ctx.exec('sh', ['-c', args.script])) }";
    let mut client = project.serve();
    client.ok("cordis_define", json!({"name": "shell", "source": source}));
    let mut run = |script: &str| {
        let call = json!({"package": "shell", "tool": "sh", "arguments": {"script": script}});
        client.ok("cordis_invoke", call)["result"].take()
    };
    assert_eq!(reached(run(TRY_ALL)["stdout"].as_str().unwrap()), json!(["port"]));
    let committed = run("echo new > new.txt && git add new.txt && git commit -qm New");
    assert_eq!(project.git(["log", "-1", "--format=%s"]), "New", "{committed}");
}

#[test]
fn an_agents_command_reaches_only_the_port_and_its_own_variables() {
    let Planted { project, .. } = &Planted::new();
    project.add_check("test -f found.json");
    let mut shift = crate::work::shift(project);
    stdout(shift.args(["--agent-command", &format!("{TRY_ALL} > found.json")]));
    let found = project.git(["show", "whetstone/landed:found.json"]);
    assert_eq!(reached(&found), json!(["variable", "port"]));
}

fn a_check_can_use_its_own_sockets_and_processes(machine: Machine) {
    let project = project_with(&["python/bin"]);
    let script = r#"
import errno, os, socket, subprocess
own = [(socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, "own.sock"), (socket.AF_UNIX, f"\0{os.getpid()}")]
for family, address in own:
    server, client = socket.socket(family), socket.socket(family)
    server.bind(address)
    server.listen()
    client.connect(server.getsockname())
os.chmod("answer.txt", 0o600)
os.utime("answer.txt")
child = subprocess.Popen(["sleep", "600"])
child.terminate()
# Connecting a datagram socket sends nothing, and this address is reserved for examples.
outward = socket.socket(type=socket.SOCK_DGRAM).connect_ex(("192.0.2.1", 9))
print(child.wait(), errno.errorcode[outward], os.environ["CI"])
"#;
    project.write("own.py", script);
    project.configure(&gate_running("python own.py"));
    assert_eq!(output_of(&machine.check(&project)), "-15 ENETUNREACH 1");
}

#[test]
fn where_the_system_cannot_confine_nothing_runs_until_a_person_says_so() {
    let project = Project::new();
    let check = || {
        let mut command = project.whetstone(["check", "--json", "--base", "HEAD"]);
        refuse(&mut command, libc::SYS_landlock_create_ruleset, libc::ENOSYS);
        serde_json::from_slice::<Value>(&command.output().unwrap().stdout).unwrap()
    };
    let freeze_as_agent = || {
        let output =
            project.whetstone(["freeze", "--yes", "--json"]).env("CLAUDECODE", "1").output();
        serde_json::from_slice::<Value>(&output.unwrap().stdout).unwrap()
    };
    let unconfined = gate_running("true") + "[sandbox]\nconfine = false\n";
    project.write(".whetstone/config.toml", &unconfined);
    assert!(failure(&freeze_as_agent(), "forbidden").contains("confine = false"));
    project.write(".whetstone/config.toml", gate_running("true"));
    assert_eq!(freeze_as_agent()["ok"], true);
    project.commit("Configure");
    let message = failure(&check(), "unconfined");
    assert!(message.contains("Linux 6.2") && message.contains("confine = false"), "{message}");

    project.write(".whetstone/config.toml", gate_running("exit 0"));
    assert!(failure(&freeze_as_agent(), "forbidden").contains("only a person"));
    project.configure(&unconfined);
    let reply = check();
    assert_eq!((&reply["verdict"], &unit(&reply)["confined"]), (&json!("pass"), &json!(false)));
}
