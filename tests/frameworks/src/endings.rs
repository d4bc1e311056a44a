//! What reqwest's answers and errors mean. Every recipe that calls over HTTP uses these.

use reqwest::{Client, Response};
use tracing_tool_audit::Ending;

use crate::Billing;

/// A client on which one `send` is one request. After a redirect, even a refused connection would
/// not show that nothing was done.
pub fn client() -> reqwest::Result<Client> {
    Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .no_proxy()
        .build()
}

pub fn answered(response: &Response) -> Ending {
    let replayed = response.headers().get("idempotent-replayed").is_some_and(|is| is == "true");
    let ending = match response.status() {
        status if status.is_success() && replayed => Ending::replayed(),
        status => Ending::http(status.as_u16()),
    };
    ending.with_id(Billing::invoice_id(response).unwrap_or_default())
}

pub fn failed(error: &reqwest::Error) -> Ending {
    match error.status() {
        Some(status) => Ending::http(status.as_u16()),
        None if error.is_connect() => Ending::not_sent(),
        None if error.is_timeout() => Ending::timeout(),
        None => Ending::unknown(),
    }
}
