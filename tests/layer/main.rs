//! The layer, through real subscribers.

mod aids;
mod endings;
mod faults;
mod filters;
mod journalled;
mod nesting;
mod privacy;
#[cfg(unix)]
mod processes;
mod properties;
mod reading;
mod spans;
#[path = "../support/mod.rs"]
mod support;
mod values;
