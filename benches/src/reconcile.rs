//! `tool-audit reconcile` beside `report` on the same records, and beside a join in DuckDB.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tracing_tool_audit::Record;

use crate::process::{median, repository, tool, tool_audit, usage};
use crate::report::{Shape, write_records};

const ROWS: usize = 650_000;

/// The first of the recorded invoices, in an order of their own.
fn write_export(records: &Path, export: &Path) -> Result<()> {
    let mut rows = Vec::new();
    for line in BufReader::new(File::open(records)?).lines() {
        let record: Record = line?.parse()?;
        if let Some((id, key)) = record.external_id().zip(record.idempotency_key()) {
            let account = record.run_id().context("no run")?.replace("run", "ACC");
            rows.push(format!("{id},{key},{account},250.00,usd,Paid"));
        }
    }
    let mut file = BufWriter::new(File::create(export)?);
    writeln!(file, "id,key,account,amount,currency,status")?;
    // 7919 is prime, so this visits each row once.
    (0..ROWS).try_for_each(|at| writeln!(file, "{}", rows[at * 7919 % ROWS]))?;
    Ok(file.flush()?)
}

pub(crate) fn run() -> Result<()> {
    let (tool_audit, python) = (tool_audit()?, tool("python/bin/python")?);
    let dir = tempfile::tempdir_in(repository("target"))?;
    let (records, export) = (dir.path().join("records.jsonl"), dir.path().join("export.csv"));
    write_records(&records, 1_000_000, Shape::Usual)?;
    write_export(&records, &export)?;

    let mut runs = [(); 3].map(|()| Vec::new());
    for _ in 0..5 {
        runs[0].push(usage(&tool_audit, |command| command.arg("report").arg(&records))?);
        runs[1].push(usage(&tool_audit, |command| {
            let flags = "--id-column id --key-column key --compare amount=amount".split(' ');
            command.arg("reconcile").arg(&records).arg("--against").arg(&export).args(flags)
        })?);
        runs[2].push(usage(&python, |command| {
            command.arg(repository("benches/join.py")).arg(&records).arg(&export)
        })?);
    }
    let [report, reconcile, duckdb] = runs.map(|runs| median(runs, |run| run.seconds));
    for run in [&reconcile, &duckdb] {
        ensure!(
            run.stdout.contains(&format!("{ROWS} matched")),
            "expected {ROWS} matched: {}",
            run.stdout
        );
    }
    println!(
        "\n| A million records against {ROWS} rows | Seconds | Peak MiB | Against `report` |\n|---|--:|--:|--:|"
    );
    for (name, run) in [
        ("tool-audit report", &report),
        ("tool-audit reconcile", &reconcile),
        ("DuckDB, a join", &duckdb),
    ] {
        let (time, memory) = (run.seconds / report.seconds, run.peak_mib / report.peak_mib);
        println!(
            "| {name} | {:.2} | {:.0} | {time:.1} times the time, {memory:.1} times the memory |",
            run.seconds, run.peak_mib
        );
    }
    Ok(())
}
