//! What GEP's schemas allow. Files in use are often older or looser, and are made to fit on the
//! way in, so that all that is exported is valid.

use serde_json::{Value, json};

use super::asset::{Asset, Kind, SCHEMA_VERSION};
use super::hash;
use Shape::{
    Any, AtMost, Closed, Count, Flag, Fraction, List, Name, NonEmpty, Object, OneOf, OrNull, Text,
};

/// A field whose name ends in `!` is required.
type Fields = &'static [(&'static str, Shape)];

enum Shape {
    Any(fn(&Value) -> bool),
    Text,
    /// Text that is not empty.
    Name,
    OneOf(&'static [&'static str]),
    Flag,
    /// A whole number of at least this.
    Count(u32),
    /// From 0 to 1.
    Fraction,
    List(&'static Shape),
    /// A list that is not empty.
    NonEmpty(&'static Shape),
    /// A list or a text that is no longer than this.
    AtMost(usize, &'static Shape),
    /// An object that may have other fields too.
    Object(Fields),
    /// An object that may not.
    Closed(Fields),
    OrNull(&'static Shape),
}

const VERSION: Shape = Any(|value| {
    let is_number =
        |part: &&str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let parts: Vec<_> = value.as_str().unwrap_or_default().split('.').collect();
    parts.len() == 3 && parts.iter().all(is_number)
});
const DIGEST: Shape =
    Any(|value| serde_json::from_value::<whetstone_core::Digest>(value.clone()).is_ok());
const TEXTS: Shape = List(&Text);
const ANY_OBJECT: Shape = OrNull(&Object(&[]));
const INTENT: Shape = OneOf(&["repair", "optimize", "innovate", "explore"]);
const SOURCE: Shape = OneOf(&["generated", "reused", "reference", "user_authored"]);
const BLAST_RADIUS: Shape = Object(&[("files!", Count(0)), ("lines!", Count(0))]);
const OUTCOME: Shape = Object(&[("status!", OneOf(&["success", "failed"])), ("score!", Fraction)]);
const LESSON: Shape = Object(&[
    ("at", Text),
    ("outcome", Text),
    ("mode", Text),
    ("reason_class", Text),
    ("retryable", Flag),
    ("learning_signals", TEXTS),
]);
const TRIGGER_CONTEXT: Shape = Closed(&[
    ("prompt", AtMost(2000, &Text)),
    ("reasoning_trace", AtMost(4000, &Text)),
    ("context_signals", TEXTS),
    ("session_id", Text),
    ("agent_model", Text),
]);

#[rustfmt::skip]
const GENE: Fields = &[
    ("category!", INTENT),
    ("signals_match!", NonEmpty(&Text)),
    ("strategy!", NonEmpty(&Text)),
    ("constraints!", Object(&[("max_files!", Count(1)), ("forbidden_paths!", NonEmpty(&Text))])),
    ("validation!", NonEmpty(&Text)),
    ("preconditions", TEXTS),
    ("summary", Text),
    ("epigenetic_marks", TEXTS),
    ("learning_history", AtMost(20, &List(&LESSON))),
    ("anti_patterns", AtMost(12, &List(&LESSON))),
    ("routing_hint", OrNull(&Closed(&[
        ("tier", OneOf(&["cheap", "mid", "expensive"])),
        ("reasoning_level", OneOf(&["off", "low", "medium", "high"])),
    ]))),
    ("tool_policy", OrNull(&Closed(&[
        ("allow_only", NonEmpty(&Name)), ("deny", NonEmpty(&Name)), ("severity", OneOf(&["warn", "block"])),
    ]))),
    ("claims", OrNull(&List(&Closed(&[
        ("predicate!", Name), ("kind", OneOf(&["behavioral", "structural", "performance", "safety"])),
    ])))),
    ("scope", OrNull(&Closed(&[("signals", NonEmpty(&Name)), ("predicate", Name)]))),
    ("runtime_profile", OrNull(&Closed(&[
        ("runtime", Name), ("env_class", OneOf(&["ci", "local", "prod", "sandbox"])),
    ]))),
    ("verifier_profile", OrNull(&Closed(&[
        ("verifier", Name), ("decision", OneOf(&["pass", "fail", "inconclusive"])),
    ]))),
];

#[rustfmt::skip]
const CAPSULE: Fields = &[
    ("trigger!", NonEmpty(&Text)),
    ("gene!", Name),
    ("summary!", Name),
    ("confidence!", Fraction),
    ("blast_radius!", BLAST_RADIUS),
    ("outcome!", OUTCOME),
    ("success_streak", Count(0)),
    ("success_reason", OrNull(&Text)),
    ("gene_library_version", OrNull(&Text)),
    ("env_fingerprint", ANY_OBJECT),
    ("source_type", OrNull(&SOURCE)),
    ("reused_asset_id", OrNull(&Text)),
    ("content", ANY_OBJECT),
    ("diff", ANY_OBJECT),
    ("strategy", TEXTS),
    ("execution_trace", List(&Object(&[("stage", OneOf(&["build", "validate", "canary"]))]))),
    ("a2a", Object(&[])),
    ("cost_tokens", OrNull(&Count(0))),
    ("cost_usd", OrNull(&Any(|value| value.as_f64().is_some_and(|cost| cost >= 0.0)))),
    ("derivation_tokens", OrNull(&Closed(&[
        ("input_tokens!", Count(0)), ("output_tokens!", Count(0)), ("total_tokens!", Count(0)), ("basis", Text),
    ]))),
    ("trigger_context", TRIGGER_CONTEXT),
    ("resolution_status", OrNull(&OneOf(&[
        "pending", "suppressed_observationally", "resolved_by_evidence", "regressed", "inconclusive",
    ]))),
    ("proof_of_work", Closed(&[
        ("kind!", OneOf(&["git_diff", "artifact_hash", "external_receipt", "tool_call_trace"])),
        ("git_diff", Object(&[("files", Count(0)), ("lines", Count(0)), ("patch_ref", Text)])),
        ("artifact_hash", Object(&[("sha256", Text), ("mime", Text), ("size", Count(0))])),
        ("external_receipt", Object(&[("provider", Text), ("receipt_id", Text), ("ts", Text)])),
        ("tool_call_trace", Object(&[("calls", Count(0)), ("ref", Text)])),
    ])),
    ("visibility", OrNull(&OneOf(&["private", "unlisted", "public"]))),
    ("scope", OrNull(&List(&Name))),
    ("cost_tier", OrNull(&OneOf(&["cheap", "standard", "premium"]))),
    ("pack_of", OrNull(&List(&DIGEST))),
    ("author", OrNull(&Closed(&[("handle!", Name), ("evox_install_id!", Name)]))),
];

const EVENT: Fields = &[
    ("intent!", INTENT),
    ("signals!", TEXTS),
    ("genes_used!", TEXTS),
    ("mutation_id!", Text),
    ("blast_radius!", BLAST_RADIUS),
    ("outcome!", OUTCOME),
    ("source_type!", SOURCE),
    ("parent", OrNull(&Text)),
    ("personality_state", ANY_OBJECT),
    ("capsule_id", OrNull(&Text)),
    ("reused_asset_id", OrNull(&Text)),
    ("env_fingerprint", ANY_OBJECT),
    ("validation_report_id", OrNull(&Text)),
    ("meta", ANY_OBJECT),
    ("trigger_context", OrNull(&TRIGGER_CONTEXT)),
];

const COMMON: Fields = &[("type!", Text), ("schema_version!", VERSION), ("id!", Name)];

/// Makes `asset` valid and gives it its `asset_id`. Gives also the names of the fields that had to
/// be dropped or replaced, or the reason why it cannot be done.
pub(super) fn conform(kind: Kind, mut asset: Asset) -> Result<(Asset, Vec<String>), String> {
    let (own, defaults) = match kind {
        // Whetstone's own limits and checks hold in the place of a gene's, so these will do.
        Kind::Gene => (
            GENE,
            json!({
                "category": "explore",
                "constraints": {"max_files": 20, "forbidden_paths": [".git"]},
                "validation": ["whetstone call swarm_solidify"],
            }),
        ),
        Kind::Capsule => (CAPSULE, json!({})),
        Kind::EvolutionEvent => (EVENT, json!({"mutation_id": "", "source_type": "generated"})),
    };
    let fields = || COMMON.iter().chain(own);
    asset.shift_remove("asset_id");
    asset.insert("type".to_owned(), json!(kind));
    let mut dropped = Vec::new();
    asset.retain(|name, value| {
        let fits = shape_of(fields(), name).is_some_and(|shape| shape.fits(value));
        dropped.extend((!fits).then(|| name.clone()));
        fits
    });
    asset.entry("schema_version").or_insert(SCHEMA_VERSION.into());
    for name in fields().filter_map(|(name, _)| name.strip_suffix('!')) {
        if !asset.contains_key(name) {
            let default = defaults.get(name).ok_or(format!("`{name}` is missing or not valid"))?;
            asset.insert(name.to_owned(), default.clone());
        }
    }
    let id = hash::asset_id(&asset).map_err(|error| error.message)?;
    asset.insert("asset_id".to_owned(), json!(id));
    Ok((asset, dropped))
}

impl Shape {
    fn fits(&self, value: &Value) -> bool {
        match (self, value) {
            (Any(test), _) => test(value),
            (Text, Value::String(_)) | (Flag, Value::Bool(_)) | (OrNull(_), Value::Null) => true,
            (Name, Value::String(text)) => !text.is_empty(),
            (OneOf(words), Value::String(text)) => words.contains(&text.as_str()),
            (Count(least), _) => value
                .as_f64()
                .is_some_and(|count| count.fract() == 0.0 && count >= f64::from(*least)),
            (Fraction, _) => value.as_f64().is_some_and(|number| (0.0..=1.0).contains(&number)),
            (NonEmpty(_), Value::Array(items)) if items.is_empty() => false,
            (List(shape) | NonEmpty(shape), Value::Array(items)) => {
                items.iter().all(|item| shape.fits(item))
            }
            (AtMost(most, _), Value::Array(items)) if items.len() > *most => false,
            (AtMost(most, _), Value::String(text)) if text.chars().count() > *most => false,
            (AtMost(_, shape) | OrNull(shape), _) => shape.fits(value),
            (Object(fields) | Closed(fields), Value::Object(object)) => {
                let mut required = fields.iter().filter_map(|(name, _)| name.strip_suffix('!'));
                required.all(|name| object.contains_key(name))
                    && object.iter().all(|(name, value)| match shape_of(fields.iter(), name) {
                        Some(shape) => shape.fits(value),
                        None => matches!(self, Object(_)),
                    })
            }
            _ => false,
        }
    }
}

fn shape_of<'a>(
    mut fields: impl Iterator<Item = &'a (&'static str, Shape)>,
    name: &str,
) -> Option<&'a Shape> {
    fields.find(|(field, _)| field.trim_end_matches('!') == name).map(|(_, shape)| shape)
}
