//! A night of billing over real HTTP, with timeouts and retries, and what the records make of it.
//!
//! `cargo run --example incident [FOLDER]` leaves the records and the billing service's export in
//! FOLDER, `target/incident` by default.

mod billing;
mod client;

use std::fs::{self, File};
use std::path::PathBuf;

use billing::Billing;
use client::{Job, send_invoice};
use tracing_subscriber::prelude::*;
use tracing_tool_audit::MemorySink;
use tracing_tool_audit::verdict::{Rules, judge};

const JOBS: [Job; 6] = [
    Job { run_id: "run-8840", account: "ACC-1001", amount: 120.0, max_attempts: 3 },
    // Times out after succeeding, and the retry is answered "already sent".
    Job { run_id: "run-8841", account: "ACC-1187", amount: 250.0, max_attempts: 3 },
    // The queue delivers this job twice, and the guard that should catch it is broken.
    Job { run_id: "run-8842", account: "ACC-3003", amount: 980.5, max_attempts: 3 },
    Job { run_id: "run-8842", account: "ACC-3003", amount: 980.5, max_attempts: 3 },
    // Refused.
    Job { run_id: "run-8843", account: "ACC-4004", amount: 75.0, max_attempts: 3 },
    // Times out after succeeding, and is never retried.
    Job { run_id: "run-8844", account: "ACC-5005", amount: 410.0, max_attempts: 1 },
];

fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let folder =
        PathBuf::from(std::env::args_os().nth(1).unwrap_or_else(|| "target/incident".into()));
    fs::create_dir_all(&folder)?;

    let memory = MemorySink::new();
    let audit = tracing_tool_audit::layer()
        .with_writer(std::io::stdout)
        .with_writer(File::create(folder.join("records.jsonl"))?)
        .with_sink(memory.clone());
    tracing_subscriber::registry().with(audit).init();

    let billing = Billing::start()?;
    println!("One record for each call, written when the call ends:\n");
    JOBS.iter().for_each(|job| send_invoice(&billing.url, job));
    fs::write(folder.join("billing.csv"), billing.export_csv())?;

    println!("\nWhat the records say, beside what the billing service really holds:\n");
    println!("{:<23} {:<6} {:<14} {:<7} billing holds", "action", "calls", "verdict", "times");
    let invoices = billing.invoices();
    for action in judge(memory.records(), Rules::new()).actions() {
        let key = action.idempotency_key().unwrap_or_default();
        let held = invoices.iter().filter(|invoice| invoice.key == key);
        let held: Vec<_> = held.map(|invoice| invoice.id.as_str()).collect();
        let times = match (action.at_least(), action.at_most()) {
            (least, most) if least == most => least.to_string(),
            (least, most) => format!("{least} to {most}"),
        };
        let held = if held.is_empty() { "nothing".to_owned() } else { held.join(", ") };
        println!("{key:<23} {:<6} {:<14} {times:<7} {held}", action.calls(), action.verdict());
    }
    println!("\nThe records and the billing export are in {}.", folder.display());
    Ok(())
}
