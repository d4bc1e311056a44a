//! Files in, records out.

mod bytes;
mod containers;
mod embedded;
mod follow;
mod found;
mod framed;
mod journald;
mod json;
pub(crate) mod keys;
mod marks;
mod objects;
mod otlp_json;
mod otlp_traces;
mod progress;
mod search;
mod settings;
mod stream;
mod tail;
mod window;

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use tracing_tool_audit::ParseError;
use tracing_tool_audit::journal::{Entry, Reader};
use tracing_tool_audit::live::ResolutionFile;
use tracing_tool_audit::verdict::{Damage, Ledger};

pub(crate) use bytes::{MAX_LINE_BYTES, check_expansion, decoded, decompressed};
pub(crate) use follow::{Event, Logs};
pub(crate) use found::{Item, Reading};
pub(crate) use json::{leaves, members};
pub(crate) use settings::Settings;

use self::found::Found;
use self::progress::Progress;
use crate::text::note;

/// Of a journal's files other than its segments.
const JOURNAL_ENDINGS: [&str; 10] = [
    ".lock",
    ".inflight",
    ".cursor",
    ".forwarding",
    ".set-aside",
    ".starting",
    ".draft",
    ".tally",
    ".seals",
    "sealer.state",
];

/// Adds the records in `paths` to the ledger. One thread parses while this one adds.
pub(crate) fn read(paths: &[PathBuf], settings: &Settings, ledger: &mut Ledger) -> Result<Reading> {
    let standard_input = [PathBuf::from("-")];
    let paths = if paths.is_empty() { &standard_input } else { paths };
    let (batches, received) = mpsc::sync_channel::<Vec<Item>>(4);
    let (used, to_reuse) = mpsc::channel();
    std::thread::scope(|scope| {
        let reader = scope.spawn(move || {
            let progress = Progress::over(paths);
            let mut found = Found::new(
                settings,
                Box::new(move |batch| {
                    let _ = batches.send(batch);
                    // Freed by the thread that allocated them, which the allocator is far quicker at.
                    to_reuse.try_recv().unwrap_or_default()
                }),
            );
            paths.iter().try_for_each(|path| read_path(path, &progress, &mut found))?;
            Ok(found.finish())
        });
        for batch in received {
            for item in &batch {
                match item {
                    Item::Closed(record) => ledger.add(record),
                    Item::Open(record) => ledger.add_open(record),
                    Item::Damage(damage) => ledger.add_damage(damage.clone()),
                    Item::SpanPassedOver => {}
                    Item::Running(writer, read_at) => ledger.add_running_writer(writer, *read_at),
                }
            }
            let _ = used.send(batch);
        }
        reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn read_path(path: &Path, progress: &Progress, found: &mut Found) -> Result<()> {
    if path == Path::new("-") {
        if io::stdin().is_terminal() {
            note(
                "reading records from the terminal; name a file or a journal directory instead, or end with Ctrl-D",
            );
        }
        found.begin("standard input");
        return stream::read("standard input", progress.counting(io::stdin().lock()), found);
    }
    if path.is_dir() {
        return read_directory(path, progress, found);
    }
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    let name = path.display().to_string();
    found.begin(&name);
    stream::read(&name, progress.counting(file), found)
}

fn read_directory(dir: &Path, progress: &Progress, found: &mut Found) -> Result<()> {
    let began = SystemTime::now();
    let journal = Reader::open(dir)?;
    found.begin(&dir.display().to_string());
    journal
        .running_writers()
        .iter()
        .for_each(|writer| found.push(Item::Running(writer.clone(), began)));
    for entry in journal {
        progress.count_record();
        match entry? {
            Entry::Closed(record) | Entry::Interrupted(record) => found.call(record, false),
            Entry::Open(record) => found.call(record, true),
            Entry::Damaged { path, line, error: error @ ParseError::NewerVersion(_), .. } => {
                bail!("{}:{line}: {error}", path.display())
            }
            Entry::Damaged { path, line, error, text, .. } => {
                found.damage(Damage::new(path.display().to_string(), line, error).with_text(&text))
            }
            other => bail!("{}: cannot make sense of {other:?}", dir.display()),
        }
    }
    // Segments that were archived, or logs that were put beside them.
    let (mut logs, mut is_journal) = (Vec::new(), false);
    for name in files_in(dir)? {
        let path = dir.join(&name);
        if is_journal_s_own(&name) {
            is_journal = true;
        } else if path == ResolutionFile::in_journal(dir).path() {
            // It is read with the settings.
        } else if is_log(&name) && (path.is_file() || path.is_dir()) {
            logs.push(path);
        } else {
            found.reading.unread.push(path.display().to_string());
        }
    }
    if !is_journal && !logs.is_empty() {
        // It is only the folder of the inputs that follow.
        found.reading.inputs.pop();
    }
    logs.iter().try_for_each(|path| read_path(path, progress, found))
}

/// `app.log`, and what rotation makes of it: `app.log.2.gz`, `app.jsonl-20261225`.
fn is_log(name: &str) -> bool {
    let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-' | '_'));
    [".jsonl", ".ndjson", ".log"].iter().any(|ending| name.ends_with(ending))
}

fn is_journal_s_own(name: &str) -> bool {
    Reader::is_segment(name) || JOURNAL_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// An empty directory may be one whose service has not started yet.
pub(crate) fn may_be_journal(dir: &Path) -> Result<bool> {
    let names = files_in(dir)?;
    let is_sign =
        |name: &str| matches!(name, "recovery.lock" | "sealer.lock") || Reader::is_segment(name);
    Ok(names.is_empty() || names.iter().any(|name| is_sign(name)))
}

/// What a journal's directory holds beside the journal.
pub(crate) fn other_files(dir: &Path) -> Result<Vec<String>> {
    let resolutions = ResolutionFile::in_journal(dir);
    let mut names = files_in(dir)?;
    names.retain(|name| !is_journal_s_own(name) && dir.join(name) != resolutions.path());
    Ok(names)
}

fn files_in(dir: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(dir).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries.with_context(|| format!("cannot list {}", dir.display()))?;
    let mut names: Vec<_> =
        entries.iter().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    Ok(names)
}
