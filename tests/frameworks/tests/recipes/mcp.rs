#[path = "../../examples/mcp/audit.rs"]
mod audit;
#[path = "../../examples/mcp/client.rs"]
mod client;
#[path = "../../examples/mcp/export.rs"]
mod export;

use std::process::Stdio;

use anyhow::Result;
use client::Client;
use frameworks::{eventually, open_calls, settled_records};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tracing_tool_audit::Record;
use tracing_tool_audit::verdict::IdStatus;
use tracing_tool_audit::verdict::Verdict::{Never, Once, Unknown};

use crate::support::{
    Audit, TIMEOUT, columns, example, records_in, records_printed_by, run_out_the_clock, verdicts,
};

/// A client, and the example's server in a child process.
struct Session {
    client: Client,
    journal: TempDir,
}

impl Session {
    async fn start() -> Result<Self> {
        let journal = tempfile::tempdir()?;
        let client = Client::start(example("mcp").arg("serve").arg(journal.path())).await?;
        Ok(Self { client, journal })
    }

    /// Gives `isError`.
    async fn bill(&self, key: &str, account: &str) -> Result<Option<bool>> {
        let arguments = json!({"key": key, "account": account});
        Ok(self.client.call("create_invoice", arguments, TIMEOUT).await?.is_error)
    }

    async fn server_records(self) -> Result<Vec<Record>> {
        let records = settled_records(self.journal.path()).await;
        self.client.stop().await?;
        Ok(records)
    }
}

#[tokio::test]
async fn both_sides_record_a_success_alike() -> Result<()> {
    let (audit, session) = (Audit::start(), Session::start().await?);
    session.bill("order-1", "acme").await?;

    let arguments = json!({"key": "order-1", "account": "acme"});
    for side in [audit.records(), session.server_records().await?] {
        assert_eq!(
            columns(&side, "tool arguments idempotency_key outcome external_id effect"),
            json!([["create_invoice", arguments, "order-1", "done", "inv-1", "acted"]])
        );
    }
    Ok(())
}

#[tokio::test]
async fn neither_is_error_nor_a_protocol_error_is_a_success() -> Result<()> {
    let (audit, session) = (Audit::start(), Session::start().await?);
    assert_eq!(session.bill("order-1", "flaky").await?, Some(true));
    session.client.call("no_such_tool", json!({}), TIMEOUT).await.unwrap_err();

    for side in [audit.records(), session.server_records().await?] {
        assert_eq!(
            columns(&side, "outcome effect"),
            json!([["failed", "unknown"], ["failed", "unknown"]])
        );
        assert_eq!(side[0].error(), Some("the ledger did not answer"));
        assert!(side[1].error().unwrap().ends_with("tool not found"), "{side:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_tool_with_the_read_only_hint_has_no_effect_on_either_side() -> Result<()> {
    let (audit, session) = (Audit::start(), Session::start().await?);
    session.client.call("count_invoices", json!({}), TIMEOUT).await?;

    for side in [audit.records(), session.server_records().await?] {
        assert_eq!(
            columns(&side, "tool outcome effect"),
            json!([["count_invoices", "done", "none"]])
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_timeout_that_the_server_outlasts_is_recovered_from_its_records() -> Result<()> {
    let (audit, session) = (Audit::start(), Session::start().await?);
    let time_out_mid_call = async {
        eventually("the server has the call", || open_calls(session.journal.path()) == 1).await;
        run_out_the_clock().await;
    };
    tokio::join!(session.bill("order-1", "slow"), time_out_mid_call).0.unwrap_err();
    let server = session.server_records().await?;

    assert_eq!(audit.columns("outcome external_id"), json!([["timeout", null]]));
    assert_eq!(columns(&server, "outcome external_id"), json!([["done", "inv-1"]]));
    let mut report = audit.report();
    assert_eq!(verdicts(&report), [(1, Unknown)]);

    let joined = report.reconcile(&export::export_of(&server))?;
    let ids: Vec<_> = joined.ids().iter().map(|id| (id.external_id(), id.status())).collect();
    assert_eq!(ids, [("inv-1", IdStatus::Recovered)]);
    assert_eq!(verdicts(&report), [(1, Once)]);
    Ok(())
}

#[tokio::test]
async fn the_servers_records_settle_only_the_errors_that_it_is_sure_of() -> Result<()> {
    let (audit, session) = (Audit::start(), Session::start().await?);
    session.bill("order-1", "closed").await?;
    session.bill("order-2", "flaky").await?;
    let server = session.server_records().await?;

    assert_eq!(columns(&server, "outcome"), json!([["rejected"], ["failed"]]));
    let mut report = audit.report();
    assert_eq!(verdicts(&report), [(1, Unknown), (1, Unknown)]);
    report.reconcile(&export::export_of(&server))?;
    assert_eq!(verdicts(&report), [(1, Never), (1, Unknown)]);
    Ok(())
}

/// Speaks the protocol by hand, since a client library may pass over lines that are not messages.
#[tokio::test]
async fn stdout_has_only_protocol_messages_even_with_the_layer_left_on_stdout() -> Result<()> {
    let mut command = example("mcp");
    command.arg("serve").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut server = command.kill_on_drop(true).spawn()?;
    let mut stdin = server.stdin.take().unwrap();
    let mut stdout = BufReader::new(server.stdout.take().unwrap()).lines();

    let messages = [
        json!({"id": 1, "method": "initialize", "params": {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        }}),
        json!({"method": "notifications/initialized"}),
        json!({"id": 2, "method": "tools/call", "params": {"name": "count_invoices"}}),
    ];
    for mut message in messages {
        message["jsonrpc"] = "2.0".into();
        stdin.write_all(format!("{message}\n").as_bytes()).await?;
        if let Some(id) = message.get("id") {
            let reply: Value = serde_json::from_str(&stdout.next_line().await?.unwrap())?;
            assert!(reply["id"] == *id && reply["result"].is_object(), "{reply}");
        }
    }
    drop(stdin);

    assert_eq!(stdout.next_line().await?, None);
    let records = records_in(&server.wait_with_output().await?.stderr);
    assert_eq!(columns(&records, "tool outcome"), json!([["count_invoices", "done"]]));
    Ok(())
}

/// The example's timeout is real time, so only what no delay can change is checked.
#[tokio::test]
async fn the_example_prints_its_records() {
    let records = records_printed_by("mcp").await;
    assert_eq!(
        columns(&records[..4], "idempotency_key"),
        json!([["order-1"], ["order-2"], ["order-3"], [null]])
    );
    assert_eq!(records[2].outcome(), Some("timeout"));
}
