//! reqwest-retry runs the middleware after it once for each attempt, with the same extensions.

use frameworks::{answered, failed};
use http::Extensions;
use reqwest::{Client, Request, Response};
use reqwest_middleware::{ClientBuilder, Error, Middleware, Next, RequestBuilder};
use reqwest_retry::RetryTransientMiddleware;
use reqwest_retry::policies::ExponentialBackoff;
use tracing_tool_audit::{Attempts, Ending};

use super::invoice::{Invoice, PAUSE, RETRIES};

pub async fn send(client: &Client, invoice: &Invoice) -> anyhow::Result<Response> {
    let request = invoice.request(client).timeout(invoice.timeout).build()?;
    let backoff =
        ExponentialBackoff::builder().retry_bounds(PAUSE, PAUSE).build_with_max_retries(RETRIES);

    let client = ClientBuilder::new(client.clone())
        .with(RetryTransientMiddleware::new_with_policy(backoff))
        .with(Audit)
        .build();
    let request = RequestBuilder::from_parts(client, request).with_extension(invoice.attempts());
    Ok(request.send().await?.error_for_status()?)
}

/// Records the requests that carry [`Attempts`], and lets the others pass.
struct Audit;

#[async_trait::async_trait]
impl Middleware for Audit {
    async fn handle(
        &self,
        request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> Result<Response, Error> {
        match extensions.get::<Attempts>().cloned() {
            Some(attempts) => attempts.run(next.run(request, extensions), answered, failure).await,
            None => next.run(request, extensions).await,
        }
    }
}

fn failure(error: &Error) -> Ending {
    match error {
        Error::Reqwest(error) => failed(error),
        Error::Middleware(_) => Ending::unknown(),
    }
}
