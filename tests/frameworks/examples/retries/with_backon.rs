//! backon calls a closure for each attempt, so the span is made there.

use backon::{ConstantBuilder, Retryable};
use reqwest::{Client, Response};

use super::invoice::{Invoice, PAUSE, RETRIES};
use super::outcome::{record_error, record_response};

pub async fn send(client: &Client, invoice: &Invoice) -> anyhow::Result<Response> {
    let backoff = ConstantBuilder::new().with_delay(PAUSE).with_max_times(RETRIES as usize);

    let attempts = invoice.attempts();
    let attempt = || async {
        let span = attempts.next_span();
        (invoice.request(client).timeout(invoice.timeout).send().await)
            .inspect(|response| record_response(&span, response))
            .inspect_err(|error| record_error(&span, error))?
            .error_for_status()
    };
    Ok(attempt.retry(backoff).when(is_transient).await?)
}

fn is_transient(error: &reqwest::Error) -> bool {
    error.status().is_none_or(|status| status.is_server_error())
}
