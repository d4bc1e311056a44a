//! The `tool-audit` command, as a real process on real files.
#![cfg(feature = "cli")]

mod bad_input;
mod blocked;
#[path = "../support/console.rs"]
mod console;
mod coverage;
mod exports;
mod inputs;
mod mail_ids;
mod manual;
mod paging;
mod real_exports;
mod report;
mod resolve;
mod resolve_unseen;
mod rotation;
mod run;
mod simulated;
#[path = "../support/simulation.rs"]
mod simulation;
mod span_endings;
mod spans;
mod statuses;
#[path = "../support/mod.rs"]
mod support;
mod unread;
mod watch;
mod window;
