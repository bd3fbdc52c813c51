//! Trying a candidate on the sealed data. One bit leaves this module: whether it passed.

use whetstone_core::Result;
use whetstone_gate::{Checkout, Side};
use whetstone_repo::Commit;

use super::Tester;
use super::measure::{MetricCommand, NoScore};
use crate::stats::{Claim, test};

impl Tester<'_> {
    /// Whether the candidate is no worse there than the Parent, or `None` if there is no holdout.
    /// Unless `by_metric`, or if the command prints none, it only has to succeed.
    pub(super) fn holdout(
        &self,
        [parent, candidate]: [&Commit; 2],
        by_metric: bool,
    ) -> Result<Option<bool>> {
        let Some(command) = &self.frozen.evolve.holdout else { return Ok(None) };
        (self.report)("running the holdout");
        let data = self.workspace.state()?.holdout_dir();
        let env = [("WHETSTONE_HOLDOUT", data.as_path())];
        let command = MetricCommand::new(self, command, &env);

        let changed = self.sealed(candidate, Side::Candidate)?;
        if let Err(NoScore { is_silent: false, .. }) = command.read(&changed)? {
            return Ok(Some(false));
        }
        if !by_metric {
            return Ok(Some(true));
        }
        let base = self.sealed(parent, Side::Base)?;
        if command.read(&base)?.is_err() {
            return Ok(Some(true));
        }
        let direction = self.frozen.evolve.direction;
        let compared = test(Claim::Worse, direction, &mut fastrand::Rng::new(), |side, _| {
            let read = command.read(if side == Side::Base { &base } else { &changed });
            read.map_err(Err)?.map_err(|_| Ok(()))
        });
        match compared {
            Ok(comparison) => Ok(Some(!comparison.proven)),
            Err(stopped) => stopped.map(|()| Some(false)),
        }
    }

    fn sealed(&self, commit: &Commit, side: Side) -> Result<Checkout<'_>> {
        let checkout = self.judge.sealed_checkout(commit, side)?;
        checkout.build(self.cancel)?;
        Ok(checkout)
    }
}
