//! Answers out, as text, JSON, CSV or a page.

mod csv;
mod html;
mod json;
mod manual;
mod summary;
mod terminal;
mod text;
mod timeline;

use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};

pub(crate) use manual::manual;
pub(crate) use text::{clock, list};

use crate::args::Output;
use crate::findings::Answer;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum View {
    /// What needs attention.
    Findings,
    /// Every action, attempt by attempt.
    Timelines,
}

pub(crate) fn answer(answer: &Answer, output: &Output, view: View) -> Result<()> {
    if let Some(path) = &output.html {
        html::write(answer, view, path)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    if output.json || output.csv {
        answer.reading.damage.iter().take(20).for_each(|damage| note(&damage.to_string()));
    }
    if output.csv && !answer.gaps.is_empty() {
        note(&format!(
            "{} calls began and left no record, so they are in no row",
            answer.count("gaps")
        ));
    }
    to_stdout(|out| match view {
        _ if output.json => json::write(out, answer, view),
        _ if output.csv => csv::write(out, answer),
        View::Findings => terminal::findings(out, answer, output.all),
        View::Timelines => terminal::timelines(out, answer, output.all),
    })
}

/// A reader that has seen enough and closes the pipe is no error.
pub(crate) fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Says something on standard error.
pub(crate) fn note(message: &str) {
    let lines: Vec<_> = message.lines().map(text::visible).collect();
    let _ = writeln!(io::stderr(), "tool-audit: {}", lines.join("\n"));
}
