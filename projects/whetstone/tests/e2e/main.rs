//! The real binary, run in scratch repositories against real git, Node, Codex and the rest.

#[macro_use]
extern crate whetstone_testkit;

mod bazel_targets;
mod board;
mod bounds;
mod check;
mod circles;
mod contract;
mod doctor;
mod durability;
mod environment;
mod evolve;
mod forge;
mod hosts;
mod init;
mod launcher;
mod package;
mod plugins;
mod psql;
mod release;
mod server;
mod support;
mod tasks;
mod teams;
mod terminal;
mod verdicts;
mod work;
