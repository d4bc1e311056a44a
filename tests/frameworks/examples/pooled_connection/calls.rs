//! One call made in two ways, on a client whose connections keep the span that opened them.

use frameworks::{answered, failed};
use reqwest::RequestBuilder;
use tracing::Instrument;
use tracing_tool_audit::{Attempts, tool_call};

/// The connection's task takes a clone of the call's span, so the record waits for the pool.
pub async fn instrumented(request: RequestBuilder) -> reqwest::Result<()> {
    let span = tool_call!(tool = "billing.create_invoice");
    request.send().instrument(span.clone()).await?.error_for_status()?;
    span.record("outcome", "created");
    Ok(())
}

/// The connection holds this span too, and the record does not wait for it.
pub async fn run(request: RequestBuilder) -> reqwest::Result<()> {
    let attempts = Attempts::new("billing.create_invoice");
    attempts.run(request.send(), answered, failed).await?.error_for_status()?;
    Ok(())
}
