//! Random sequences of everything that can happen to plugins, checked against a model.
//!
//! `WHETSTONE_MODEL_STEPS` and `WHETSTONE_MODEL_SEED` make a longer or another run.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{PluginCalls, SCRATCH, pid, returning, serve_on};
use crate::support::{Client, Repo, failure, is_running, signal};

const NAMES: [&str; 3] = ["a", "b", "c"];
const BROKEN: [&str; 4] = [
    "export function apply( {",
    "throw new Error('top')",
    "export function apply() { throw new Error('apply') }",
    "import './absent.mjs'",
];

#[derive(Clone, Copy, Debug)]
struct Plugin {
    /// `None` while its source is broken.
    version: Option<u32>,
    enabled: bool,
}

type Plugins = BTreeMap<&'static str, Plugin>;

struct Model {
    repo: Repo,
    client: Client,
    random: Rng,
    scratch: Plugins,
    project: Plugins,
    /// The project's plugins on the branch that is not checked out.
    other_branch: Plugins,
    /// The version of the module that every plugin imports.
    shared: u32,
    last_version: u32,
    /// Known from the last check, so that a kill need not wait for a reload and can land in one.
    host: Option<u32>,
    counts: BTreeMap<&'static str, usize>,
}

impl Model {
    fn new(node: &str, seed: u64) -> Self {
        let repo = Repo::new();
        repo.write(".gitignore", "/shared.mjs\n");
        repo.commit("Ignore the shared module");
        repo.git(["switch", "-c", "other"]);
        repo.write("shared.mjs", "export default 0");
        let (client, random) = (serve_on(&repo, node), Rng::with_seed(seed));
        let (scratch, project, other_branch, counts) = Default::default();
        // Versions have one length, so that a write in place keeps the file's size.
        Self {
            repo,
            client,
            random,
            scratch,
            project,
            other_branch,
            shared: 0,
            last_version: 100_000,
            host: None,
            counts,
        }
    }

    fn plugins(&mut self, scope: &str) -> &mut Plugins {
        if scope == "project" { &mut self.project } else { &mut self.scratch }
    }

    fn next_source(&mut self) -> (Option<u32>, String) {
        self.last_version += 1;
        let pause = if self.random.u8(..8) == 0 {
            "await new Promise((done) => setTimeout(done, 15))\n"
        } else {
            ""
        };
        let body = returning(format!("[{}, shared, process.pid]", self.last_version));
        (
            Some(self.last_version),
            format!(
                "import shared from '{}'\n{pause}{body}",
                self.repo.path("shared.mjs").display()
            ),
        )
    }

    fn step(&mut self) -> &'static str {
        let name = self.random.choice(NAMES).unwrap();
        let (scope, dir) =
            self.random.choice([("scratch", SCRATCH), ("project", ".whetstone")]).unwrap();
        let (file, target) =
            (format!("{dir}/plugins/{name}.mjs"), json!({"name": name, "scope": scope}));
        let current = self.plugins(scope).get(name).copied();
        let (action, next) = match (self.random.u8(..100), current) {
            (0..3, _) => {
                let host = self.host.take().filter(|host| is_running(*host));
                signal(host.unwrap_or_else(|| self.client.host_pid()), libc::SIGKILL);
                return "kill the host";
            }
            (3..8, _) => {
                self.repo.commit("Keep the plugins");
                self.repo.git(["switch", "-"]);
                std::mem::swap(&mut self.project, &mut self.other_branch);
                return "switch branch";
            }
            (8..16, _) => {
                self.shared += 1;
                self.repo.write("shared.mjs", format!("export default {}", self.shared));
                return "edit an import";
            }
            (16..20, Some(plugin)) if scope == "scratch" => {
                let reply = self.client.call(
                    "cordis_promote",
                    json!({"name": name, "activate": true, "overwrite": true}),
                );
                if plugin.version.is_some() {
                    assert_eq!(reply["state"], "active", "{reply}");
                    self.project.insert(name, Plugin { enabled: true, ..plugin });
                } else {
                    failure(&reply, "promotion_refused");
                }
                return "promote";
            }
            (20..45, Some(plugin)) => {
                let (version, source) = self.next_source();
                self.repo.write(file, source);
                (
                    if plugin.version.is_some() { "edit outside" } else { "mend" },
                    Plugin { version, ..plugin },
                )
            }
            (45..55, Some(plugin)) => {
                self.repo.write(file, self.random.choice(BROKEN).unwrap());
                ("break", Plugin { version: None, ..plugin })
            }
            (55..62, Some(plugin)) => {
                self.client.ok("cordis_stop", target);
                ("stop", Plugin { enabled: false, ..plugin })
            }
            (62..72, Some(plugin)) => {
                self.client.ok("cordis_run", target);
                ("run", Plugin { enabled: true, ..plugin })
            }
            (72..78, Some(_)) => {
                self.client.ok("cordis_remove", target);
                self.plugins(scope).remove(name);
                return "remove";
            }
            _ => {
                let (version, source) = self.next_source();
                self.client
                    .ok("cordis_define", json!({"name": name, "scope": scope, "source": source}));
                ("define", Plugin { version, enabled: true })
            }
        };
        self.plugins(scope).insert(name, next);
        action
    }

    /// Calls every plugin, in random order.
    fn check(&mut self, context: &str) {
        let mut all: Vec<_> =
            NAMES.iter().flat_map(|name| [("scratch", *name), ("project", *name)]).collect();
        self.random.shuffle(&mut all);
        for (scope, name) in all {
            let reply = self
                .client
                .call("cordis_invoke", json!({"package": name, "scope": scope, "tool": "get"}));
            let expected = match self.plugins(scope).get(name) {
                None | Some(Plugin { enabled: false, .. }) => json!("not_found"),
                Some(Plugin { version: None, .. }) => json!("activation_failed"),
                Some(&Plugin { version: Some(version), .. }) => json!([version, self.shared]),
            };
            let found = match reply["result"].as_array() {
                Some(result) => {
                    self.host = Some(pid(&result[2]));
                    Value::from(&result[..2])
                }
                None => reply["error"]["code"].clone(),
            };
            assert_eq!(found, expected, "{scope}/{name} {context}: {reply}");
            *self.counts.entry("calls checked").or_default() += 1;
        }
    }
}

fn run(node: &str, default_steps: u64) {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (steps, seed) =
        (setting("WHETSTONE_MODEL_STEPS", default_steps), setting("WHETSTONE_MODEL_SEED", 1));
    let mut model = Model::new(node, seed);
    for step in 0..steps {
        let action = model.step();
        *model.counts.entry(action).or_default() += 1;
        // Some changes pile up, so that they land while earlier ones are still being applied.
        if model.random.bool() {
            model.check(&format!("after step {step} ({action}) of seed {seed}"));
        }
    }
    model.check("at the end");
    println!("{steps} steps on {node}: {:?}", model.counts);
}

#[test]
fn no_call_ever_returns_an_older_version_with_hot_reload() {
    run("node24", 120);
}

#[test]
fn no_call_ever_returns_an_older_version_with_restarts() {
    run("node20", 15);
}
