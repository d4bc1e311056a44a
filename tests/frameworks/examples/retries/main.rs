//! The same bad day under backon, tower and reqwest-retry: a 500, a timeout, and then a replay.

mod invoice;
mod with_backon;
mod with_reqwest_retry;
mod with_tower;

use std::time::Duration;

use frameworks::{Billing, Turn, print_records, print_verdicts};
use invoice::Invoice;
use tracing_subscriber::prelude::*;
use tracing_tool_audit::MemorySink;
use tracing_tool_audit::verdict::{Rules, judge};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let sink = MemorySink::new();
    tracing_subscriber::registry().with(tracing_tool_audit::layer().with_sink(sink.clone())).init();

    let billing = Billing::start([Turn::Status(500), Turn::Stall, Turn::Answer].repeat(3)).await?;
    let client = frameworks::client()?;
    let invoice = |key: &str| Invoice {
        url: billing.url().into(),
        key: key.into(),
        timeout: Duration::from_secs(1),
    };
    // However each ends, the records say how.
    _ = with_backon::send(&client, &invoice("order-1")).await;
    _ = with_tower::send(&client, &invoice("order-2")).await;
    _ = with_reqwest_retry::send(&client, &invoice("order-3")).await;

    let records = sink.records();
    print_records("One record for each attempt, by backon, tower and reqwest-retry:", &records);
    print_verdicts("The 500 and the timeout may both have acted:", &judge(&records, Rules::new()));
    let trusting = Rules::new().with_trusted_key("billing.*", Rules::KEY_LIFETIME);
    print_verdicts("If billing honours keys, only one did:", &judge(&records, trusting));
    Ok(())
}
