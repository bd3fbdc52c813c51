use std::io::IsTerminal;
use std::process::ExitCode;

use serde::Serialize;
use whetstone_core::Result;
use whetstone_gate::{Frozen, Judge, Watcher};
use whetstone_repo::Git;
use whetstone_server::app::App;
use whetstone_store::{Repair, Store};

use super::freeze;
use super::terminal::Terminal;
use crate::doctor::{self, Finding, Status};

/// Check git, Node, confinement, the settings, the store, the plugins, the loop and the hosts
///
/// Each finding comes with the command that mends it. Exits 1 if something is broken; warnings do
/// not count.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  whetstone doctor --fix")]
pub struct Args {
    /// First replace a damaged or lost store with its backup, keeping what is left of it
    #[arg(long)]
    repair: bool,
    /// First repair, freeze the settings if none are frozen, and measure the loop's baseline
    #[arg(long)]
    fix: bool,
    /// With --fix, freeze without asking
    #[arg(long, short)]
    yes: bool,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    /// What `--repair` and `--fix` did.
    fixed: Vec<String>,
    findings: Vec<Finding>,
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    let mut fixed = Vec::new();
    if args.repair || args.fix {
        fixed.extend(repair(app)?);
    }
    let mut failures = Vec::new();
    if args.fix {
        failures = fix(app, args.yes, terminal, &mut fixed)?;
    }
    let mut findings = super::runtime::block_on(async { Ok(doctor::examine(app).await) })?;
    findings.extend(failures);
    let ok = findings.iter().all(|finding| finding.status != Status::Error);
    terminal.show(&Report { ok, fixed, findings }, render)?;
    Ok(super::terminal::exit_code(ok))
}

fn repair(app: &App) -> Result<Option<String>> {
    let state = app.workspace.state()?;
    let repair = Store::repair(&state)?;
    // If the whole state has gone, a server that is still running needs a store to go on with.
    Store::open(&state)?;
    let Some(Repair { restored, remains }) = repair else { return Ok(None) };
    let done = match restored {
        Some(time) => {
            format!("Restored the store from its backup of {time}, without later changes.")
        }
        None => "Started an empty store, as there was no sound backup.".to_owned(),
    };
    Ok(Some(format!("{done} What was left of the old one is in {}.", remains.display())))
}

/// Settings that are frozen already change only by `whetstone freeze`.
/// Notes what it does in `fixed`, and gives what keeps the gate from passing.
fn fix(app: &App, yes: bool, terminal: Terminal, fixed: &mut Vec<String>) -> Result<Vec<Finding>> {
    whetstone_evolve::require_no_open_run(&app.evolution)?;
    if Frozen::load(&app.workspace)?.is_none() {
        freeze::first(app, yes || !std::io::stdin().is_terminal(), terminal)?;
        fixed.push("Froze the settings.".to_owned());
    }
    let (baseline, forecast) =
        whetstone_evolve::measure_baseline(&app.evolution, &terminal.caller())?;
    let parent = baseline.commit.short();
    fixed.push(match baseline.value {
        Some(_) => format!("Measured the baseline of {parent}."),
        None => format!("Ran the gate on {parent}."),
    });
    fixed.extend(baseline.failing.iter().map(|it| format!("It fails {}: {}", it.check, it.output)));
    fixed.extend(
        baseline.value.zip(forecast).map(|(value, it)| super::evolve::forecast(value, &it)),
    );

    // The loop's Parent is `HEAD` until the loop has begun.
    let head = Git::at(app.workspace.root()).head()?;
    if head == baseline.commit {
        let of_gate = baseline.failing.iter().filter(|it| it.check != "measure");
        return Ok(of_gate.map(|it| Finding::gate_fails(&it.check, &it.output)).collect());
    }
    let judge = Judge::new(&app.workspace, Frozen::load(&app.workspace)?.unwrap_or_default())?;
    let caller = terminal.caller();
    let watcher = Watcher { cancel: &caller.cancel, progress: &|note| caller.report(note) };
    let (_, failures) = whetstone_gate::check_alone(&judge, &head, watcher)?;
    Ok(failures
        .iter()
        .map(|it| Finding::gate_fails(&it.check, &it.evidence.outcome.explanation()))
        .collect())
}

fn render(Report { fixed, findings, .. }: &Report) -> String {
    let mut lines = fixed.clone();
    lines.extend((!fixed.is_empty()).then(String::new));
    for Finding { check, status, message, fix, .. } in findings {
        let status = match status {
            Status::Ok => "ok",
            Status::Warning => "warning",
            Status::Error => "ERROR",
        };
        let text =
            message.lines().map(str::to_owned).chain(fix.iter().map(|fix| format!("$ {fix}")));
        let mut label = format!("{status:<8} {check}");
        lines.extend(text.map(|line| format!("{:<21} {line}", std::mem::take(&mut label))));
    }
    lines.join("\n")
}
