//! In a tower stack, the span goes below the retry and above the timeout.

use reqwest::{Client, Request, Response};
use tokio::time::{Sleep, sleep};
use tower::retry::Policy;
use tower::timeout::error::Elapsed;
use tower::{BoxError, ServiceBuilder, ServiceExt};
use tracing::Span;

use super::invoice::{Invoice, PAUSE, RETRIES};
use super::outcome::{record_error, record_response};

type Answer = Result<Response, BoxError>;

pub async fn send(client: &Client, invoice: &Invoice) -> anyhow::Result<Response> {
    let attempts = invoice.attempts();
    let service = ServiceBuilder::new()
        .retry(RetriesLeft(RETRIES))
        .map_future(|call| audited(attempts.next_span(), call))
        .timeout(invoice.timeout)
        .service(client.clone());
    let answer = service.oneshot(invoice.request(client).build()?).await;
    Ok(answer.map_err(anyhow::Error::from_boxed)?.error_for_status()?)
}

async fn audited(span: Span, call: impl Future<Output = Answer>) -> Answer {
    let answer = call.await;
    match &answer {
        Ok(response) => record_response(&span, response),
        Err(error) if error.is::<Elapsed>() => _ = span.record("outcome", "timeout"),
        Err(error) => match error.downcast_ref() {
            Some(error) => record_error(&span, error),
            None => _ = span.record("error", error.to_string()),
        },
    }
    answer
}

#[derive(Clone)]
struct RetriesLeft(u32);

impl Policy<Request, Response, BoxError> for RetriesLeft {
    type Future = Sleep;

    fn retry(&mut self, _: &mut Request, answer: &mut Answer) -> Option<Sleep> {
        self.0 = self.0.checked_sub(1)?;
        let is_final = answer.as_ref().is_ok_and(|response| !response.status().is_server_error());
        (!is_final).then(|| sleep(PAUSE))
    }

    fn clone_request(&mut self, request: &Request) -> Option<Request> {
        request.try_clone()
    }
}
