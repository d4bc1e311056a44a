//! A service that journals its calls and forwards them to a Collector.
//!
//! Start a Collector with `examples/collector/otlp.yaml`, and then
//! `OTEL_SERVICE_NAME=billing cargo run --features otlp --example forward [DIR]`.

use std::time::Duration;

use tracing_subscriber::prelude::*;
use tracing_tool_audit::otlp::Forwarder;
use tracing_tool_audit::{Journal, tool_call};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let journal =
        Journal::open(std::env::args_os().nth(1).unwrap_or_else(|| "target/audit".into()))?;
    let forwarder = Forwarder::start(&journal)?;
    tracing_subscriber::registry().with(tracing_tool_audit::layer().with_journal(journal)).init();

    tool_call!(tool = "mail.send", attempt = 1)
        .record("outcome", "sent")
        .record("external_id", "m-7");

    // Optional: what is not delivered now goes with the next start.
    match forwarder.shutdown(Duration::from_secs(10)) {
        Ok(()) => println!("delivered: {}", forwarder.counters().delivered),
        Err(error) => println!("not delivered yet: {error}"),
    }
    Ok(())
}
