//! Services beside the checks: a real PostgreSQL on its usual port, and services that go wrong.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::{Machine, assert_says, gate_running, on_each_machine, output_of, project_with, unit};
use crate::tasks::Project;

on_each_machine!(
    jobs_side_by_side_each_have_their_own_database,
    jobs_whose_tests_listen_on_one_port_all_pass,
    the_users_own_server_is_never_taken_for_a_service,
);

const QUERY: &str = "psql -XAt -v ON_ERROR_STOP=1 $DATABASE_URL -c";

fn free_port() -> u16 {
    // Below the ports that the system hands out, so that nothing takes it meanwhile.
    (fastrand::u16(10_000..19_000)..20_000)
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

/// Runs a shift with four jobs, each of which writes what `agent` prints to a file. All must land.
fn land_four(machine: Machine, project: &Project, agent: &str) {
    for name in ["a", "b", "c", "d"] {
        project.add(json!({"title": name, "criteria": [{"text": "There", "run": format!("test -f {name}")}]}));
    }
    let mut shift = crate::work::shift(project);
    let agent = format!("name=$(sed -n 's/^# //p'); {agent} > $name");
    shift
        .args(["--jobs", "4", "--attempts", "1", "--agent-command", &agent])
        .env("WHETSTONE_JOBS", "4");
    let output = machine.host(&mut shift).output().unwrap();
    let reply: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert_eq!(reply["landed"].as_array().map(Vec::len), Some(4), "{output:?}");
}

fn jobs_side_by_side_each_have_their_own_database(machine: Machine) {
    let project = project_with(&["postgres/bin"]);
    // Without namespaces the port is the machine's, which may have a PostgreSQL of its own.
    let port = if machine == Machine::WithNamespaces { 5432 } else { free_port() };
    project.configure(&format!(
        r#"[gate]
env = {{ DATABASE_URL = "postgres://app@127.0.0.1:{port}/postgres" }}
[[gate.service]]
id = "db"
run = "initdb -U app --no-sync $WHETSTONE_DATA && exec postgres -D $WHETSTONE_DATA -k '' -p {port} -F"
ready = "pg_isready -h 127.0.0.1 -p {port}"
[[gate.check]]
id = "migrate"
run = "{QUERY} 'create table visits ()'"
[[gate.check]]
id = "unit"
run = "{QUERY} 'select count(*) from visits'"
"#
    ));
    // A second job that shared a database would find the table there already.
    land_four(machine, &project, &format!("{QUERY} 'create table visits ()'"));
    for name in ["a", "b", "c", "d"] {
        assert_eq!(project.git(["show", &format!("whetstone/landed:{name}")]), "CREATE TABLE");
    }
}

fn jobs_whose_tests_listen_on_one_port_all_pass(machine: Machine) {
    let project = project_with(&["python/bin"]);
    let port = free_port();
    let listen = format!(
        "import socket, time; s = socket.create_server(('127.0.0.1', {port})); time.sleep(0.3)"
    );
    project.configure(&gate_running(&format!("python -c \"{listen}\"")));
    land_four(machine, &project, "echo done");
}

fn the_users_own_server_is_never_taken_for_a_service(machine: Machine) {
    let project = project_with(&["python/bin"]);
    let users = TcpListener::bind("127.0.0.1:0").unwrap();
    users.set_nonblocking(true).unwrap();
    let port = users.local_addr().unwrap().port();
    let connect = format!("bash -c ': < /dev/tcp/127.0.0.1/{port}'");
    project.configure(&format!(
        "[[gate.service]]\nid = 'web'\nready = \"{connect}\"\n\
         run = 'sleep 0.3; exec python -m http.server -b 127.0.0.1 {port}'\n{}network = true\n",
        gate_running(&format!("{connect} && echo connected"))
    ));
    let reply = machine.check(&project);
    match machine {
        Machine::WithNamespaces => assert_eq!(output_of(&reply), "connected"),
        Machine::WithoutNamespaces => {
            assert_says(&reply, &["the service web ended before it was ready"])
        }
    }
    assert!(users.accept().is_err());
}

#[test]
fn a_service_that_never_gets_ready_is_blamed_on_the_change_only_if_the_base_is_sound() {
    let project = Project::new();
    let service = "[[gate.service]]\nid = 'db'\nrun = 'sh serve.sh'\ntimeout_s = 1\n\
                   ready = 'test -f $WHETSTONE_DATA/up'\n";
    project.write("serve.sh", "echo no licence; sleep 600");
    project.configure(&(service.to_owned() + &gate_running("true")));
    let reply = Machine::WithNamespaces.check(&project);
    assert_says(&reply, &["the service db was not ready after 1 s"]);
    assert_eq!((output_of(&reply).as_str(), &reply["verdict"]), ("no licence", &json!("unjudged")));

    project.write("serve.sh", "touch $WHETSTONE_DATA/up; sleep 600");
    project.commit("Mend the service");
    project.write("serve.sh", "exit 1");
    let reply = Machine::WithNamespaces.check(&project);
    assert_eq!((&reply["verdict"], &unit(&reply)["failure"]), (&json!("fail"), &json!("service")));
}
