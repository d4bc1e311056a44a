//! Claims and alarms, on real journals and processes.

mod agreement;
mod claims;
#[cfg(unix)]
mod kills;
#[path = "../support/simulation.rs"]
mod simulation;
#[path = "../support/mod.rs"]
mod support;
mod watch;
