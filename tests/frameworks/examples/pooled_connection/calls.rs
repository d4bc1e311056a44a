//! One call made in two ways, on a client whose connections keep the span that opened them.

use reqwest::RequestBuilder;
use tracing::Instrument;
use tracing_tool_audit::tool_call;

/// The connection's task takes a clone of the call's span, so the record waits for the pool.
pub async fn instrumented(request: RequestBuilder) -> reqwest::Result<()> {
    let span = tool_call!(tool = "billing.create_invoice");
    request.send().instrument(span.clone()).await?.error_for_status()?;
    span.record("outcome", "created");
    Ok(())
}

/// The span is never current, so nothing else can take hold of it.
pub async fn unentered(request: RequestBuilder) -> reqwest::Result<()> {
    let span = tool_call!(tool = "billing.create_invoice");
    request.send().await?.error_for_status()?;
    span.record("outcome", "created");
    Ok(())
}
