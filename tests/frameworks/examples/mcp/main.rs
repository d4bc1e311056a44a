//! An MCP client and a server over stdio, each with its own records, and the two reconciled.
//!
//! The client starts this program again as `mcp serve [JOURNAL]`.

mod audit;
mod client;
mod export;
mod server;
mod stdio;

use std::time::Duration;

use anyhow::Result;
use client::Client;
use export::export_of;
use frameworks::{print_records, print_verdicts, settled_records};
use rmcp::ServiceExt;
use serde_json::json;
use tokio::process::Command;
use tracing_subscriber::prelude::*;
use tracing_tool_audit::verdict::{Rules, judge};
use tracing_tool_audit::{Journal, MemorySink};

#[tokio::main]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    match arguments.next().as_deref() {
        Some("serve") => serve(arguments.next()).await,
        _ => call_and_reconcile().await,
    }
}

async fn serve(journal: Option<String>) -> Result<()> {
    let transport = stdio::private_stdio()?;
    let audit = match journal {
        Some(dir) => tracing_tool_audit::layer().with_journal(Journal::open(dir)?),
        None => tracing_tool_audit::layer(),
    };
    tracing_subscriber::registry().with(audit).init();
    server::Invoices::default().serve(transport).await?.waiting().await?;
    Ok(())
}

async fn call_and_reconcile() -> Result<()> {
    let sink = MemorySink::new();
    tracing_subscriber::registry().with(tracing_tool_audit::layer().with_sink(sink.clone())).init();

    let journal = tempfile::tempdir()?;
    let mut server = Command::new(std::env::current_exe()?);
    let client = Client::start(server.arg("serve").arg(journal.path())).await?;
    let limit = Duration::from_secs(1);
    for (key, account) in [("order-1", "acme"), ("order-2", "closed"), ("order-3", "slow")] {
        _ = client.call("create_invoice", json!({"key": key, "account": account}), limit).await;
    }
    _ = client.call("count_invoices", json!({}), limit).await;
    client.stop().await?;

    let (client_records, server_records) = (sink.records(), settled_records(journal.path()).await);
    print_records("The client's records:", &client_records);
    print_records("The server's records:", &server_records);
    print_verdicts(
        "Alone, the client cannot settle an error or a timeout:",
        &judge(&client_records, Rules::new()),
    );

    let mut report = judge(&client_records, Rules::new());
    let joined = report.reconcile(&export_of(&server_records))?;
    print_verdicts("With the server's records it can:", &report);
    joined.ids().iter().for_each(|id| println!("  {} is {}", id.external_id(), id.status()));
    Ok(())
}
