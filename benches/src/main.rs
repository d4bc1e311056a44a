//! `cargo run --release -p benches [instructions] [time] [report] [forward] [verify]`; all by default.
//!
//! Each figure is measured in a process of its own, beside its peer in the same run.

mod forward;
mod instructions;
mod process;
mod report;
mod subjects;
mod time;
mod verify;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--count", subject, work, times] => instructions::child(subject, work, times.parse()?),
        ["--time", subject, threads, calls] => {
            time::child(subject, threads.parse()?, calls.parse()?)
        }
        [] => ["instructions", "time", "report", "forward", "verify"].into_iter().try_for_each(run),
        ref names => names.iter().copied().try_for_each(run),
    }
}

fn run(name: &str) -> Result<()> {
    match name {
        "instructions" => instructions::run(),
        "time" => time::run(),
        "report" => report::run(),
        "forward" => forward::run(),
        "verify" => verify::run(),
        _ => bail!("found {name:?}, expected instructions, time, report, forward or verify"),
    }
}
