//! A hang, a crash, a flood or a leak costs at most the calls in flight.

use serde_json::{Value, json};
use whetstone_exec::process::resident_bytes;

use super::{LIST, PluginCalls, file, on_each_node, returning, write_list};
use crate::support::client::Pending;
use crate::support::{Client, Repo, failure, is_running, signal, wait_until};

/// A server with the plugin `eval`, which runs the code that it is given.
fn evaluator(settings: &str) -> (Repo, Client) {
    let repo = Repo::new();
    repo.write(".whetstone/config.toml", format!("[plugins]\n{settings}"));
    let mut client = repo.serve();
    client.define("eval", &format!("import fs from 'node:fs'\n{}", returning("eval(args.code)")));
    (repo, client)
}

fn start(client: &mut Client, code: &str, timeout_ms: u64) -> Pending {
    let call = json!({"package": "eval", "tool": "get", "arguments": {"code": code}, "timeout_ms": timeout_ms});
    client.send("cordis_invoke", call)
}

fn eval(client: &mut Client, code: &str, timeout_ms: u64) -> Value {
    let pending = start(client, code, timeout_ms);
    client.receive(pending).unwrap()
}

/// Code that marks `begun`, and then waits for the file `go`.
const WAIT: &str = "fs.writeFileSync('begun', ''); new Promise((done) => setInterval(() => fs.existsSync('go') && done('went'), 5))";

/// Code that never yields, like `for (;;);`, but leaves the processor to the other tests.
const BLOCK: &str = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)";

#[test]
fn a_call_that_never_settles_times_out_and_keeps_the_host() {
    let (repo, mut client) = evaluator("");
    let host = client.host_pid();
    let code = "new Promise(() => call.signal.onabort = () => fs.writeFileSync('aborted', ''))";
    assert!(failure(&eval(&mut client, code, 50), "timeout").contains("50 ms"));
    assert!(repo.path("aborted").exists());
    assert_eq!(client.host_pid(), host);
}

#[test]
fn an_endless_loop_times_out_and_the_call_behind_it_runs_in_a_new_host() {
    let (_repo, mut client) = evaluator("");
    let host = client.host_pid();
    let spinning = start(&mut client, "for (;;);", 100);
    assert_eq!(eval(&mut client, "1 + 1", 30_000)["result"], 2);
    failure(&client.receive(spinning).unwrap(), "timeout");
    assert!(!is_running(host));
}

#[test]
fn a_call_that_kills_the_host_is_never_run_again_and_its_log_survives() {
    let (repo, mut client) = evaluator("");
    let code = "fs.appendFileSync('runs', 'x'); console.log('last words'); process.exit(3)";
    assert!(failure(&eval(&mut client, code, 30_000), "host_crashed").contains("exit status: 3"));
    assert_eq!(client.ok("cordis_inspect", json!({"name": "eval"}))["log"], json!(["last words"]));
    assert_eq!(repo.read("runs"), "x");
}

#[test]
fn a_host_that_is_killed_between_calls_costs_nothing() {
    let (_repo, mut client) = evaluator("");
    for _ in 0..2 {
        signal(client.host_pid(), libc::SIGKILL);
        assert_eq!(eval(&mut client, "1", 30_000)["result"], 1);
    }
}

#[test]
fn stray_errors_go_to_the_log() {
    let (_repo, mut client) = evaluator("");
    let host = client.host_pid();
    let code = "Promise.reject(new Error('rejected')); setTimeout(() => { throw new Error('thrown') }); new Promise((done) => setTimeout(done, 20))";
    assert_eq!(eval(&mut client, code, 30_000)["ok"], true);
    let log = client.ok("cordis_inspect", json!({"name": "eval"}))["log"].to_string();
    assert!(
        log.contains("unhandledRejection: Error: rejected")
            && log.contains("uncaughtException: Error: thrown"),
        "{log}"
    );
    assert_eq!(client.host_pid(), host);
}

#[test]
fn a_flood_of_output_reaches_neither_the_protocol_nor_the_reply() {
    let (_repo, mut client) = evaluator("");
    let code = r#"for (let i = 0; i < 50000; i++) console.log(i, 'x'.repeat(1000));
                  ctx.exec('true').then(() => process.getBuiltinModule('child_process').execSync('head -c 50000000 /dev/zero', { stdio: 'inherit' })).then(() => 'done')"#;
    assert_eq!(eval(&mut client, code, 100_000)["result"], "done");
    let inspected = client.ok("cordis_inspect", json!({"name": "eval"}));
    assert!(
        inspected["log"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()
            .as_str()
            .unwrap()
            .starts_with("49999 x")
    );
    assert!(inspected.to_string().len() < 24_000);
}

#[test]
fn a_leaking_host_is_replaced_and_a_runaway_one_is_killed() {
    let (_repo, mut client) = evaluator("memory_mb = 200");
    let host = client.host_pid();
    assert_eq!(eval(&mut client, "globalThis.kept = Buffer.alloc(2e8, 1), 1", 30_000)["result"], 1);
    wait_until("the host to be replaced", || !is_running(host));
    let runaway =
        eval(&mut client, &format!("globalThis.kept = Buffer.alloc(5e8, 1); {BLOCK}"), 100_000);
    assert!(failure(&runaway, "host_crashed").contains("memory_mb"));
    assert_eq!(eval(&mut client, "1", 30_000)["result"], 1);
}

#[test]
fn a_plugin_that_hangs_or_kills_the_host_while_loading_is_left_out_until_it_changes() {
    let harmful = [
        ("await new Promise(() => {})", "did not finish loading"),
        ("export const apply = () => new Promise(() => {})", "did not finish loading"),
        (BLOCK, "never yields"),
        ("export function apply() { process.exit(0) }", "process.exit(0)"),
        ("process.kill(process.pid, 'SIGKILL')", "SIGKILL"),
    ];
    on_each_node(|repo, client| {
        repo.write(".whetstone/config.toml", "[plugins]\nload_timeout_s = 3");
        repo.write(file("good"), returning(1));
        for (index, (source, _)) in harmful.iter().enumerate() {
            repo.write(
                file(&format!("bad{index}")),
                format!("export * from '../../../{index}.mjs'"),
            );
            let count_the_load = "(await import('node:fs')).appendFileSync('loads', 'x')";
            repo.write(format!("{index}.mjs"), format!("{count_the_load}\n{source}"));
        }
        write_list(
            repo,
            (0..harmful.len()).map(|index| format!("bad{index}")).chain(["good".into()]),
        );
        assert_eq!(client.get("good"), 1);

        let loads = repo.read("loads");
        for (index, (_, cause)) in harmful.iter().enumerate() {
            let message = failure(&client.try_get(&format!("bad{index}")), "activation_failed");
            assert!(message.contains(cause), "{message}");
        }
        (0..harmful.len()).for_each(|index| repo.write(format!("{index}.mjs"), returning(2)));
        (0..harmful.len()).for_each(|index| assert_eq!(client.get(&format!("bad{index}")), 2));
        assert_eq!(repo.read("loads"), loads);
    });
}

#[test]
fn a_plugin_whose_timer_hangs_every_host_is_found_and_left_out() {
    on_each_node(|repo, client| {
        repo.write(".whetstone/config.toml", "[plugins]\nload_timeout_s = 3");
        client.define("good", &returning(1));
        client.define("bad", &format!("setTimeout(() => {BLOCK}, 200)\n{}", returning(0)));
        wait_until("the plugin to be left out", || {
            client.try_get("bad")["error"]["code"] == "activation_failed"
        });
        assert_eq!(client.get("good"), 1);
    });
}

#[test]
fn a_plugin_that_has_disposed_of_itself_can_be_run_again() {
    let (repo, mut client) = evaluator("");
    let list = repo.read(LIST);
    eval(&mut client, "void ctx.fiber.dispose()", 30_000);
    failure(&eval(&mut client, "1", 30_000), "not_found");
    assert_eq!(client.ok("cordis_run", json!({"name": "eval"}))["state"], "active");
    assert_eq!(repo.read(LIST), list);
}

#[test]
fn the_new_version_runs_even_if_the_old_ones_disposer_never_ends() {
    let repo = Repo::new();
    let mut client = repo.serve();
    client
        .define("a", "export const apply = (ctx) => ctx.effect(() => () => new Promise(() => {}))");
    client.define("a", &returning(2));
    assert_eq!(client.get("a"), 2);
}

#[test]
fn calls_do_not_wait_for_each_other_and_one_in_flight_outlives_a_restart() {
    let (repo, mut client) = evaluator("");
    repo.write("value.cjs", "module.exports = 1");
    client.define("a", &format!("import value from '../../../value.cjs'\n{}", returning("value")));
    let host = client.host_pid();
    let waiting = start(&mut client, WAIT, 100_000);
    wait_until("the call to begin", || repo.path("begun").exists());
    repo.write("value.cjs", "module.exports = 2");
    assert_eq!(client.get("a"), 2);
    assert_ne!(client.host_pid(), host);
    repo.write("go", "");
    assert_eq!(client.receive(waiting).unwrap()["result"], "went");
    wait_until("the old host to leave", || !is_running(host));
}

#[test]
fn cancelling_a_call_stops_its_work() {
    let (repo, mut client) = evaluator("");
    let host = client.host_pid();
    let sleeping = start(
        &mut client,
        "ctx.exec('sh', ['-c', 'echo $$ > draft; mv draft pid; exec sleep 600'], { timeoutMs: 600000 })",
        600_000,
    );
    wait_until("the child to start", || repo.path("pid").exists());
    client.cancel(sleeping);
    wait_until("the child to end", || !is_running(repo.read("pid").trim().parse().unwrap()));

    let spinning = start(&mut client, &format!("fs.writeFileSync('begun', ''); {BLOCK}"), 600_000);
    wait_until("the call to begin", || repo.path("begun").exists());
    client.cancel(spinning);
    wait_until("the host to end", || !is_running(host));
}

#[test]
fn several_servers_lose_none_of_each_others_writes() {
    let repo = Repo::new();
    repo.write(LIST, "# Mine.\n");
    std::thread::scope(|scope| {
        for server in 0..3 {
            let repo = &repo;
            scope.spawn(move || {
                let mut client = repo.serve();
                for index in 0..4 {
                    let name = format!("p{server}_{index}");
                    client.define(&name, &returning(index));
                    assert_eq!(client.get(&name), index);
                    if index % 2 == 1 {
                        client.ok("cordis_remove", json!({"name": name}));
                    }
                }
            });
        }
    });
    let listed = repo.serve().ok("cordis_list", json!({}));
    let mut names: Vec<_> = listed["packages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["name"].as_str().unwrap())
        .collect();
    names.sort_unstable();
    let expected: Vec<_> =
        (0..3).flat_map(|server| [0, 2].map(|index| format!("p{server}_{index}"))).collect();
    assert_eq!(names, expected);
    assert!(repo.read(LIST).starts_with("# Mine.\n"));
}

/// Node never frees a module. `WHETSTONE_SOAK=1` reloads 100 KB of code a thousand times; the quick
/// form has each version leak 8 MB instead.
#[test]
fn many_reloads_leave_the_host_under_150_mb() {
    let (reloads, ballast) = if std::env::var_os("WHETSTONE_SOAK").is_some() {
        (1000, (0..2500).map(|n| format!("export const f{n} = (x) => x * {n} + 1\n")).collect())
    } else {
        (20, "globalThis.held = [globalThis.held, Buffer.alloc(8e6, 1)]\n".to_owned())
    };
    let repo = Repo::new();
    let mut client = repo.serve();
    client.define("a", &returning(0));
    let mut most = 0;
    for version in 1..=reloads {
        repo.write(
            file("a"),
            format!("{ballast}{}", returning(format!("[{version}, process.pid]"))),
        );
        let result = client.get("a");
        assert_eq!(result[0], version);
        most = most.max(resident_bytes(super::pid(&result[1])).unwrap());
    }
    println!("at most {} MB", most / 1_000_000);
    assert!(most < 150_000_000, "{most} bytes");
}
