//! `tool-audit proxy`, as a real process between a host and a server that the tests play.
#![cfg(all(feature = "cli", unix))]

mod answers;
mod at_random;
mod conversations;
mod endings;
mod ids;
mod passing;
mod processes;
mod proxy;
mod records;
mod settings;
#[path = "../support/mod.rs"]
mod support;
