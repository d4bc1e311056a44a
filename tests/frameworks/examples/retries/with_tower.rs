//! In a tower stack, the call is run below the retry and above the timeout.

use frameworks::{answered, failed};
use reqwest::{Client, Request, Response};
use tokio::time::{Sleep, sleep};
use tower::retry::Policy;
use tower::timeout::error::Elapsed;
use tower::{BoxError, ServiceBuilder, ServiceExt};
use tracing_tool_audit::Ending;

use super::invoice::{Invoice, PAUSE, RETRIES};

type Answer = Result<Response, BoxError>;

pub async fn send(client: &Client, invoice: &Invoice) -> anyhow::Result<Response> {
    let attempts = invoice.attempts();
    let service = ServiceBuilder::new()
        .retry(RetriesLeft(RETRIES))
        .map_future(|call| attempts.run(call, answered, failed_in_stack))
        .timeout(invoice.timeout)
        .service(client.clone());
    let answer = service.oneshot(invoice.request(client).build()?).await;
    Ok(answer.map_err(anyhow::Error::from_boxed)?.error_for_status()?)
}

fn failed_in_stack(error: &BoxError) -> Ending {
    match error.downcast_ref() {
        Some(error) => failed(error),
        None if error.is::<Elapsed>() => Ending::timeout(),
        None => Ending::unknown(),
    }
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
