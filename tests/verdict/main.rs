//! Verdicts and warnings, from records alone.

mod bounds;
mod calls;
mod ids;
mod reconcile;
mod simulated;
#[path = "../support/simulation.rs"]
mod simulation;
mod warnings;
