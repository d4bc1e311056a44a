//! One request with many effects, each of which is a call.

use std::collections::HashMap;

use frameworks::failed;
use reqwest::Client;
use serde::{Deserialize, Serialize};
use tracing_tool_audit::{Attempts, Ending, ToolCall};

#[derive(Serialize)]
pub struct Mail {
    pub key: String,
    pub to: String,
}

#[derive(Deserialize)]
struct Receipt {
    key: String,
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Sent(String),
    Refused(String),
}

pub async fn send_all(client: &Client, url: &str, mails: &[Mail]) -> reqwest::Result<()> {
    let open = |mail: &Mail| Attempts::new("mail.send").idempotency_key(&mail.key).next_span();
    let calls: HashMap<_, _> = mails.iter().map(|m| (&m.key, ToolCall::of(&open(m)))).collect();
    let receipts = post(client, url, mails).await.inspect_err(|error| {
        calls.values().for_each(|call| call.end(failed(error).with_error(error)));
    })?;
    for (call, receipt) in receipts.iter().filter_map(|r| Some((calls.get(&r.key)?, r))) {
        call.end(match &receipt.status {
            Status::Sent(id) => Ending::acted().with_id(id),
            Status::Refused(reason) => Ending::rejected().with_error(reason),
        });
    }
    Ok(())
}

async fn post(client: &Client, url: &str, mails: &[Mail]) -> reqwest::Result<Vec<Receipt>> {
    client.post(url).json(mails).send().await?.error_for_status()?.json().await
}
