//! The code of a service that bills, with its audit spans.

use std::time::Duration;

use serde_json::{Value, json};
use tracing_tool_audit::{Attempts, run_span};

pub(crate) struct Job {
    pub(crate) run_id: &'static str,
    pub(crate) account: &'static str,
    pub(crate) amount: f64,
    pub(crate) max_attempts: u32,
}

pub(crate) fn send_invoice(url: &str, job: &Job) {
    let _run = run_span!("job", run_id = job.run_id, node = "send_invoice").entered();
    let key = format!("{}:send_invoice", job.run_id);
    let invoice = json!({"account": job.account, "amount": job.amount});
    let attempts =
        Attempts::new("billing.create_invoice").idempotency_key(&key).arguments(&invoice);

    for _ in 0..job.max_attempts {
        let span = attempts.next_span();
        let (outcome, answer) = match post(url, &key, &invoice) {
            Ok((201, answer)) => ("created", answer),
            Ok((200, answer)) => ("already sent", answer),
            Ok((400 | 422, answer)) => ("rejected", answer),
            // None of these says that nothing was done, so none is worded as if it did.
            Ok((_, answer)) => ("failed", answer),
            Err(ureq::Error::Timeout(_)) => ("timeout", Value::Null),
            Err(error) => ("failed", json!({"error": error.to_string()})),
        };
        span.record("outcome", outcome)
            .record("external_id", answer["id"].as_str())
            .record("error", answer["error"].as_str());
        if !matches!(outcome, "timeout" | "failed") {
            return;
        }
    }
}

fn post(url: &str, key: &str, invoice: &Value) -> Result<(u16, Value), ureq::Error> {
    let request = ureq::post(url).header("Idempotency-Key", key).config();
    let request = request
        .timeout_global(Some(Duration::from_secs(1)))
        .http_status_as_error(false)
        .proxy(None);
    let mut response = request.build().send(invoice.to_string())?;
    let answer = serde_json::from_str(&response.body_mut().read_to_string()?).unwrap_or_default();
    Ok((response.status().as_u16(), answer))
}
