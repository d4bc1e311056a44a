//! Draining a backlog: the forwarder beside the Collector's own file receiver.
//!
//! Both end in the same file exporter, and the clock stops when its file has every record.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::process::{repository, tool, tool_audit, usage};
use crate::report::{Shape, write_records};

struct Collector(Child);

impl Collector {
    fn start(
        configuration: &str,
        more: &[&str],
        journal: &Path,
        scratch: &Path,
        http: &str,
    ) -> Result<Self> {
        let log = scratch.join("log");
        let mut command = Command::new(tool("collector")?);
        command.arg("--config").arg(repository("examples/collector").join(configuration));
        command.arg("--feature-gates=stanza.synchronousLogEmitter");
        command.args(
            ["service::telemetry::metrics::level: none"]
                .iter()
                .chain(more)
                .map(|yaml| format!("--config=yaml:{yaml}")),
        );
        command.envs([("AUDIT_HTTP_LISTEN", http), ("AUDIT_GRPC_LISTEN", "127.0.0.1:0")]);
        command.envs([
            ("AUDIT_JOURNAL", journal),
            ("AUDIT_STATE", scratch),
            ("AUDIT_OUTPUT", &scratch.join("output")),
        ]);
        let mut collector = Self(command.stderr(File::create(&log)?).spawn()?);
        while !fs::read_to_string(&log)?.contains("Everything is ready") {
            ensure!(collector.0.try_wait()?.is_none(), "{}", fs::read_to_string(&log)?);
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(collector)
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Seconds for the file receiver to get every record out.
fn by_file_receiver(journal: &Path, records: usize, more: &[&str]) -> Result<f64> {
    let scratch = tempfile::tempdir_in(repository("target"))?;
    let _collector = Collector::start("journal.yaml", more, journal, scratch.path(), "")?;
    let (began, output) = (Instant::now(), scratch.path().join("output"));
    let (mut lines, mut line, mut arrived) = (None, String::new(), 0);
    while arrived < records {
        ensure!(began.elapsed() < Duration::from_mins(10), "only {arrived} records arrived");
        lines = lines.or_else(|| File::open(&output).ok().map(BufReader::new));
        lines.iter_mut().try_for_each(|lines| lines.read_line(&mut line).map(drop))?;
        if line.ends_with('\n') {
            arrived += std::mem::take(&mut line).matches("observedTimeUnixNano").count();
        } else {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
    Ok(began.elapsed().as_secs_f64())
}

pub(crate) fn run() -> Result<()> {
    let tool_audit = tool_audit()?;
    println!("\n| Draining a backlog | Records | Records a second | Peak MiB |\n|---|--:|--:|--:|");
    for records in [200_000, 1_000_000] {
        let (journal, scratch) = (
            tempfile::tempdir_in(repository("target"))?,
            tempfile::tempdir_in(repository("target"))?,
        );
        write_records(
            &journal.path().join("5e1f0c7a9b3d2e48-000001.jsonl"),
            records,
            Shape::Usual,
        )?;
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        let collector =
            Collector::start("otlp.yaml", &[], journal.path(), scratch.path(), &address)?;
        let endpoint = format!("--endpoint=http://{address}");
        let ours = usage(&tool_audit, |command| {
            command.args(["forward", "--once", &endpoint]).arg(journal.path())
        })?;
        ensure!(
            ours.stdout.starts_with(&format!("{records} records delivered")),
            "{}",
            ours.stdout
        );
        println!(
            "| tool-audit forward | {records} | {:.0} | {:.0} |",
            records as f64 / ours.seconds,
            ours.peak_mib
        );
        drop(collector);

        let only_parsing = ["service::pipelines::logs::processors: []"];
        let peers = [
            ("file receiver, as shipped", &[][..]),
            ("file receiver, only parsing", &only_parsing),
        ];
        for (peer, more) in peers.into_iter().filter(|_| records == 200_000) {
            println!(
                "| {peer} | {records} | {:.0} | |",
                records as f64 / by_file_receiver(journal.path(), records as usize, more)?
            );
        }
    }
    Ok(())
}
