//! Tests against other programs, which `.ci/tools` installs. One that is missing is a failure.

mod agents;
mod browser;
mod clickhouse;
mod collector;
#[path = "../../../support/console.rs"]
mod console;
mod outages;
#[path = "../../../support/postgres.rs"]
mod postgres;
mod proxy;
mod routes;
mod schema;
mod seals;
#[path = "../../../support/simulation.rs"]
mod simulation;
#[path = "../../../support/mod.rs"]
mod support;
mod syncing;
mod trace_ids;
