//! The default view of a task, which leaves out what its reader has most likely seen.

use whetstone_core::page::{self, BUDGET};
use whetstone_core::{Digest, text};

use super::reply::{Reply, Text};
use crate::model::contract::{Contract, Role};
use crate::model::fit;

/// How much of a note or a report is kept when a reply has to be cut.
const CLIPPED_BYTES: usize = 600;

/// How many of the latest refusals are kept then.
const KEPT_REFUSALS: usize = 5;

pub(super) fn spelt_out(contract: Contract) -> Contract<Text> {
    let role = |Role { name, instructions }| Role {
        name,
        instructions: Option::map(instructions, Text::Whole),
    };
    let Contract {
        schema,
        task,
        version,
        title,
        prompt,
        criteria,
        profile,
        verifier,
        changes_tests,
    } = contract;
    let (prompt, profile, verifier) =
        (prompt.map(Text::Whole), profile.map(role), verifier.map(role));
    Contract { schema, task, version, title, prompt, criteria, profile, verifier, changes_tests }
}

/// Puts markers for the three long texts. Nothing else changes unless a host would cut the reply.
pub(super) fn compact(reply: &mut Reply) {
    let Contract { prompt, profile, verifier, .. } = &mut reply.contract;
    let instructions = profile.iter_mut().chain(verifier).flat_map(|role| &mut role.instructions);
    for text in instructions.chain(prompt) {
        if let Text::Whole(whole) = text {
            let (chars, sha256) = (whole.chars().count(), Digest::of(&whole).hex().to_owned());
            *text = Text::Omitted { omitted: true, chars, sha256 };
        }
    }
    if page::json_size(reply) > BUDGET {
        cut(reply);
    }
}

fn cut(reply: &mut Reply) {
    if clip(reply.events.iter_mut().flat_map(|event| &mut event.text)) {
        reply.truncated.push("events");
    }
    if clip(reply.execution.iter_mut().flat_map(|execution| &mut execution.report)) {
        reply.truncated.push("report");
    }
    let mut are_refusals_cut = clip(reply.refusals.iter_mut().map(|refusal| &mut refusal.evidence));
    are_refusals_cut |=
        reply.refusals.drain(..reply.refusals.len().saturating_sub(KEPT_REFUSALS)).count() > 0;
    if are_refusals_cut {
        reply.truncated.push("refusals");
    }
    if let Some(diff) =
        reply.diff_since_refusal.as_mut().filter(|diff| page::json_size(diff) > 8 * CLIPPED_BYTES)
    {
        (diff.text, diff.truncated) = (text::clip(&diff.text, CLIPPED_BYTES), true);
    }
    if fit::fit(&mut reply.merge_evidence, 8 * CLIPPED_BYTES) {
        reply.truncated.push("merge_evidence");
    }
    let mut criteria = std::mem::take(&mut reply.contract.criteria);
    let mut evidence = std::mem::take(&mut reply.evidence);
    let room = BUDGET.saturating_sub(page::json_size(reply));
    if fit::fit(&mut evidence, room - page::json_size(&criteria).min(room / 2)) {
        reply.truncated.push("evidence");
    }
    let room = room.saturating_sub(page::json_size(&evidence));
    if page::json_size(&criteria) > room {
        criteria.truncate(page::fitting(&criteria, room));
        criteria.retain(|criterion| page::json_size(criterion) <= room);
        reply.truncated.push("criteria");
    }
    (reply.contract.criteria, reply.evidence) = (criteria, evidence);
}

fn clip<'a>(texts: impl Iterator<Item = &'a mut String>) -> bool {
    let long = texts.filter(|text| text.len() > CLIPPED_BYTES);
    long.map(|long| *long = text::clip(long, CLIPPED_BYTES)).count() > 0
}
