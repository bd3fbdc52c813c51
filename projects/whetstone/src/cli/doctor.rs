use std::io::IsTerminal;
use std::process::ExitCode;

use serde::Serialize;
use whetstone_core::Result;
use whetstone_evolve::FailedCheck;
use whetstone_gate::{Frozen, Judge, Watcher};
use whetstone_repo::Git;
use whetstone_server::app::App;
use whetstone_store::{Repair, Store};

use super::freeze;
use super::terminal::Terminal;
use crate::doctor;
use crate::doctor::finding::{Finding, Status};

/// Find problems with this repository's setup, and say how to fix them
///
/// Checks git, Node, the sandbox, the settings, the database, the plugins, the loop and the coding
/// agents. Exits with 1 if there is an error. Warnings do not change the exit code.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  whetstone doctor --fix")]
pub struct Args {
    /// Restore a damaged or lost database from its backup. The damaged files are kept
    #[arg(long)]
    repair: bool,
    /// Also repair, freeze the settings if none are frozen, run the checks and measure the loop's baseline
    #[arg(long)]
    fix: bool,
    /// With --fix, freeze without asking
    #[arg(long, short)]
    yes: bool,
}

#[derive(Serialize)]
struct Diagnosis {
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
    terminal.show(&Diagnosis { ok, fixed, findings }, render)?;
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
            format!("Restored the database from its backup of {time}. Later changes are not in it.")
        }
        None => "Started an empty database, because there was no usable backup.".to_owned(),
    };
    Ok(Some(format!("{done} The old files are in {}.", remains.display())))
}

/// Notes what it does in `fixed`, and returns how the checks go on `HEAD`. It never replaces
/// frozen settings: only `whetstone freeze` does.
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
        Some(_) => format!("Ran the checks and measured the baseline on commit {parent}."),
        None => format!("Ran the checks on commit {parent}."),
    });
    let is_of_gate = |it: &&FailedCheck| it.check != whetstone_evolve::CheckName::Measure;
    // The loop's Parent is `HEAD` until the loop has begun. What fails on `HEAD` is told below.
    let head = Git::at(app.workspace.root()).head()?;
    let of_loop = baseline.failing.iter().filter(|it| !is_of_gate(it) || head != baseline.commit);
    fixed.extend(of_loop.map(|it| format!("`{}` failed: {}", it.check, it.output)));
    fixed.extend(
        baseline.value.zip(forecast).map(|(value, it)| super::evolve::forecast(value, &it)),
    );

    let judge = Judge::new(&app.workspace, Frozen::load(&app.workspace)?.unwrap_or_default())?;
    let failures: Vec<_> = if head == baseline.commit {
        baseline
            .failing
            .iter()
            .filter(is_of_gate)
            .map(|it| (it.check.to_string(), it.output.clone()))
            .collect()
    } else {
        let caller = terminal.caller();
        let watcher = Watcher { cancel: &caller.cancel, progress: &|note| caller.report(note) };
        let (_, failures) = whetstone_gate::check_alone(&judge, &head, watcher)?;
        failures.into_iter().map(|it| (it.check, it.evidence.outcome.explanation())).collect()
    };
    let results = whetstone_gate::last_results(&judge, &head)?;
    Ok(doctor::gate::findings(&judge.frozen().gate, results, failures))
}

fn render(Diagnosis { fixed, findings, .. }: &Diagnosis) -> String {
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
