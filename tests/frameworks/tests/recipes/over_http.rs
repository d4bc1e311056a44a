//! A service as the manual sets it up, with each way in which a request can end.

use std::time::Duration;

use anyhow::Result;
use frameworks::{Billing, Turn, answered, client, failed};
use serde_json::json;
use tracing::instrument;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::prelude::*;
use tracing_tool_audit::{Attempts, Ending, MemorySink, keep_tool_calls, layer};

use crate::support::{TIMEOUT, columns, run_out_the_clock};

#[instrument(skip(url), err)]
async fn post(url: String, key: &str, timeout: Duration) -> Result<reqwest::Response> {
    let response = client()?.post(url).header("idempotency-key", key).timeout(timeout).send();
    let response = response.await?.error_for_status()?;
    assert_ne!(key, "panics", "on purpose");
    Ok(response)
}

#[instrument(skip(url), fields(run_id = "r"), err)]
async fn bill(url: String, key: &'static str) -> Result<()> {
    let failure = |error: &anyhow::Error| error.downcast_ref().map_or(Ending::unknown(), failed);
    let attempts = Attempts::new("billing.create_invoice").idempotency_key(key);
    attempts.run(post(url, key, TIMEOUT), answered, failure).await.map(drop)
}

#[tokio::test]
async fn each_ending_has_the_effect_that_is_known_and_no_more() -> Result<()> {
    let sink = MemorySink::new();
    let subscriber = tracing_subscriber::registry()
        .with(keep_tool_calls(EnvFilter::new("warn")))
        .with(layer().with_sink(sink.clone()));
    let _default = tracing::subscriber::set_default(subscriber);
    let statuses = [429, 422, 500].map(Turn::Status);
    let billing = Billing::start(statuses.into_iter().chain([Turn::Stall])).await?;
    let spawn = |url: &str, key| tokio::spawn(bill(url.to_owned(), key));

    for key in ["429", "422", "500"] {
        spawn(billing.url(), key).await?.unwrap_err();
    }
    let stalled = spawn(billing.url(), "stalls");
    billing.received(4).await;
    run_out_the_clock().await;
    stalled.await?.unwrap_err();
    // Bound and not listening: it refuses, and no other process can take the port.
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind("127.0.0.1:0".parse()?)?;
    spawn(&format!("http://{}", socket.local_addr()?), "refused").await?.unwrap_err();
    assert!(spawn(billing.url(), "panics").await.unwrap_err().is_panic());
    spawn(billing.url(), "works").await??;

    assert_eq!(
        columns(&sink.records(), "run_id idempotency_key outcome effect external_id"),
        json!([
            ["r", "429", "rate limited", "none", null],
            ["r", "422", "rejected", "none", null],
            ["r", "500", "failed", "unknown", null],
            ["r", "stalls", "timeout", "unknown", null],
            ["r", "refused", "not sent", "none", null],
            ["r", "panics", "panicked", "unknown", null],
            ["r", "works", "created", "acted", "inv-3"],
        ])
    );
    assert!(sink.records()[4].error().unwrap().contains("Connection refused"));
    Ok(())
}
