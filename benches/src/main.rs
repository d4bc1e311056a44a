//! `cargo run --release -p benches [NAME…]`, with the names of [`BENCHMARKS`]; all by default.
//!
//! Each figure is measured in a process of its own, beside its peer in the same run.

mod blocked;
mod forward;
mod guarded;
mod instructions;
mod live;
#[path = "../../tests/support/postgres.rs"]
mod postgres;
mod process;
mod proxy;
mod reconcile;
#[path = "../../tests/support/records.rs"]
mod records;
mod report;
mod subjects;
mod time;
mod verify;
mod watch;

use anyhow::{Result, bail};

type Benchmark = fn() -> Result<()>;

const BENCHMARKS: [(&str, Benchmark); 11] = [
    ("instructions", instructions::run),
    ("time", time::run),
    ("report", report::run),
    ("reconcile", reconcile::run),
    ("live", live::run),
    ("watch", watch::run),
    ("guarded", guarded::run),
    ("blocked", blocked::run),
    ("proxy", proxy::run),
    ("forward", forward::run),
    ("verify", verify::run),
];

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--count", subject, work, times] => instructions::child(subject, work, times.parse()?),
        ["--time", subject, threads, calls] => {
            time::child(subject, threads.parse()?, calls.parse()?)
        }
        ["--claims", dir] => live::child(dir),
        ["--mcp-server"] => proxy::server(),
        [] => BENCHMARKS.iter().try_for_each(|(_, run)| run()),
        ref names => names.iter().copied().try_for_each(run),
    }
}

fn run(name: &str) -> Result<()> {
    match BENCHMARKS.iter().find(|(known, _)| *known == name) {
        Some((_, run)) => run(),
        None => bail!("found {name:?}, expected one of {:?}", BENCHMARKS.map(|(name, _)| name)),
    }
}
