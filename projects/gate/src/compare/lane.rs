//! One side's checkout, which is made when a command first needs it and kept as clean as that needs.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use whetstone_core::settings::{Check, Globs};
use whetstone_core::{Fault, Result};
use whetstone_exec::process::Usage;
use whetstone_repo::Commit;

use super::inputs;
use crate::checkout::{Checkout, Recipe};
use crate::command_id::CommandId;
use crate::evidence::{Evidence, Sample};
use crate::judge::{Judge, Side};
use crate::pace::{Pace, with_progress};
use crate::services::Services;
use crate::watcher::Watcher;

/// One command of a comparison.
#[derive(Clone)]
pub struct Command<'a> {
    pub id: CommandId,
    pub check: &'a Check,
    /// The commands of its kind that come before it, and so may build what it needs.
    pub before: &'a [Check],
    /// How many tests it is asked to run, unless that is all.
    pub only: Option<usize>,
}

impl<'a> Command<'a> {
    /// `checks` are all a task's or all the gate's, as `id` says.
    pub fn all(checks: &'a [Check], id: fn(String) -> CommandId) -> impl Iterator<Item = Self> {
        checks.iter().enumerate().map(move |(index, check)| Self {
            id: id(check.id.as_str().to_owned()),
            check,
            before: &checks[..index],
            only: None,
        })
    }
}

/// Runs each command as if in its turn on a clean checkout. So a second try finds nothing that the
/// first left, and a task's own commands cannot tamper with what the gate's checks see.
pub struct Lane<'a> {
    judge: &'a Judge,
    /// `None` for a trial.
    side: Option<Side>,
    base: Commit,
    open: Option<Open<'a>>,
    /// The commands with `inputs` that have been tried on a whole commit.
    tried_whole: BTreeSet<CommandId>,
    /// The time that checking out and the gate's `setup` have taken.
    pub setup_time: Duration,
    /// The time that everything here has taken.
    pub total_time: Duration,
}

struct Open<'a> {
    /// They start with the first command. Before the checkout, so that they end before it is free.
    services: Option<Result<Services, Evidence>>,
    /// Whether its services were ended early, so that what its commands left in them is gone.
    is_spent: bool,
    checkout: Checkout<'a>,
    commit: Commit,
    setup_failures: Vec<(Recipe<'a>, Evidence)>,
    /// Whether the commands that have run are the gate's, and how many have had their turn.
    progress: Option<(bool, usize)>,
}

impl<'a> Lane<'a> {
    pub fn new(judge: &'a Judge, side: Side, base: &Commit) -> Self {
        Self { side: Some(side), ..Self::for_trials(judge, base) }
    }

    pub fn for_trials(judge: &'a Judge, base: &Commit) -> Self {
        let (open, tried_whole, setup_time, total_time) = Default::default();
        Self { judge, side: None, base: base.clone(), open, tried_whole, setup_time, total_time }
    }

    /// Makes a clean checkout of all of `commit` and sets it up. Gives evidence if the setup fails.
    pub fn prepare(
        &mut self,
        commit: &Commit,
        watcher: Watcher<'_>,
    ) -> Result<Option<Evidence>, Fault> {
        let open = self.check_out(commit, None, watcher)?;
        Ok(open.setup_failures.first().map(|(_, evidence)| evidence.clone()))
    }

    /// Runs `command` on `commit`. A failed setup is the result of every command that it serves.
    pub fn run(
        &mut self,
        commit: &Commit,
        command: &Command<'_>,
        watcher: Watcher<'_>,
    ) -> Result<Sample, Fault> {
        let inputs = self.judge.inputs_of(command.check);
        let mut sample = self.run_within(commit, inputs, command, watcher)?;

        let has_failed = sample.evidence.outcome.failure.is_some() && command.only.is_none();
        let may_be_starved = match self.side.filter(|_| inputs.is_some() && has_failed) {
            Some(Side::Base) => true,
            Some(Side::Candidate) => inputs::may_lack_a_file(&sample),
            None => false,
        };
        if may_be_starved && self.tried_whole.insert(command.id.clone()) {
            let whole = self.run_within(commit, None, command, watcher)?;
            inputs::explain(&command.id, &mut sample, &whole);
        }
        Ok(sample)
    }

    /// Ends its services if they have the machine's ports, which another lane is about to need.
    pub fn give_way(&mut self) {
        if let Some(open) = &mut self.open {
            open.is_spent |= open
                .services
                .take_if(|it| it.as_ref().is_ok_and(Services::hold_the_machine))
                .is_some();
        }
    }

    /// The checkout, as the commands left it.
    pub fn take_checkout(&mut self) -> Checkout<'a> {
        self.open.take().expect("it is prepared").checkout
    }

    fn check_out(
        &mut self,
        commit: &Commit,
        inputs: Option<&Globs>,
        watcher: Watcher<'_>,
    ) -> Result<&mut Open<'a>, Fault> {
        let began = Instant::now();
        (watcher.progress)(&self.placed(&format!("preparing a checkout of {}", commit.short())));
        let mut checkout = match self.open.take().filter(|open| open.checkout.inputs() == inputs) {
            Some(Open { mut checkout, services, .. }) => {
                drop(services);
                checkout.reset(commit).map(|()| checkout)?
            }
            None => Checkout::open(self.judge, commit, self.side, inputs, false)?,
        };
        checkout.set_base(&self.base);
        let setup_failures = checkout.set_up_each(watcher.cancel)?;
        self.setup_time += began.elapsed();
        self.total_time += began.elapsed();
        Ok(self.open.insert(Open {
            services: None,
            is_spent: false,
            checkout,
            commit: commit.clone(),
            setup_failures,
            progress: None,
        }))
    }

    fn run_within(
        &mut self,
        commit: &Commit,
        inputs: Option<&Globs>,
        command: &Command<'_>,
        watcher: Watcher<'_>,
    ) -> Result<Sample, Fault> {
        let can_go_on = |open: &Open<'_>| {
            let is_in_turn =
                |(is_gate, done)| is_gate == command.id.is_gate() && done <= command.before.len();
            (&open.commit, open.checkout.inputs()) == (commit, inputs)
                && !open.is_spent
                && open.progress.is_none_or(is_in_turn)
        };
        if !self.open.as_ref().is_some_and(can_go_on) {
            self.check_out(commit, inputs, watcher)?;
        }
        let (state, began) = (&self.judge.state, Instant::now());
        let what = self.placed(&match command.only {
            None => format!("running {}", command.id),
            Some(count) => format!("running {count} of the tests of {}", command.id),
        });
        let has_pace = self.side.is_some() && command.id.is_gate() && command.only.is_none();
        let usual = Pace::of(state, command.check)?.map(|pace| pace.time);
        let open = self.open.as_mut().expect("it is prepared");
        let outcome = with_progress(watcher, &what, usual, || open.run(command, watcher));
        self.total_time += began.elapsed();

        let (sample, used) = outcome?;
        if has_pace && sample.evidence.outcome.is_up_to_its_report() {
            Pace::note(state, command.check, used)?;
        }
        Ok(sample)
    }

    fn placed(&self, note: &str) -> String {
        let place = if self.side == Some(Side::Base) { ", on the base" } else { "" };
        format!("{note}{place}")
    }
}

impl Open<'_> {
    fn run(
        &mut self,
        command: &Command<'_>,
        Watcher { cancel, .. }: Watcher<'_>,
    ) -> Result<(Sample, Usage)> {
        let not_run = |evidence: &Evidence| {
            Ok((Sample { evidence: evidence.clone(), report: None }, Usage::default()))
        };
        if let Some((_, evidence)) =
            self.setup_failures.iter().find(|it| it.0.serves(command.check))
        {
            return not_run(evidence);
        }
        let services = match &mut self.services {
            Some(started) => started,
            none => none.insert(self.checkout.start_services(cancel)?),
        };
        let services = match services {
            Ok(services) => services,
            Err(evidence) => return not_run(evidence),
        };
        let passed_over = &command.before[self.progress.map_or(0, |(_, done)| done)..];
        let is_here = |check: &&Check| self.checkout.inputs().is_none_or(|it| *it == check.inputs);
        for builder in passed_over.iter().filter(|check| check.report.is_none()).filter(is_here) {
            self.checkout.run_to_build(builder, services, cancel)?;
        }
        self.progress = Some((command.id.is_gate(), command.before.len() + 1));
        self.checkout.run_check(command.check, services, cancel)
    }
}
