//! The real binary, run in scratch repositories against real git, Node, Codex and the rest.

mod bazel_targets;
mod contract;
mod launcher;
mod support;
mod tasks;
