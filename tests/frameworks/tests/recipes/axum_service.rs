use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use anyhow::Result;
use frameworks::{Billing, ServiceProcess, Turn, settled_records};
use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio::process::Command;
use tracing_tool_audit::Journal;

use crate::support::{columns, example, records_printed_by};

const WARNING: &str =
    r#"axum_variant::app: no address on file, mailing the account's owner order="order-1""#;

fn variant(filter: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_axum_variant"));
    command.arg(filter);
    command
}

async fn recorded(journal: &TempDir) -> Value {
    columns(&settled_records(journal.path()).await, "run_id tool outcome external_id")
}

/// What the service prints for one request.
#[derive(Debug, PartialEq)]
struct Printed {
    /// Without their times.
    logs: Vec<String>,
    spans: Vec<String>,
    stderr: String,
}

impl Printed {
    async fn by(filter: &str, journal: Option<&Path>) -> Result<Self> {
        let billing = Billing::start([]).await?;
        let mut service = ServiceProcess::start(variant(filter).args(journal), &billing).await?;
        let socket = service.request("req-1", "order-1").await?;
        assert_eq!(ServiceProcess::answer(socket).await?, "inv-1");
        service.close_stdin();
        let output = service.output().await?;
        assert!(output.status.success(), "{output:?}");

        let stderr = String::from_utf8(output.stderr)?;
        let mut printed = Self { logs: Vec::new(), spans: Vec::new(), stderr };
        for line in String::from_utf8(output.stdout)?.lines() {
            match line.split_once(' ').unwrap_or(("", line)) {
                ("exported", span) => printed.spans.push(span.to_owned()),
                (_time, log) => printed.logs.push(log.trim_start().to_owned()),
            }
        }
        Ok(printed)
    }

    fn span_names(&self) -> Vec<&str> {
        self.spans.iter().filter_map(|span| span.split(' ').next()).collect()
    }
}

#[tokio::test]
async fn with_per_layer_filters_no_output_changes_and_every_call_is_recorded() -> Result<()> {
    let journal = tempfile::tempdir()?;
    let before = Printed::by("per-layer", None).await?;
    let after = Printed::by("per-layer", Some(journal.path())).await?;

    assert_eq!(after, before);
    assert_eq!(after.logs, [format!("WARN {WARNING}")]);
    assert_eq!(after.span_names(), ["send_receipt", "tool_call", "request"]);
    assert_eq!(
        recorded(&journal).await,
        json!([
            ["req-1", "billing.create_invoice", "created", "inv-1"],
            ["req-1", "mail.send", "queued", null],
        ])
    );
    Ok(())
}

#[tokio::test]
async fn a_global_filter_hides_plain_spans_and_the_layer_says_so_once() -> Result<()> {
    let journal = tempfile::tempdir()?;
    let before = Printed::by("global", None).await?;
    let after = Printed::by("global", Some(journal.path())).await?;

    assert_eq!((&after.logs, &after.spans), (&before.logs, &before.spans));
    // The macros' spans pass the filter, with or without the layer.
    assert_eq!(before.logs, [format!(r#"WARN request{{run_id="req-1"}}: {WARNING}"#)]);
    assert_eq!(before.span_names(), ["tool_call", "request"]);
    assert_eq!(before.stderr, "");
    assert_eq!(after.stderr.lines().count(), 1, "{}", after.stderr);
    assert!(after.stderr.contains("the global log level hides INFO spans"), "{}", after.stderr);
    assert_eq!(
        recorded(&journal).await,
        json!([["req-1", "billing.create_invoice", "created", "inv-1"]])
    );
    Ok(())
}

#[tokio::test]
async fn a_wrapped_global_filter_hides_no_call_and_lets_no_more_events_through() -> Result<()> {
    let journal = tempfile::tempdir()?;
    let printed = Printed::by("kept", Some(journal.path())).await?;

    assert_eq!(printed.logs, [format!(r#"WARN request{{run_id="req-1"}}: {WARNING}"#)]);
    assert_eq!(printed.span_names(), ["send_receipt", "tool_call", "request"]);
    assert_eq!(printed.stderr, "");
    assert_eq!(recorded(&journal).await[1], json!(["req-1", "mail.send", "queued", null]));
    Ok(())
}

/// A service with one request under way, whose invoice billing has made and not yet answered for.
struct MidCall {
    billing: Billing,
    journal: TempDir,
    service: ServiceProcess,
    socket: TcpStream,
}

impl MidCall {
    async fn of(command: &mut Command) -> Result<Self> {
        let (billing, journal) = (Billing::start([Turn::Stall]).await?, tempfile::tempdir()?);
        let service = ServiceProcess::start(command.arg(journal.path()), &billing).await?;
        let socket = service.request("req-1", "order-1").await?;
        billing.received(1).await;
        Ok(Self { billing, journal, service, socket })
    }
}

fn ended_as(outcome: &str) -> Value {
    json!([["req-1", "billing.create_invoice", outcome, null]])
}

#[tokio::test]
async fn a_client_that_disconnects_leaves_an_unreported_call() -> Result<()> {
    for command in [example("axum_service").arg("serve"), &mut variant("global")] {
        let call = MidCall::of(command).await?;
        drop(call.socket);

        assert_eq!(recorded(&call.journal).await, ended_as("unreported"));
        assert_eq!(call.billing.invoices("order-1"), ["inv-1"]);
    }
    Ok(())
}

#[tokio::test]
async fn a_sigterm_that_is_not_handled_leaves_an_interrupted_call() -> Result<()> {
    for filter in ["per-layer", "global"] {
        let call = MidCall::of(&mut variant(filter)).await?;
        call.service.signal(Signal::TERM)?;
        assert_eq!(call.service.output().await?.status.signal(), Some(Signal::TERM.as_raw()));

        assert_eq!(recorded(&call.journal).await, ended_as("interrupted"));
        let _next_start = Journal::open(call.journal.path())?;
        assert_eq!(recorded(&call.journal).await, ended_as("interrupted"));
    }
    Ok(())
}

#[tokio::test]
async fn a_graceful_shutdown_lets_the_call_record_its_outcome() -> Result<()> {
    let mut call = MidCall::of(example("axum_service").arg("serve")).await?;
    call.service.signal(Signal::TERM)?;
    call.service.text_after("shutting down").await?;
    call.billing.release();

    assert_eq!(ServiceProcess::answer(call.socket).await?, "inv-1");
    assert!(call.service.output().await?.status.success());
    assert_eq!(
        recorded(&call.journal).await[0],
        json!(["req-1", "billing.create_invoice", "created", "inv-1"])
    );
    Ok(())
}

#[tokio::test]
async fn the_example_ends_with_a_kill_during_its_graceful_shutdown() {
    assert_eq!(
        columns(&records_printed_by("axum_service").await, "run_id outcome"),
        json!([
            ["req-1", "created"],
            ["req-1", "queued"],
            ["req-2", "unreported"],
            ["req-3", "interrupted"],
        ])
    );
}
