//! Instructions under callgrind, which do not depend on what else the machine is doing.

use std::hint::black_box;
use std::process::Command;

use anyhow::{Context, Result};
use tracing_tool_audit::{Attempts, Ending};

use crate::process::output;
use crate::subjects;

const TIMES: u32 = 10_000;
const ROUND: usize = 20;

pub(crate) fn child(subject: &str, work: &str, times: u32) -> Result<()> {
    subjects::install(subject, std::path::Path::new(""))?;
    let work = match work {
        "span" => subjects::other_span,
        "event" => subjects::other_event,
        "run" => run_call,
        "by hand" => call_by_hand,
        _ if subject == "json-subscriber" => subjects::call_and_event,
        _ => subjects::call,
    };
    // What the allocator does for the fmt layer swings by hundreds of instructions with how the heap
    // happens to lie. Keeping and freeing odd blocks along the way averages that out.
    let mut blocks = vec![Vec::<u8>::new(); 64];
    for round in 0..times as usize / ROUND {
        blocks[round * 7 % 64] = black_box(Vec::with_capacity(8 + round * 8191 % 1500));
        (0..ROUND).for_each(|_| work());
    }
    Ok(())
}

fn attempts() -> Attempts {
    let arguments = [("account", "ACC-1187"), ("amount", "250.00")];
    Attempts::new("billing.create_invoice")
        .idempotency_key("run-8841:send_invoice")
        .arguments(&arguments)
}

fn create_invoice() -> std::io::Result<&'static str> {
    black_box(Ok("inv-5521"))
}

fn run_call() {
    let made = |id: &&str| Ending::acted().with_id(id);
    _ = black_box(attempts().run_blocking(create_invoice, made, |_| Ending::unknown()));
}

/// The least that does the same. It does not even enter its span.
fn call_by_hand() {
    let span = attempts().next_span();
    match create_invoice() {
        Ok(id) => span.record("outcome", "done").record("external_id", id),
        Err(error) => span.record("outcome", "failed").record("error", error.to_string()),
    };
}

/// The difference between two run lengths leaves out starting and warming up.
fn count(subject: &str, work: &str) -> Result<f64> {
    let total = |times: u32| -> Result<f64> {
        let mut valgrind = Command::new("valgrind");
        valgrind
            .args(["--tool=callgrind", "--callgrind-out-file=/dev/null"])
            .arg(std::env::current_exe()?);
        let said = output(valgrind.args(["--count", subject, work, &times.to_string()]))?;
        Ok(said
            .lines()
            .find_map(|line| line.split_once("Collected : "))
            .context("callgrind gave no count")?
            .1
            .parse()?)
    };
    Ok((total(2 * TIMES)? - total(TIMES)?) / f64::from(TIMES))
}

pub(crate) fn run() -> Result<()> {
    println!("\n| One call, to a null writer | Instructions | Against ours |\n|---|--:|--:|");
    let ours = count("tracing-tool-audit", "call")?;
    println!("| tracing-tool-audit | {ours:.0} | |");
    for peer in [
        "JSON layer",
        "json-subscriber",
        "tracing-bunyan-formatter",
        "tracing-opentelemetry",
        "empty layer",
    ] {
        let theirs = count(peer, "call")?;
        println!("| {peer} | {theirs:.0} | {:.1} times |", theirs / ours);
    }

    println!("\n| One attempt of an `Attempts` | Instructions |\n|---|--:|");
    for work in ["run", "by hand"] {
        println!("| {work} | {:.0} |", count("tracing-tool-audit", work)?);
    }

    println!("\n| Not a tool call | Instructions | With our layer | Added |\n|---|--:|--:|--:|");
    for service in ["fmt", "filtered fmt"] {
        for work in ["span", "event"] {
            let (without, with) =
                (count(service, work)?, count(&format!("{service} + audit"), work)?);
            println!(
                "| {work}, {service} layer | {without:.0} | {with:.0} | {:.1}% |",
                (with / without - 1.0) * 100.0
            );
        }
    }
    Ok(())
}
