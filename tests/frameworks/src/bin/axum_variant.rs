//! The axum example's service in the set-ups that tests compare: `per-layer|global|kept [JOURNAL]`.
//!
//! With no journal it has no audit layer. It handles no signal, and ends with its standard input.

#[path = "../../examples/axum_service/app.rs"]
mod app;
#[path = "../../examples/axum_service/telemetry.rs"]
mod telemetry;

use anyhow::{Result, bail};
use tracing::Subscriber;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{EnvFilter, Layer, Registry, fmt};
use tracing_tool_audit::{Journal, keep_tool_calls};

#[tokio::main]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let (filter, journal) = (arguments.next(), arguments.next());
    match filter.as_deref() {
        Some("per-layer") => install(telemetry::logs_and_traces(), journal)?,
        Some("global") => install(under(EnvFilter::from_default_env()), journal)?,
        Some("kept") => install(under(keep_tool_calls(EnvFilter::from_default_env())), journal)?,
        _ => bail!("usage: axum_variant per-layer|global|kept [JOURNAL]"),
    }
    app::serve(async {
        _ = tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await;
    })
    .await
}

fn under(
    filter: impl Layer<Registry> + Send + Sync,
) -> impl Subscriber + for<'a> LookupSpan<'a> + Send + Sync {
    let traces = tracing_opentelemetry::layer().with_tracer(telemetry::tracer());
    tracing_subscriber::registry().with(filter).with(fmt::layer()).with(traces)
}

fn install<S>(subscriber: S, journal: Option<String>) -> Result<()>
where
    S: Subscriber + for<'a> LookupSpan<'a> + Send + Sync,
{
    match journal.map(Journal::open).transpose()? {
        Some(journal) => subscriber.with(tracing_tool_audit::layer().with_journal(journal)).init(),
        None => subscriber.init(),
    }
    Ok(())
}
