//! Verdicts and warnings, from records alone.

mod absence;
mod bounds;
mod calls;
mod ids;
mod nesting;
mod reconcile;
mod resolutions;
mod simulated;
#[path = "../support/simulation.rs"]
mod simulation;
mod warnings;
