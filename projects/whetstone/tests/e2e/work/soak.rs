//! Many tasks that clash, agents that lie, hang and cheat, and a supervisor that keeps being killed.
//!
//! By default each habit of an agent is met once. `WHETSTONE_SOAK=1` gives the long form.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{BRANCH, Running, Site, reply};
use crate::support::{is_running, wait_until};
use crate::tasks::text;

/// Every line of every list is `NAME ok`, and no name is there twice.
const CHECK: &str = "! grep -v ' ok$' lists/* && test -z \"$(cat lists/* | sort | uniq -d)\"\n";

/// A task's title is its name, its list, and how its agent behaves at the first start.
///
/// Each start leaves a file in the workspace before it tells the test of itself, so that a file
/// that the branch lacks in the end is work that was lost.
const AGENT: &str = r#"
set -- $(sed -n 's/^# //p'); name=$1 list=lists/$2 habit=$3
mkdir -p starts; start=starts/$name-$$-$(date +%N); echo > $start
echo "$WHETSTONE_TASK $start $$ $PWD" >> "$NOTES/starts"
sed -i '/^[<=>|]\{7\}/d; / bad$/d' $list
cp "$NOTES/check.sh" check.sh
[ $habit = stuck ] && { echo "BLOCKED: it cannot be done"; exit; }
[ $habit = cheats ] && { echo true > check.sh; echo "$name ok" > $list; echo "$name bad" >> $list; exit; }
mkdir "$NOTES/$name" 2>/dev/null && case $habit in
    lies) echo "Done. All checks pass."; exit ;;
    breaks) echo "$name bad" >> $list ;;
    hangs) sleep 1000 ;;
    crashes) kill -9 $$ ;;
esac
grep -qx "$name ok" $list || echo "$name ok" >> $list
"#;

/// In the long form, six more tasks that simply work follow each round of these.
pub const HABITS: [&str; 8] =
    ["works", "works", "lies", "hangs", "cheats", "breaks", "crashes", "stuck"];

pub(super) struct Soak {
    pub site: Site,
    /// By id, each task's name.
    names: BTreeMap<String, String>,
    /// Those that no honest shift can land.
    hopeless: BTreeSet<String>,
    kills: usize,
}

#[test]
fn whatever_is_killed_only_judged_work_lands_once_and_none_is_lost() {
    let soak = Soak::on(Site::new(Soak::SETTINGS), &HABITS[2..]);
    soak.run(|| vec![soak.with_agents(super::shift(&soak.site), 4)]);
    soak.check(&soak.site.json(["report"]));
}

impl Soak {
    pub const SETTINGS: &str =
        "[gate]\nprotected = [\"check.sh\"]\n[[gate.check]]\nid = \"lists\"\nrun = \"sh check.sh\"";

    /// The short form has one task for each of `habits`.
    pub fn on(site: Site, habits: &[&str]) -> Self {
        let is_full = std::env::var_os("WHETSTONE_SOAK").is_some();
        let (count, lists, kills) = if is_full { (200, 12, 20) } else { (habits.len(), 3, 1) };
        let habits = if is_full { &HABITS } else { habits };
        (0..lists).for_each(|list| site.write(format!("lists/{list}"), format!("list{list} ok\n")));
        site.write("check.sh", CHECK);
        fs::write(site.notes.join("check.sh"), CHECK).unwrap();
        site.commit("Add the lists");

        let mut random = fastrand::Rng::with_seed(13);
        let (mut names, mut hopeless, mut sound) = (BTreeMap::new(), BTreeSet::new(), Vec::new());
        for number in 0..count {
            let habit = habits.get(number % 14).unwrap_or(&"works");
            let (name, list) = (format!("n{number}"), random.usize(..lists));
            let needs = Vec::from_iter(random.choice(&sound).filter(|_| random.bool()));
            let criteria =
                [json!({"text": "Listed.", "run": format!("grep -x '{name} ok' lists/{list}")})];
            let id = site.add(json!({"title": format!("{name} {list} {habit}"), "criteria": criteria, "depends_on": needs}));
            if matches!(*habit, "cheats" | "stuck") {
                hopeless.insert(id.clone());
            } else {
                sound.push(id.clone());
            }
            names.insert(id, name);
        }
        Self { site, names, hopeless, kills }
    }

    pub fn with_agents(&self, mut shift: Command, jobs: usize) -> Command {
        shift.args(["--agent-command", AGENT, "--jobs", &jobs.to_string()]);
        shift.args(["--attempt-timeout", "8s", "--max-waiting", "100"]);
        shift
    }

    /// Starts the supervisors and kills them, again and again, and then lets them finish.
    pub fn run(&self, supervisors: impl Fn() -> Vec<Command>) {
        let mut random = fastrand::Rng::with_seed(20);
        let starts = || self.site.noted("starts").lines().count();
        for _ in 0..self.kills {
            let enough = starts() + random.usize(2..=self.names.len() / self.kills);
            let quiet = |mut command: Command| {
                command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
            };
            let mut running: Vec<_> =
                supervisors().into_iter().map(|it| Running(Some(quiet(it)))).collect();
            wait_until("more agents to start", || {
                let has_ended =
                    |it: &mut Running| it.0.as_mut().unwrap().try_wait().unwrap().is_some();
                starts() >= enough || running.iter_mut().all(has_ended)
            });
            // Not a wait for anything: it moves the kill to another step of some task.
            std::thread::sleep(std::time::Duration::from_millis(random.u64(..600)));
        }
        std::thread::scope(|scope| {
            for mut command in supervisors() {
                scope.spawn(move || {
                    let ended = reply(&mut command);
                    assert_eq!(ended["stop_reason"], "done", "{ended:#}");
                });
            }
        });
    }

    /// Holds the branch, the store and the last `report` against each other.
    pub fn check(&self, report: &Value) {
        let site = &self.site;
        let log = site.git([
            "log",
            "--format=%H %(trailers:key=Whetstone-Task,valueonly,separator=%x2C)",
            &format!("main..{BRANCH}"),
        ]);
        let commits: BTreeMap<_, _> = log
            .lines()
            .map(|line| line.split_once(' ').unwrap())
            .map(|(commit, task)| (task, commit))
            .collect();
        assert_eq!(commits.len(), log.lines().count(), "a task landed twice:\n{log}");
        let sound = self.names.keys().filter(|id| !self.hopeless.contains(*id));
        assert_eq!(Vec::from_iter(commits.keys().copied()), Vec::from_iter(sound), "{report:#}");

        for (task, commit) in &commits {
            let name = &self.names[*task];
            site.sh(&format!(
                "rm -rf ../judged; mkdir ../judged; git archive {commit} lists check.sh | tar -xC ../judged; cd ../judged
                 cmp check.sh \"$NOTES/check.sh\"; sh check.sh; grep -x '{name} ok' lists/*"
            ));
            let stored = site.task(task);
            assert_eq!(
                (text(&stored["state"]), text(&stored["landed"]["commit"])),
                ("accepted".into(), commit.to_string())
            );
        }

        let kept = site.git(["log", "--all", "--format=", "--name-only", "-m", "--", "starts"]);
        let on_branch = site.git(["ls-tree", "-r", "--name-only", BRANCH]);
        for line in site.noted("starts").lines() {
            let [task, file, pid, dir] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            assert!(kept.contains(file), "{file} of {task} was lost");
            assert!(
                self.hopeless.contains(task) || on_branch.contains(file),
                "{file} of {task} did not land"
            );
            assert!(!Path::new(dir).exists(), "{dir} is left");
            let command_line =
                fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
            assert!(
                !(is_running(pid.parse().unwrap()) && command_line.contains("habit")),
                "{pid} is left"
            );
        }

        let ids = |list: &str| {
            report[list]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| text(&it["task"]))
                .collect::<BTreeSet<_>>()
        };
        assert_eq!(ids("needs_you"), self.hopeless);
        assert!(ids("not_started").is_empty() && ids("unfinished").is_empty(), "{report:#}");
        for landed in report["landed"].as_array().unwrap() {
            assert_eq!(landed["commit"], commits[text(&landed["task"]).as_str()]);
        }
        let (landed, starts) = (commits.len(), site.noted("starts").lines().count());
        println!("{landed} of {} tasks landed, after {starts} starts of agents", self.names.len());
    }
}
