//! One side's checkout, which is made when a command first needs it and kept as clean as that needs.

use std::time::{Duration, Instant};

use whetstone_core::settings::Check;
use whetstone_core::{Fault, Result};
use whetstone_repo::Commit;

use crate::checkout::{Checkout, Recipe};
use crate::command_id::CommandId;
use crate::evidence::{Evidence, Sample};
use crate::judge::{Judge, Side};
use crate::services::Services;
use crate::watcher::Watcher;

/// One command of a comparison.
pub struct Command<'a> {
    pub id: CommandId,
    pub check: &'a Check,
    /// The commands of its kind that come before it, and so may build what it needs.
    pub before: &'a [Check],
}

impl<'a> Command<'a> {
    /// `checks` are all a task's or all the gate's, as `id` says.
    pub fn all(checks: &'a [Check], id: fn(String) -> CommandId) -> impl Iterator<Item = Self> {
        checks.iter().enumerate().map(move |(index, check)| Self {
            id: id(check.id.as_str().to_owned()),
            check,
            before: &checks[..index],
        })
    }
}

/// Runs each command as if in its turn on a clean checkout. So a second try finds nothing that the
/// first left, and a task's own commands cannot tamper with what the gate's checks see.
pub struct Lane<'a, 'w> {
    judge: &'a Judge,
    /// `None` for a trial.
    side: Option<Side>,
    base: Commit,
    watcher: Watcher<'w>,
    open: Option<Open<'a>>,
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

impl<'a, 'w> Lane<'a, 'w> {
    pub fn new(judge: &'a Judge, side: Side, base: &Commit, watcher: Watcher<'w>) -> Self {
        Self { side: Some(side), ..Self::for_trials(judge, base, watcher) }
    }

    pub fn for_trials(judge: &'a Judge, base: &Commit, watcher: Watcher<'w>) -> Self {
        let (setup_time, total_time) = Default::default();
        Self { judge, side: None, base: base.clone(), watcher, open: None, setup_time, total_time }
    }

    /// Makes a clean checkout of `commit` and sets it up. Gives evidence if the setup fails.
    pub fn prepare(&mut self, commit: &Commit) -> Result<Option<Evidence>, Fault> {
        let began = Instant::now();
        self.report(&format!("preparing a checkout of {}", commit.short()));
        let mut checkout = match self.open.take() {
            Some(Open { mut checkout, services, .. }) => {
                drop(services);
                checkout.reset(commit).map(|()| checkout)?
            }
            None => Checkout::open(self.judge, commit, self.side, false)?,
        };
        checkout.set_base(&self.base);
        let setup_failures = checkout.set_up_each(self.watcher.cancel)?;
        let failure = setup_failures.first().map(|(_, evidence)| evidence.clone());
        self.open = Some(Open {
            services: None,
            is_spent: false,
            checkout,
            commit: commit.clone(),
            setup_failures,
            progress: None,
        });
        self.setup_time += began.elapsed();
        self.total_time += began.elapsed();
        Ok(failure)
    }

    /// Runs `command` on `commit`. A failed setup is the result of every command that it serves.
    pub fn run(&mut self, commit: &Commit, command: &Command<'_>) -> Result<Sample, Fault> {
        let turn = command.before.len();
        let can_go_on = |open: &Open<'_>| {
            let is_in_turn = |(is_gate, done)| is_gate == command.id.is_gate() && done <= turn;
            open.commit == *commit && !open.is_spent && open.progress.is_none_or(is_in_turn)
        };
        if !self.open.as_ref().is_some_and(can_go_on) {
            self.prepare(commit)?;
        }
        self.report(&format!("running {}", command.id));
        let (open, cancel) = (self.open.as_mut().expect("it is prepared"), self.watcher.cancel);
        if let Some((_, evidence)) =
            open.setup_failures.iter().find(|it| it.0.serves(command.check))
        {
            return Ok(Sample { evidence: evidence.clone(), report: None });
        }
        let began = Instant::now();
        let services = match &mut open.services {
            Some(started) => started,
            none => none.insert(open.checkout.start_services(cancel)?),
        };
        let services = match services {
            Ok(services) => services,
            Err(evidence) => return Ok(Sample { evidence: evidence.clone(), report: None }),
        };
        let passed_over = &command.before[open.progress.map_or(0, |(_, done)| done)..];
        for builder in passed_over.iter().filter(|check| check.report.is_none()) {
            open.checkout.run_to_build(builder, services, cancel)?;
        }
        open.progress = Some((command.id.is_gate(), turn + 1));
        let sample = open.checkout.run_check(command.check, services, cancel);
        self.total_time += began.elapsed();
        Ok(sample?)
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
    pub fn into_checkout(self) -> Checkout<'a> {
        self.open.expect("it is prepared").checkout
    }

    fn report(&self, note: &str) {
        let place = if self.side == Some(Side::Base) { ", on the base" } else { "" };
        (self.watcher.progress)(&format!("{note}{place}"));
    }
}
