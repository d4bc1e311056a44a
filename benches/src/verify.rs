//! `tool-audit verify` beside `sha256sum` on the same files, and how sealing grows with a journal.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::{median, output, repository, tool_audit, usage};
use crate::report::{Shape, write_records};

const RECORDS: usize = 1_000_000;
const SEALS: usize = 1000;
const SEGMENTS: usize = 5;

pub(crate) fn run() -> Result<()> {
    let tool_audit = tool_audit()?;
    let dir = tempfile::tempdir_in(repository("target"))?;
    let [source, key, journal] = ["records", "key", "journal"].map(|name| dir.path().join(name));
    write_records(&source, RECORDS as u64, Shape::Usual)?;
    fs::create_dir(&journal)?;
    let public = output(Command::new(&tool_audit).args(["seal", "--new-key"]).arg(&key))?;

    let records = fs::read_to_string(&source)?;
    let lines: Vec<_> = records.split_inclusive('\n').collect();
    let mut sealing = Vec::new();
    for (seal, lines) in lines.chunks(RECORDS / SEALS).enumerate() {
        let name = format!("5e1f0c7a9b3d2e48-{:06}.jsonl", 1 + seal * SEGMENTS / SEALS);
        let mut segment = File::options().create(true).append(true).open(journal.join(name))?;
        segment.write_all(lines.concat().as_bytes())?;
        let sealed =
            usage(&tool_audit, |command| command.arg("seal").arg(&journal).arg("--key").arg(&key))?;
        sealing.push(sealed.seconds);
    }

    let files = fs::read_dir(&journal)?.map(|entry| Ok(entry?.path()));
    let files = files.collect::<Result<Vec<_>>>()?;
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..5 {
        let verified = usage(&tool_audit, |command| {
            command.arg("verify").arg(&journal).args(["--public-key", public.trim()])
        })?;
        let expected = format!("intact: {RECORDS} lines");
        ensure!(verified.stdout.starts_with(&expected), "{}", verified.stdout);
        ours.push(verified);
        theirs.push(usage(Path::new("sha256sum"), |command| command.args(&files))?);
    }
    let [ours, theirs] = [ours, theirs].map(|runs| median(runs, |run| run.seconds));
    let (megabytes, ratio) = (records.len() / 1_000_000, ours.seconds / theirs.seconds);
    println!("\n| {megabytes} MB under {SEALS} seals | Seconds | Peak MiB |\n|---|--:|--:|");
    println!("| tool-audit verify | {:.2} | {:.0} |", ours.seconds, ours.peak_mib);
    println!("| sha256sum | {:.2} | {:.0} |", theirs.seconds, theirs.peak_mib);
    println!("\nverify takes {ratio:.2} times the time of sha256sum.");
    let [first, last] = [&sealing[..100], &sealing[SEALS - 100..]]
        .map(|runs| 1000.0 * median(runs.to_vec(), |&seconds| seconds));
    println!(
        "A seal takes {first:.1} ms among the first hundred, and {last:.1} ms among the last."
    );
    Ok(())
}
