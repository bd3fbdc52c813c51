//! One turn of an agent, as a conversation. Its commands are folded.
//!
//! The page only ever grows at its end, so it stays still under a reader while the agent works.

use maud::{Markup, html};
use whetstone_core::{Code, Error, Result, files, text};
use whetstone_gate::log::without_colour;
use whetstone_work::report::Attempt;
use whetstone_work::{Report, Voice, read_transcript};

use super::shifts::Shifts;
use crate::address::{self, Address, TranscriptPage};
use crate::layout::Page;
use crate::visit::Visit;
use crate::widgets::paging::{self, Pages};
use crate::widgets::parts::{Text, count, dollars, duration, number, output, time};

/// A line of the transcript, or a part of a very long one.
type Row<'a> = (Voice, &'a str);

pub fn page(visit: &Visit, at: TranscriptPage) -> Result<Page> {
    let shifts = Shifts::load(visit)?;
    let missing = || Error::new(Code::NotFound, "there is no such transcript.");
    let shift = shifts.named(&at.shift).ok_or_else(missing)?;
    let attempt = at.turn.checked_sub(1).and_then(|index| shift.attempts.get(index));
    let attempt = attempt.ok_or_else(missing)?;
    let turns = shifts.turns_of(&attempt.subject);
    let index = turns.iter().position(|it| it.is(&at.shift, at.turn)).ok_or_else(missing)?;
    let (title, subject) = subject(visit, shift, &attempt.subject);

    let bytes = files::read(&attempt.transcript)?.unwrap_or_default();
    let text = text::decode(&bytes);
    let text = without_colour(&text);
    let lines = read_transcript(&text).into_iter();
    let rows: Vec<_> = lines.flat_map(|(voice, line)| rows_of(voice, line)).collect();
    let (pages, current) = (Pages::of_rows(rows.iter().map(|(_, row)| *row)), at.page.unwrap_or(1));
    let body = html! {
        nav.trail aria-label="Trail" {
            a href="shifts" { "Shifts" } a href=(address::report(&shift.shift)) { (Text(&shift.shift)) } span { (turns[index].name) }
        }
        .heading { h1 { a href=(subject) { (Text(&title)) } } span #usage .muted { (usage(attempt)) } }
        p #verdict .notice.plain.prose { b.capital { (turns[index].name) } ": " (Text(&verdict(shift, attempt))) }
        #conversation {
            @for part in rows[pages.items(current)?].chunk_by(belong_together) { (self::part(part)) }
        }
        (pages.links(current, |page| TranscriptPage { page: Some(page), ..at.clone() }.href()))
        nav #turns .pages aria-label="Turns" {
            @if let Some(turn) = turns[..index].last() { a href=(turn.href()) { "Before this: " (turn.name) } }
            @if let Some(turn) = turns.get(index + 1) { a href=(turn.href()) { "Next: " (turn.name) } }
        }
    };
    let title = format!("{title}, {}", turns[index].name);
    Ok(Page { title, body, is_live: shift.stop_reason.is_none() })
}

/// The title of the task or the run `id`, and the link to it.
fn subject(visit: &Visit, shift: &Report, id: &str) -> (String, String) {
    if shift.is_on_the_loop() {
        let detail = visit.local().and_then(|it| whetstone_evolve::run_detail(&it.evolution, id));
        let summary = detail.ok().and_then(|it| it.run.summary);
        return (summary.unwrap_or_else(|| format!("Run {id}")), address::run(&id));
    }
    // The task may be a team's, and not in this store.
    let id = id.to_owned().into();
    (visit.history(&id).map_or_else(|_| id.to_string(), |it| it.task.title), address::task(&id))
}

fn verdict(shift: &Report, attempt: &Attempt) -> String {
    match (&attempt.result, shift.stop_reason) {
        (Some(result), _) if result.starts_with("it ") => result.clone(),
        (Some(result), _) => format!("{} {result}", attempt.subject),
        (None, None) => "the agent is working.".to_owned(),
        (None, Some(_)) => "the shift ended before this turn did.".to_owned(),
    }
}

fn usage(attempt: &Attempt) -> Markup {
    html! {
        (time(attempt.began_at))
        @if let Some(seconds) = attempt.duration_s { " · " (duration(seconds)) }
        @if attempt.usage.tokens() > 0 { " · " (number(attempt.usage.tokens())) " tokens" }
        @if let Some(cost) = attempt.usage.cost_usd { " · " (dollars(cost)) }
    }
}

fn rows_of(voice: Voice, line: &str) -> impl Iterator<Item = Row<'_>> {
    let further = if voice == Voice::Command { Voice::MoreOfCommand } else { voice };
    [voice].into_iter().chain(std::iter::repeat(further)).zip(paging::rows(line))
}

/// A command is one part with its output.
fn belong_together((one, _): &Row, (next, _): &Row) -> bool {
    match next {
        Voice::Command => false,
        Voice::MoreOfCommand | Voice::Output => {
            matches!(one, Voice::Command | Voice::MoreOfCommand) || one == next
        }
        Voice::Prompt | Voice::Agent | Voice::End => one == next,
    }
}

fn part(rows: &[Row]) -> Markup {
    let text_of = |rows: &[Row]| Vec::from_iter(rows.iter().map(|(_, row)| *row)).join("\n");
    let (command, printed) = rows.split_at(rows.partition_point(|(it, _)| *it != Voice::Output));
    let words = text_of(rows);
    let words = words.trim_matches('\n');
    html! {
        @match rows[0].0 {
            _ if words.trim().is_empty() => {},
            Voice::Prompt => details.card.asked { summary { "What the agent was asked" } p.prose { (Text(words)) } },
            Voice::Agent => p.card.said { (Text(words)) },
            Voice::End => p.muted { "End: " (Text(words)) },
            Voice::Command | Voice::MoreOfCommand | Voice::Output => details.ran {
                summary {
                    @if let Some((_, first)) = command.first() { code { (Text(first)) } } @else { span { "Output" } }
                    @if !printed.is_empty() { span.muted { (count(printed.len() as u64, "line")) } }
                }
                @if command.len() > 1 { (output(&text_of(command))) }
                @if !printed.is_empty() { (output(&text_of(printed))) }
            },
        }
    }
}
