//! Files in, records out.

mod bytes;
mod connection;
mod containers;
mod database;
mod directory;
mod embedded;
mod follow;
mod framed;
mod intake;
mod journald;
mod json;
pub(crate) mod keys;
pub(super) mod marks;
mod objects;
mod otlp_json;
mod otlp_traces;
mod progress;
mod search;
mod settings;
mod signs;
mod skim;
mod store;
mod stream;
mod tail;
mod tool_settings;
mod window;

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
pub(crate) use bytes::{MAX_LINE_BYTES, check_expansion, decoded, decompressed};
pub(crate) use database::Database;
pub(crate) use directory::{may_be_journal, other_files};
pub(crate) use follow::{Event, Logs, QUEUE};
pub(crate) use intake::{Item, Reading};
pub(crate) use json::leaves;
pub(crate) use settings::Settings;
pub(crate) use skim::skim;
pub(crate) use store::{is_store, judge_store, stores_among};
pub(crate) use tool_settings::{Repeats, WhereId};

use self::directory::{files_in, is_log};
use self::intake::Intake;
use self::progress::Progress;
use crate::ParseError;
use crate::command::text::note;
use crate::command::url;
use crate::journal::files::names;
use crate::journal::{Entry, Reader};
use crate::verdict::{Damage, Ledger};

/// Adds the records in `paths` to the ledger. One thread parses while this one adds.
pub(crate) fn read(paths: &[PathBuf], settings: &Settings, ledger: &mut Ledger) -> Result<Reading> {
    let standard_input = [PathBuf::from("-")];
    let paths = if paths.is_empty() { &standard_input } else { paths };
    let (batches, received) = mpsc::sync_channel::<Vec<Item>>(4);
    let (used, to_reuse) = mpsc::channel();
    std::thread::scope(|scope| {
        let reader = scope.spawn(move || {
            let progress = Progress::over(paths);
            let mut intake = Intake::new(
                settings,
                Box::new(move |batch| {
                    let _ = batches.send(batch);
                    // Freed by the thread that allocated them, which the allocator is far quicker at.
                    to_reuse.try_recv().unwrap_or_default()
                }),
            );
            paths.iter().try_for_each(|path| read_path(path, &progress, &mut intake))?;
            Ok(intake.finish())
        });
        for batch in received {
            batch.iter().for_each(|item| item.add_to(ledger));
            let _ = used.send(batch);
        }
        reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// What is in a log that is in memory.
pub(crate) fn items_in(log: &[u8], settings: &Settings) -> Result<Vec<Item>> {
    let (sender, batches) = mpsc::channel();
    let send_batch = move |batch| sender.send(batch).map(|()| Vec::new()).unwrap_or_default();
    let mut intake = Intake::new(settings, Box::new(send_batch));
    stream::read("", log, &mut intake)?;
    intake.finish();
    Ok(batches.into_iter().flatten().collect())
}

fn read_path(path: &Path, progress: &Progress, intake: &mut Intake) -> Result<()> {
    if path == Path::new("-") {
        if io::stdin().is_terminal() {
            note(
                "reading records from the terminal; name a file or a journal directory instead, or end with Ctrl-D",
            );
        }
        intake.begin("standard input");
        return stream::read("standard input", progress.bar.wrap_read(io::stdin().lock()), intake);
    }
    if url::is_database(path) {
        intake.begin(&path.display().to_string());
        let mut database = Database::open(path)?;
        return match intake.only_key.clone() {
            Some(key) => database.read_key(&key, |case| intake.case(case)),
            None => database.read(|case| intake.case(case)),
        };
    }
    if !intake.is_new(path) {
        return Ok(());
    }
    if path.is_dir() {
        return read_directory(path, progress, intake);
    }
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    let name = path.display().to_string();
    intake.begin(&name);
    stream::read(&name, progress.bar.wrap_read(file), intake)
}

fn read_directory(dir: &Path, progress: &Progress, intake: &mut Intake) -> Result<()> {
    let began = SystemTime::now();
    let journal = Reader::open(dir)?;
    intake.begin(&dir.display().to_string());
    for writer in journal.running_writers() {
        intake.push(Item::Running(writer.clone(), began));
    }
    for entry in journal {
        progress.count_record();
        match entry? {
            Entry::Closed(record) | Entry::Interrupted(record) => intake.call(record, false),
            Entry::Open(record) => intake.call(record, true),
            Entry::Damaged { path, line, error: error @ ParseError::NewerVersion(_), .. } => {
                bail!("{}:{line}: {error}", path.display())
            }
            Entry::Damaged { path, line, error, text, .. } => {
                intake.damage(Damage::new(path.display().to_string(), line, error).with_text(&text))
            }
        }
    }
    // Segments that were archived, or logs that were put beside them.
    let (mut logs, mut is_journal) = (Vec::new(), false);
    for name in files_in(dir)? {
        let path = dir.join(&name);
        if names::is_in_a_journal(&name) {
            is_journal = true;
        } else if name == names::RESOLUTIONS {
            // It is read with the settings.
        } else if is_log(&name) && (path.is_file() || path.is_dir()) {
            logs.push(path);
        } else {
            intake.reading.unread.push(path.display().to_string());
        }
    }
    if !is_journal && !logs.is_empty() {
        // It is only the folder of the inputs that follow.
        intake.reading.inputs.pop();
    }
    let had_window = intake.reading.window.is_some();
    logs.iter().try_for_each(|path| read_path(path, progress, intake))?;
    if !had_window && intake.reading.window.is_some() {
        bail!("a log in {} is a window from ClickHouse; name that file by itself", dir.display());
    }
    Ok(())
}
