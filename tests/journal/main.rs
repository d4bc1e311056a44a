//! The journal, with real processes and real files.
#![cfg(unix)]

mod crash;
mod faults;
mod files;
mod helpers;
mod kills;
mod meddling;
mod reading;
#[path = "../support/mod.rs"]
mod support;
