//! Every shift that this clone has a record of, and the turns that agents had in them.

use maud::{Markup, html};
use whetstone_core::Result;
use whetstone_work::report::{self, Attempt};
use whetstone_work::{Report, Role};

use crate::address::{self, Address, ShiftsPage, TranscriptPage};
use crate::layout::Page;
use crate::visit::Visit;
use crate::widgets::paging::Pages;
use crate::widgets::parts::{Text, badge, count, duration, time};
use crate::widgets::states;

const PAGE_LENGTH: usize = 50;

/// What the journals say, oldest first.
pub struct Shifts(Vec<Report>);

/// One start of an agent, which has a transcript.
pub struct Turn<'a> {
    pub shift: &'a str,
    /// Its position in that shift, from 1.
    pub place: usize,
    pub attempt: &'a Attempt,
    /// Such as `attempt 2`. No other turn on the same task has it.
    pub name: String,
}

pub fn page(visit: &Visit, ShiftsPage { page }: ShiftsPage) -> Result<Page> {
    let mut shifts = report::shifts(&visit.local()?.workspace)?;
    shifts.reverse();
    let (pages, current) = (Pages::of_items(shifts.len(), PAGE_LENGTH), page.unwrap_or(1));
    let body = html! {
        .heading { h1 { "Shifts" } }
        @if shifts.is_empty() {
            .empty { h2 { "No shift has run here" } p { "Start one with " code { "whetstone work" } "." } }
        } @else {
            ul #shifts .card.rows { @for shift in &shifts[pages.items(current)?] { (row(shift)) } }
            (pages.links(current, |page| ShiftsPage { page: Some(page) }.href()))
        }
    };
    Ok(Page::live("Shifts", body))
}

fn row(shift: &Report) -> Markup {
    let (state, tone) = states::of_shift(shift.stop_reason);
    let noun = if shift.is_on_the_loop() { "run" } else { "attempt" };
    html! {
        li id={ "shift-" (shift.shift) } {
            code.muted { (Text(&shift.shift)) }
            a.title data-row href=(address::report(&shift.shift)) {
                (count(shift.count_of(Role::Worker) as u64, noun)) " by " (Text(&shift.agent)) ", for " (Text(&shift.branch))
            }
            span.details { (badge(tone, state)) (duration(shift.duration_s)) (time(shift.began_at)) }
        }
    }
}

impl Shifts {
    /// There are none on a team's server.
    pub fn load(visit: &Visit) -> Result<Self> {
        visit.local().map_or(Ok(Vec::new()), |local| report::shifts(&local.workspace)).map(Self)
    }

    pub fn named(&self, id: &str) -> Option<&Report> {
        self.0.iter().find(|shift| shift.shift == id)
    }

    /// The turns on one task or run, in all shifts, oldest first.
    pub fn turns_of(&self, subject: &str) -> Vec<Turn<'_>> {
        let mut turns = Vec::<Turn>::new();
        for Report { shift, attempts, .. } in &self.0 {
            for (attempt, place) in attempts.iter().zip(1..).filter(|(it, _)| it.subject == subject)
            {
                let is_like = |it: &&Turn| {
                    (it.attempt.role, it.attempt.number) == (attempt.role, attempt.number)
                };
                let name = name(attempt, turns.iter().filter(is_like).count());
                turns.push(Turn { shift, place, attempt, name });
            }
        }
        turns
    }
}

impl Turn<'_> {
    pub fn is(&self, shift: &str, place: usize) -> bool {
        (self.shift, self.place) == (shift, place)
    }

    pub fn href(&self) -> String {
        TranscriptPage { shift: self.shift.to_owned(), turn: self.place, page: None }.href()
    }
}

/// An attempt can take several turns, as when the worker is sent back to add tests.
fn name(attempt: &Attempt, earlier_turns: usize) -> String {
    let noun = match attempt.role {
        Role::Worker => "attempt",
        Role::Reviewer => "review",
        Role::Examiner => "exam",
    };
    match earlier_turns {
        0 => format!("{noun} {}", attempt.number),
        _ => format!("{noun} {}, turn {}", attempt.number, earlier_turns + 1),
    }
}
