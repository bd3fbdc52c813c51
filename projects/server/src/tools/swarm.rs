//! `swarm_*`: the improvement loop.

use whetstone_evolve::NoArguments;

use super::tool::{Effect, Tool};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::blocking(
            "swarm_boot",
            Effect::Reads,
            "Start here to improve this repository in a measured loop. Gives the goal, the rules \
             and next_action: swarm_tick, swarm_solidify or stop_and_report. Always follow \
             next_action.",
            |app, _, _: NoArguments| Ok(whetstone_evolve::boot(&app.evolution)),
        ),
        Tool::blocking(
            "swarm_status",
            Effect::Reads,
            "The loop's state (idle, pending, done, blocked), parent (the best commit so far), \
             budget and recent runs. Idle: tick_again=true. Pending: tick_again=false, \
             next_action=swarm_solidify. Otherwise stop_and_report.",
            |app, _, _: NoArguments| Ok(whetstone_evolve::status(&app.evolution)),
        ),
        Tool::blocking(
            "swarm_doctor",
            Effect::Reads,
            "Lists the loop's blockers, warnings and fixes; it applies no fix and ends no run. \
             Warnings leave ok and soft_continue true. While a run is pending, tick_again=false \
             and next_action=swarm_solidify, with preserve_pending; `whetstone doctor --fix` \
             waits until after that.",
            |app, _, _: NoArguments| Ok(whetstone_evolve::diagnose(&app.evolution)),
        ),
        Tool::blocking(
            "swarm_tick",
            Effect::Records,
            "Opens a run: gives run_id, a private worktree and a brief, with tick_again=false. \
             Make one change in that worktree, then call swarm_solidify. While a run is pending, calling this \
             only points back to it (session_not_failed, preserve_pending); repeated calls give \
             ok=false and loop_fuse, then an error. The run is kept.",
            |app, caller, request| Ok(whetstone_evolve::tick(&app.evolution, caller, request)),
        ),
        Tool::blocking(
            "swarm_solidify",
            Effect::RunsCode,
            "Judges the run's worktree by the frozen checks and metric. verdict: accepted (the new \
             parent), rejected (with a reason), unmeasured, discarded, or running (call again). \
             Then next_action is swarm_tick or stop_and_report. Repeating it with run_id gives \
             the same verdict, and can add a lesson.",
            |app, caller, request| Ok(whetstone_evolve::solidify(&app.evolution, caller, request)),
        ),
    ]
}
