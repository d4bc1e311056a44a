//! An axum service at `RUST_LOG=warn` through a request, a disconnect and a shutdown.
//!
//! It starts this program again as `axum_service serve JOURNAL`.

mod app;
mod telemetry;

use anyhow::Result;
use frameworks::{Billing, ServiceProcess, Turn, print_records, print_verdicts, settled_records};
use rustix::process::Signal;
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::prelude::*;
use tracing_tool_audit::Journal;
use tracing_tool_audit::verdict::{Rules, judge};

#[tokio::main]
async fn main() -> Result<()> {
    match &std::env::args().collect::<Vec<_>>()[1..] {
        [mode, dir] if mode == "serve" => serve(dir).await,
        _ => trouble_the_service().await,
    }
}

async fn serve(dir: &str) -> Result<()> {
    let audit = tracing_tool_audit::layer().with_journal(Journal::open(dir)?);
    telemetry::logs_and_traces().with(audit).init();

    let mut terminate = signal(SignalKind::terminate())?;
    app::serve(async move {
        terminate.recv().await;
        tracing::warn!("shutting down");
    })
    .await
}

async fn trouble_the_service() -> Result<()> {
    let billing = Billing::start([Turn::Answer, Turn::Stall, Turn::Stall]).await?;
    let journal = tempfile::tempdir()?;
    let mut command = Command::new(std::env::current_exe()?);
    let mut service =
        ServiceProcess::start(command.arg("serve").arg(journal.path()), &billing).await?;

    ServiceProcess::answer(service.request("req-1", "order-1").await?).await?;

    let impatient = service.request("req-2", "order-2").await?;
    billing.received(2).await;
    drop(impatient);
    settled_records(journal.path()).await;

    // As an orchestrator does when a request outlasts the grace period.
    let _waiting = service.request("req-3", "order-3").await?;
    billing.received(3).await;
    service.signal(Signal::TERM)?;
    service.text_after("shutting down").await?;
    service.signal(Signal::KILL)?;
    service.output().await?;

    let records = settled_records(journal.path()).await;
    print_records("A whole request, a client that left, and a process that was killed:", &records);
    print_verdicts(
        "Billing made all three invoices. The service never heard of two, and its records say so:",
        &judge(&records, Rules::new()),
    );
    Ok(())
}
