//! A pooled connection delays the record of an instrumented call, and not of one that is run.

mod calls;

use frameworks::{Billing, eventually, print_records};
use tracing_subscriber::prelude::*;
use tracing_tool_audit::MemorySink;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let sink = MemorySink::new();
    let audit = tracing_tool_audit::layer().with_sink(sink.clone());
    let handle = audit.handle();
    tracing_subscriber::registry().with(audit).init();
    let billing = Billing::start([]).await?;
    let new_client = || reqwest::Client::builder().no_proxy().build();

    let client = new_client()?;
    calls::instrumented(client.post(billing.url()).header("idempotency-key", "order-1")).await?;
    println!("The instrumented call has returned. Calls still open: {}", handle.counters().open);
    drop(client);
    eventually("the connection closes", || handle.counters().written == 1).await;
    print_records("Its record comes when the pool lets go:", &sink.take());

    let client = new_client()?;
    calls::run(client.post(billing.url()).header("idempotency-key", "order-2")).await?;
    print_records("The call that is run has its record as it returns:", &sink.take());
    Ok(())
}
