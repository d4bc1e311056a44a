#[path = "../../examples/pooled_connection/calls.rs"]
mod calls;

use anyhow::Result;
use frameworks::{Billing, eventually};
use serde_json::json;
use tracing::{Id, Instrument};
use tracing_subscriber::Registry;
use tracing_subscriber::registry::LookupSpan;
use tracing_tool_audit::run_span;

use crate::support::{Audit, columns, records_printed_by};

/// With no idle timeout, only dropping the client closes its connection.
fn client() -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder().no_proxy().pool_idle_timeout(None).build()
}

fn is_open(span: &Id) -> bool {
    tracing::dispatcher::get_default(|all| {
        all.downcast_ref::<Registry>().unwrap().span(span).is_some()
    })
}

#[tokio::test]
async fn an_instrumented_call_stays_open_as_long_as_its_connection() -> Result<()> {
    let (audit, billing, client) = (Audit::start(), Billing::start([]).await?, client()?);
    calls::instrumented(client.post(billing.url())).await?;
    assert_eq!((audit.open_calls(), audit.records().len()), (1, 0));

    // A whole later call on that connection does not free it.
    calls::run(client.post(billing.url())).await?;
    assert_eq!((audit.open_calls(), audit.records().len()), (1, 1));

    drop(client);
    eventually("the connection closes", || audit.open_calls() == 0).await;
    assert_eq!(audit.columns("outcome"), json!([["created"], ["already done"]]));
    Ok(())
}

#[tokio::test]
async fn a_call_that_is_run_is_recorded_while_the_connection_holds_its_span() -> Result<()> {
    let (audit, billing, client) = (Audit::start(), Billing::start([]).await?, client()?);
    let caller = run_span!("request", run_id = "req-1");
    let caller_id = caller.id().unwrap();
    calls::run(client.post(billing.url())).instrument(caller).await?;

    assert_eq!(audit.columns("run_id outcome"), json!([["req-1", "created"]]));
    assert!(is_open(&caller_id));
    drop(client);
    eventually("the connection lets go of the caller's span", || !is_open(&caller_id)).await;
    Ok(())
}

#[tokio::test]
async fn the_example_prints_its_records() {
    let records = records_printed_by("pooled_connection").await;
    assert_eq!(columns(&records, "outcome"), json!([["created"], ["created"]]));
}
