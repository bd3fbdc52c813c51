//! Issues in and pull requests out: against a real Gitea, and against a stand-in for GitHub.

mod action;
mod flow;
mod publish;
mod refusals;
mod reviews;
mod servers;
mod site;
mod trust;
mod watching;
