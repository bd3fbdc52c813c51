//! Genes, capsules and events in the formats of the Genome Evolution Protocol.

pub mod asset;
pub mod export;
pub mod genes;
pub mod import;
pub mod signals;

mod catalog;
mod hash;
mod reading;
mod shape;
