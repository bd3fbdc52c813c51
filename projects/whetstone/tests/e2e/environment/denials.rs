//! A test that fails because of the sandbox is never an old failure, and the verdict says what to add.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use super::{Machine, assert_says, gate_running, on_each_machine, project_with, unit};

on_each_machine!(each_denial_is_named_with_the_line_that_lifts_it);

const PYTEST: &str = "pytest -q -p no:cacheprovider --junitxml=$WHETSTONE_REPORTS/unit.xml";

fn each_denial_is_named_with_the_line_that_lifts_it(machine: Machine) {
    let mut project = project_with(&["python/bin"]);
    project.env.push(("DJANGO_SECRET_KEY", "secret".to_owned()));
    project.sh("mkdir ~/out ~/data && echo 1 > ~/data/rows && echo 1 > ~/.apprc");
    let home = project.outer.join("home");
    let database = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = database.local_addr().unwrap().port();
    let _daemon = UnixListener::bind(home.join("daemon.sock")).unwrap();
    let home = home.display();
    let cases = [
        (format!("open('{home}/out/result.txt', 'w')"), r#"writable = ["~/out"]"#.to_owned()),
        // As Rust's errors do, this one leaves the path out.
        (
            format!(
                "try: open('{home}/data/rows')\n    except OSError as it: assert not it.strerror"
            ),
            r#"readable = ["~/data/rows"]"#.to_owned(),
        ),
        (
            "os.environ['DJANGO_SECRET_KEY']".to_owned(),
            r#"pass_env = ["DJANGO_SECRET_KEY"]"#.to_owned(),
        ),
        (format!("socket.create_connection(('127.0.0.1', {port}))"), format!("ports = [{port}]")),
        (
            format!("socket.socket(socket.AF_UNIX).connect('{home}/daemon.sock')"),
            r#"sockets = ["~/daemon.sock"]"#.to_owned(),
        ),
    ];
    let tests = cases
        .iter()
        .enumerate()
        .map(|(number, (body, _))| format!("def test_{number}():\n    {body}\n"));
    let tests = format!("import os, socket\ndef test_fine(): pass\n{}", tests.collect::<String>());
    project.write("test_it.py", tests);
    let mut settings = gate_running(PYTEST) + "report = 'junit'\n[sandbox]\n";

    // A hint names three denials at most, and the person adds just the lines that it gives.
    for _ in 0..2 {
        project.configure(&settings);
        let reply = machine.check(&project);
        assert_says(&reply, &["the sandbox keeps these tests from passing"]);
        assert_eq!(reply["verdict"], "unjudged", "{reply:#}");
        assert_eq!(unit(&reply)["tests"]["totals"]["pre_existing"], 0);
        let hint = unit(&reply)["hint"].as_str().unwrap();
        let named = cases.iter().filter(|(_, line)| hint.contains(&format!("`{line}`")));
        settings.extend(named.map(|(_, line)| format!("{line}\n")));
    }
    project.configure(&settings);
    let reply = machine.check(&project);
    assert!(reply["verdict"] == "pass" && unit(&reply)["tests"]["passed"] == 6, "{reply:#}");
}

#[test]
fn a_change_that_breaks_a_denied_test_in_another_way_does_not_pass() {
    let project = project_with(&["python/bin"]);
    let out = project.outer.join("home/out.txt");
    project.write("app.py", format!("def save():\n    open({out:?}, 'w')\n"));
    project.write("test_it.py", "import app\ndef test_fine(): pass\ndef test_save(): app.save()\n");
    project.configure(&(gate_running(PYTEST) + "report = 'junit'\n"));
    project.write("app.py", "def save():\n    raise ValueError\n");
    let reply = Machine::WithNamespaces.check(&project);
    assert_says(&reply, &["test_save", "~/out.txt"]);
    assert_ne!(reply["verdict"], "pass");
}

#[test]
fn a_command_that_wanted_the_network_or_a_file_of_the_home_is_told_what_to_add() {
    let project = project_with(&["python/bin"]);
    project.sh("echo 1 > ~/.apprc && echo '//registry.example/:_authToken=t' > ~/.npmrc");
    // Connecting a datagram socket sends nothing, and this address is reserved for examples.
    let outward = "python -c \"import socket; socket.socket(type=2).connect(('192.0.2.1', 9))\"";
    let needs_login = "[gate]\nsetup = 'test -f ~/.npmrc || { echo npm error E401; exit 1; }'\n";
    let cases = [
        (gate_running(outward), "`network = true`"),
        (gate_running("cat ~/.apprc"), r#"`readable = ["~/.apprc"]`"#),
        (needs_login.to_owned() + &gate_running("true"), r#"`readable = ["~/.npmrc"]`"#),
    ];
    for (settings, line) in cases {
        project.configure(&settings);
        assert_says(&Machine::WithNamespaces.check(&project), &[line]);
    }
}
