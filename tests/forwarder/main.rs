//! The forwarder, against a loopback stand-in that misbehaves on cue.
#![cfg(feature = "otlp")]

mod answers;
#[cfg(feature = "cli")]
mod command;
mod journal;
mod settings;
mod shape;
mod stand_in;
#[path = "../support/mod.rs"]
mod support;
