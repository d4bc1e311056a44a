//! The code of a service that bills, with its audit.

use std::time::Duration;

use serde_json::{Value, json};
use tracing_tool_audit::{Attempts, Ending, run_span};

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
        let result = attempts.run_blocking(|| post(url, &key, &invoice), answered, failed);
        if result.is_ok_and(|(status, _)| status < 500) {
            return;
        }
    }
}

fn answered((status, answer): &(u16, Value)) -> Ending {
    let ending = match status {
        // This billing service answers 201 for a new invoice, and 200 for one that it already has.
        200 => Ending::replayed().with_outcome("already sent"),
        _ => Ending::http(*status),
    };
    let text = |key: &str| answer[key].as_str().unwrap_or_default();
    ending.with_id(text("id")).with_error(text("error"))
}

fn failed(error: &ureq::Error) -> Ending {
    match error {
        ureq::Error::Timeout(_) => Ending::timeout(),
        _ => Ending::unknown(),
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
