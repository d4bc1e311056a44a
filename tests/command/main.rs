//! The `tool-audit` command, as a real process on real files.
#![cfg(feature = "cli")]

mod bad_input;
mod exports;
mod inputs;
mod manual;
mod report;
mod run;
#[path = "../support/mod.rs"]
mod support;
