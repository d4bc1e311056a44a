#[path = "../../examples/retries/invoice.rs"]
mod invoice;
#[path = "../../examples/retries/with_backon.rs"]
mod with_backon;
#[path = "../../examples/retries/with_reqwest_retry.rs"]
mod with_reqwest_retry;
#[path = "../../examples/retries/with_tower.rs"]
mod with_tower;

use anyhow::Result;
use frameworks::{Billing, Turn};
use invoice::Invoice;
use reqwest::{Client, Response};
use serde_json::json;
use tracing_tool_audit::verdict::Verdict::{AtLeastOnce, Never, Once, Unknown};
use tracing_tool_audit::verdict::{Rules, judge};

use crate::support::{Audit, TIMEOUT, records_printed_by, run_out_the_clock, verdicts};

trait Recipe: AsyncFn(&Client, &Invoice) -> Result<Response> {}
impl<F: AsyncFn(&Client, &Invoice) -> Result<Response>> Recipe for F {}

/// Runs each case on each retry crate.
macro_rules! on_every_crate {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            on_every_crate!(@ $case: with_backon with_tower with_reqwest_retry);
        }
    )*};
    (@ $case:ident: $($recipe:ident)*) => {$(
        #[tokio::test]
        async fn $recipe() -> anyhow::Result<()> {
            super::$case(super::$recipe::send).await
        }
    )*};
}

on_every_crate!(
    a_500_and_a_timeout_are_unknown_and_a_replay_is_already_done,
    a_refused_connection_is_certainly_nothing,
    each_action_counts_from_one,
    a_replayed_failure_is_not_already_done,
    a_redirect_is_not_followed,
    a_rate_limit_is_certainly_nothing,
);

fn invoice(url: &str, key: &str) -> Invoice {
    Invoice { url: url.into(), key: key.into(), timeout: TIMEOUT }
}

async fn a_500_and_a_timeout_are_unknown_and_a_replay_is_already_done(
    send: impl Recipe,
) -> Result<()> {
    let (audit, billing) =
        (Audit::start(), Billing::start([Turn::Status(500), Turn::Stall]).await?);
    let (client, invoice) = (frameworks::client()?, invoice(billing.url(), "order-1"));
    let time_out_the_second = async {
        billing.received(2).await;
        assert_eq!(audit.columns("error"), json!([["HTTP 500"]]));
        run_out_the_clock().await;
    };
    tokio::join!(send(&client, &invoice), time_out_the_second).0?;

    assert_eq!(
        audit.columns("attempt outcome effect external_id"),
        json!([
            [1, "failed", "unknown", null],
            [2, "timeout", "unknown", null],
            [3, "already done", "replayed", "inv-1"],
        ])
    );
    assert_eq!(billing.requests(), 3);
    assert_eq!(billing.invoices("order-1"), ["inv-1"]);
    assert_eq!(verdicts(&audit.report()), [(3, AtLeastOnce)]);
    let trusting = Rules::new().with_trusted_key("billing.*", Rules::KEY_LIFETIME);
    assert_eq!(verdicts(&judge(audit.records(), trusting)), [(3, Once)]);
    Ok(())
}

async fn a_refused_connection_is_certainly_nothing(send: impl Recipe) -> Result<()> {
    let audit = Audit::start();
    // Bound and not listening: it refuses, and no other process can take the port.
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind("127.0.0.1:0".parse()?)?;
    let url = format!("http://{}/invoices", socket.local_addr()?);
    send(&frameworks::client()?, &invoice(&url, "order-1")).await.unwrap_err();

    assert_eq!(
        audit.columns("attempt outcome"),
        json!([[1, "not sent"], [2, "not sent"], [3, "not sent"]])
    );
    assert_eq!(verdicts(&audit.report()), [(3, Never)]);
    Ok(())
}

async fn each_action_counts_from_one(send: impl Recipe) -> Result<()> {
    let script = [Turn::Status(503), Turn::Answer, Turn::Status(422)];
    let (audit, billing) = (Audit::start(), Billing::start(script).await?);
    let client = frameworks::client()?;
    send(&client, &invoice(billing.url(), "order-1")).await?;
    send(&client, &invoice(billing.url(), "order-2")).await.unwrap_err();

    assert_eq!(
        audit.columns("idempotency_key attempt outcome external_id"),
        json!([
            ["order-1", 1, "failed", null],
            ["order-1", 2, "created", "inv-1"],
            ["order-2", 1, "rejected", null],
        ])
    );
    assert_eq!(audit.columns("arguments")[2], json!([{"order": "order-2", "amount": 250}]));
    assert_eq!(billing.requests(), 3);
    Ok(())
}

async fn a_replayed_failure_is_not_already_done(send: impl Recipe) -> Result<()> {
    let (audit, billing) = (Audit::start(), Billing::start([Turn::ReplayedStatus(500); 3]).await?);
    send(&frameworks::client()?, &invoice(billing.url(), "order-1")).await.unwrap_err();

    assert_eq!(verdicts(&audit.report()), [(3, Unknown)]);
    Ok(())
}

async fn a_redirect_is_not_followed(send: impl Recipe) -> Result<()> {
    let (audit, billing) = (Audit::start(), Billing::start([Turn::Status(307)]).await?);
    send(&frameworks::client()?, &invoice(billing.url(), "order-1")).await?;

    assert_eq!(audit.columns("attempt outcome"), json!([[1, "failed"]]));
    assert_eq!(billing.requests(), 1);
    Ok(())
}

async fn a_rate_limit_is_certainly_nothing(send: impl Recipe) -> Result<()> {
    let (audit, billing) = (Audit::start(), Billing::start([Turn::Status(429); 3]).await?);
    send(&frameworks::client()?, &invoice(billing.url(), "order-1")).await.unwrap_err();

    // Only reqwest-retry tries again after a 429.
    assert_eq!(verdicts(&audit.report()), [(billing.requests() as u64, Never)]);
    Ok(())
}

/// The example's timeout is real time, so only what no delay can change is checked.
#[tokio::test]
async fn the_example_prints_its_records() {
    let records = records_printed_by("retries").await;
    let firsts = records.iter().filter(|record| record.attempt() == Some(1));
    let keys: Vec<_> = firsts.filter_map(|record| record.idempotency_key()).collect();
    assert_eq!(keys, ["order-1", "order-2", "order-3"]);
}
