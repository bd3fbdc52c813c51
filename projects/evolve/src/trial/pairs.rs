//! Measuring a candidate against its Parent.

use whetstone_core::Result;
use whetstone_core::settings::Direction;
use whetstone_gate::{Checkout, Side};
use whetstone_repo::Commit;

use super::Tester;
use super::measure::MetricCommand;
use crate::stats::{Claim, Estimate, MOST_PAIRS, Pair, TestResult, test};
use crate::{Baseline, Metric, Reason, Ruling, Verdict};

/// An exact gain of less than this share may come from the checkout's path alone, which ends up in
/// what is built. No test of noise would see that, and every change would win.
const SMALL_GAIN: f64 = 0.01;

impl Tester<'_> {
    /// Compares the metric of two checkouts, and notes in `baseline` how the Parent's did.
    pub(super) fn measure_pairs(
        &self,
        command: &MetricCommand<'_>,
        base: &Checkout<'_>,
        changed: &mut Checkout<'_>,
        baseline: &mut Baseline,
    ) -> Result<Ruling> {
        let direction = self.frozen.evolve.direction;
        let compared = test(Claim::Better, direction, &mut fastrand::Rng::new(), |side, pair| {
            (self.report)(&format!("measuring pair {pair} of at most {MOST_PAIRS}"));
            let read = command.read(if side == Side::Base { base } else { &*changed });
            read.map_err(Err)?.map_err(|no_score| Ok((side, no_score)))
        });
        let mut comparison = match compared {
            Ok(comparison) => comparison,
            Err(stopped) => {
                let (side, no_score) = stopped?;
                baseline.failing.extend((side == Side::Base).then(|| no_score.as_failed_check()));
                return Ok(no_score.rejection(side));
            }
        };
        if comparison.proven {
            self.rule_out_place(command, &baseline.commit, changed, &mut comparison)?;
        }
        let Estimate { parent, candidate, gain, interval } =
            Estimate::of(&comparison.pairs, direction);
        let (name, pairs) = (command.metric.to_owned(), comparison.pairs.len());
        let metric = Metric { name, parent, candidate, gain, interval, pairs };
        baseline.value = Some(parent);
        let ruling = if comparison.proven {
            Ruling::new(Verdict::Accepted, format!("It is better: {metric}, in {pairs} pairs."))
        } else {
            let detail = format!("It is not measurably better: {metric}, in {pairs} pairs.");
            Ruling::rejected(Reason::NotBetter, detail)
        };
        Ok(Ruling { metric: Some(metric), ..ruling })
    }

    /// Makes a small, exact gain hold also against `parent` as built in the candidate's checkout.
    /// The candidate must beat both values, so nothing that it left in the caches can help it.
    fn rule_out_place(
        &self,
        command: &MetricCommand<'_>,
        parent: &Commit,
        changed: &mut Checkout<'_>,
        comparison: &mut TestResult,
    ) -> Result<()> {
        let (first, direction) = (comparison.pairs[0], self.frozen.evolve.direction);
        let is_small = ((first.parent - first.candidate) / first.parent).abs() < SMALL_GAIN;
        if !is_small || comparison.pairs.iter().any(|pair| *pair != first) {
            return Ok(());
        }
        (self.report)("measuring the Parent in the candidate's place");
        changed.reset(parent)?;
        changed.build(self.cancel)?;
        let here = command.read(changed)?.unwrap_or(first.parent);
        let parent = match direction {
            Direction::Min => first.parent.min(here),
            Direction::Max => first.parent.max(here),
        };
        comparison.pairs.fill(Pair { parent, ..first });
        comparison.proven = Estimate::of(&comparison.pairs, direction).gain > 0.0;
        Ok(())
    }
}
