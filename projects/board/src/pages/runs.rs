//! The improvement loop: where it stands, its chart and its runs.

use maud::{Markup, html};
use whetstone_core::Result;
use whetstone_core::settings::Direction;
use whetstone_evolve::{BRANCH, Log, LoopState, Metric, Run};

use crate::address::{self, LoopPage};
use crate::layout::Page;
use crate::visit::Visit;
use crate::widgets::chart;
use crate::widgets::parts::{Text, Tone, badge, commit, count, sentence, time};
use crate::widgets::states::{run_badge, run_summary};

pub fn page(visit: &Visit, _: LoopPage) -> Result<Page> {
    let log = whetstone_evolve::log(&visit.local()?.evolution, false)?;
    let body = html! {
        .heading { h1 { (Text(log.goal.as_deref().unwrap_or("The improvement loop"))) } (state(&log)) }
        @if log.runs.is_empty() {
            .empty {
                h2 { "No runs yet" }
                p {
                    @if log.metric.is_none() {
                        "Set " code { "[evolve]" } " in " code { ".whetstone/config.toml" } " and run " code { "whetstone freeze" } ". "
                    }
                    "Tell your agent to call " code { "swarm_boot" } "."
                }
            }
        } @else {
            (figures(&log))
            @if let Some(cause) = &log.closing_error {
                p.notice.bad { "The total gain could not be measured. " (sentence(cause)) }
            } @else if log.closing.is_none() && log.metric.is_some() && log.kept().count() > 0 {
                p.muted { "To measure the total gain, run " code { "whetstone evolve measure" } "." }
            }
            @for caution in log.cautions() { p.notice.waiting { (Text(&caution)) } }
            (chart::figure(&log)?)
            (table(&log.runs))
        }
    };
    Ok(Page::live("Loop", body))
}

fn state(log: &Log) -> Markup {
    match (log.state, log.stop_reason) {
        (_, Some(reason)) => badge(Tone::Plain, format!("Done: {reason}")),
        (LoopState::Pending, _) => badge(Tone::Busy, "A run is open"),
        _ => badge(Tone::Plain, "Idle"),
    }
}

fn figures(log: &Log) -> Markup {
    let kept = log.kept().count();
    let last_seen = log.baseline.as_ref().and_then(|baseline| baseline.value);
    let now = log.closing.as_ref().map(|closing| closing.parent).or(last_seen);
    let better = if log.direction == Direction::Min { "lower" } else { "higher" };
    html! {
        dl.figures {
            @if let Some(closing) = &log.closing {
                @let gain = closing.as_metric().gain_in_words();
                @let (gain, interval) = gain.split_once(' ').unwrap_or((&gain, ""));
                .card #closing { dt { "Total gain, measured again from the start" } dd { (gain) small { (interval) } } }
            }
            @if let Some(name) = &log.metric {
                .card {
                    dt { (Text(name)) ", " (better) " is better" }
                    dd { (now.map_or("–".to_owned(), Metric::figure)) @if let Some(closing) = &log.closing { small { "from " (Metric::figure(closing.start)) } } }
                }
            }
            .card { dt { "Kept" } dd { (kept) small { "of " (count(log.runs.len() as u64, "run")) } } }
            .card { dt { "Runs left" } dd { (log.budget.runs_left) small { "or " (log.budget.stall_left) " with no gain" } } }
            .card { dt { "Parent" @if log.merge == BRANCH { ", on " (BRANCH) } } dd { (commit(&log.parent)) } }
        }
    }
}

fn table(runs: &[Run]) -> Markup {
    html! {
        .card.scrolls #runs {
            table.runs {
                thead { tr { th { "Run" } th { "Change" } th { "Outcome" } th { "Gain (95% interval)" } th { "When" } } }
                tbody {
                    @for run in runs.iter().rev() {
                        tr id={ "run-" (run.number) } {
                            td.muted { (run.number) }
                            td { a.title data-row href=(address::run(&run.id)) { (Text(run_summary(run))) } }
                            td { (run_badge(run)) }
                            td { @if let Some(metric) = run.metric() { (metric.gain_in_words()) } }
                            td.muted { (time(run.settled_at.unwrap_or(run.opened_at))) }
                        }
                    }
                }
            }
        }
    }
}
