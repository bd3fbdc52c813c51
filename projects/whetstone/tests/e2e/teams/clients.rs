//! Other people's clients, over HTTP.

use serde_json::json;

use super::{Process, Team};
use crate::support::codex::{Codex, Mode};
use crate::support::{Repo, installed, stdout, wait_for};
use crate::tasks::{ANSWER, standing};

/// The suite sends no token, so this adds one to its requests and changes nothing else.
const PROXY: &str = "
const http = require('node:http')
const server = http.createServer((request, response) => {
  const headers = { ...request.headers, authorization: `Bearer ${process.env.TOKEN}` }
  request.pipe(http.request(process.env.TARGET + request.url, { method: request.method, headers }, (reply) => {
    reply.pipe(response.writeHead(reply.statusCode, reply.headers))
  }))
}).listen(0, '127.0.0.1', () => console.log(server.address().port))";

#[test]
fn the_conformance_scenarios_that_apply_to_any_server_pass() {
    let team = Team::new("");
    let server = team.serve();
    let mut node = team.host.command("node");
    node.args(["-e", PROXY]).env("TARGET", &server.url).env("TOKEN", team.token("suite", "agent"));
    let proxy = Process::start(&team.host, &mut node);
    let port: u16 = wait_for("the proxy", || proxy.logged().trim().parse().ok());
    for scenario in ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"] {
        let mut suite = team.host.command(installed("npm/node_modules/.bin/conformance"));
        let said = stdout(suite.args([
            "server",
            "--url",
            &format!("http://127.0.0.1:{port}/mcp"),
            "--scenario",
            scenario,
        ]));
        assert!(
            said.contains(", 0 failed, 0 warnings") && !said.contains("Passed: 0/"),
            "{scenario}: {said}"
        );
    }
}

#[test]
fn codex_works_a_task_through_the_server() {
    let (team, machine) = (Team::new(""), Repo::without_git());
    let (server, task) = (team.serve(), team.project.add_check(ANSWER));
    let _worker = Process::start(
        &machine,
        &mut team.bridge(&machine, &server.bearer(team.token("w", "bridge"))),
    );
    let registration = format!(
        "[mcp_servers.whetstone]\nurl = \"{}/mcp\"\nbearer_token_env_var = \"WHETSTONE_TOKEN\"\n\
         required = true\ndefault_tools_approval_mode = \"approve\"\n",
        server.url
    );
    let mut codex = Codex::new(&team.project, Mode::Direct, &registration);
    codex.command.env("WHETSTONE_TOKEN", team.token("codex", "agent"));
    let seen = codex.run(&mut |seen| {
        match seen.len() {
            0 => return Some(("task_claim", json!({"base": team.base}))),
            1 => team.project.write("answer.txt", "43\n"),
            2 => team.project.solve(),
            _ => return None,
        }
        Some((
            "task_submit",
            json!({"execution": seen[0]["execution"]["id"], "commit": team.push(), "wait_s": 100}),
        ))
    });
    assert_eq!([&seen[0]["task"]["id"], &seen[0]["task"]["holder"]], [&*task, "codex"]);
    assert_eq!([standing(&seen[1]), standing(&seen[2])], ["claimed: c1 fail", "accepted: c1 pass"]);
}
