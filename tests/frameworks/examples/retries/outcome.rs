//! Words for how an HTTP attempt ended, which claim no more than is known.

use frameworks::Billing;
use reqwest::{Client, Response};
use tracing::Span;

/// A client on which one `send` is one request. After a redirect, even a refused connection would
/// not show that nothing was done.
pub fn client() -> reqwest::Result<Client> {
    Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .no_proxy()
        .build()
}

pub fn record_response(span: &Span, response: &Response) {
    let replayed = response.headers().get("idempotent-replayed").is_some_and(|is| is == "true");
    let outcome = match response.status().as_u16() {
        200 | 201 if replayed => "already sent",
        200 | 201 => "created",
        400 | 422 => "rejected",
        429 => "rate limited",
        // A 500 can come after the work is done.
        _ => "failed",
    };
    span.record("outcome", outcome).record("external_id", Billing::invoice_id(response));
    if !response.status().is_success() {
        span.record("error", response.status().to_string());
    }
}

pub fn record_error(span: &Span, error: &reqwest::Error) {
    let outcome = match error {
        // With no connection, no request left this process.
        _ if error.is_connect() => "not sent",
        _ if error.is_timeout() => "timeout",
        _ => "failed",
    };
    span.record("outcome", outcome).record("error", error.to_string());
}
