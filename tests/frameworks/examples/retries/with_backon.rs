//! backon calls a closure for each attempt, so the call is run there.

use backon::{ConstantBuilder, Retryable};
use frameworks::{answered, failed};
use reqwest::{Client, Response};

use super::invoice::{Invoice, PAUSE, RETRIES};

pub async fn send(client: &Client, invoice: &Invoice) -> anyhow::Result<Response> {
    let backoff = ConstantBuilder::new().with_delay(PAUSE).with_max_times(RETRIES as usize);

    let attempts = invoice.attempts();
    let send = || async { invoice.request(client).timeout(invoice.timeout).send().await };
    let attempt = || async { attempts.run(send(), answered, failed).await?.error_for_status() };
    Ok(attempt.retry(backoff).when(is_transient).await?)
}

fn is_transient(error: &reqwest::Error) -> bool {
    error.status().is_none_or(|status| status.is_server_error())
}
