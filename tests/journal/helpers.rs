use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tracing_subscriber::prelude::*;
use tracing_tool_audit::journal::{Entry, Reader};
use tracing_tool_audit::{AuditLayer, Handle, Journal, Record, layer};

use crate::support::*;

pub(crate) fn install(journal: Journal) -> Handle {
    let layer = layer().with_journal(journal);
    let handle = layer.handle();
    tracing_subscriber::registry().with(layer).init();
    handle
}

pub(crate) fn journalled(dir: &Path) -> (AuditLayer, Handle, Errors) {
    let errors = Errors::default();
    let layer =
        layer().with_journal(Journal::open(dir).unwrap()).with_error_handler(errors.handler());
    let handle = layer.handle();
    (layer, handle, errors)
}

pub(crate) fn files(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> =
        paths.filter(|path| path.to_str().unwrap().ends_with(extension)).collect();
    paths.sort();
    paths
}

pub(crate) fn contents(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    files(dir, "").into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

/// The segments as `jq` would read them: every byte has to be part of a whole record.
pub(crate) fn written(dir: &Path) -> Vec<Record> {
    let mut records = Vec::new();
    for path in files(dir, ".jsonl") {
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.is_empty() || text.ends_with('\n'), "{path:?} is torn");
        records.extend(text.lines().map(|line| line.parse::<Record>().expect(line)));
    }
    records
}

pub(crate) fn entries(dir: &Path) -> Vec<Entry> {
    Reader::open(dir).unwrap().collect::<Result<_, _>>().unwrap()
}

/// Starts the running test again with `dir` as its role, and waits until it [`stands_by`].
pub(crate) fn worker(dir: &Path) -> Running {
    let mut command = child(dir.to_str().unwrap());
    let mut worker = Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(worker.0.stdout.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "standing by"));
    worker
}

/// Waits to be killed, or for the parent to end.
pub(crate) fn stands_by() -> ! {
    println!("standing by");
    let _ = std::io::stdin().read_line(&mut String::new());
    std::process::exit(1)
}
