//! The answer as one self-contained page. The template escapes every value.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use askama::Template;
use tracing_tool_audit::verdict::Subject;

use super::summary::{self, Total};
use super::timeline::Timeline;
use super::words::{self, Told};
use super::{View, coverage};
use crate::answer::Answer;
use crate::text::short;

/// Past this a browser takes too long to open the page.
const MOST_CARDS: usize = 20_000;
const MOST_SETTLED: usize = 500;
const MOST_ATTEMPTS: usize = 30;

#[derive(Template)]
#[template(path = "page.html", whitespace = "minimize")]
struct Page {
    headline: String,
    totals: Vec<(&'static str, Vec<Total>)>,
    coverage: Vec<(&'static str, String)>,
    unmapped: Vec<(u64, String)>,
    findings: usize,
    left_out: usize,
    lists_settled: bool,
    cards: Vec<Card>,
}

struct Card {
    tone: &'static str,
    told: Told,
    timeline: Option<Timeline>,
}

/// With its name forgotten, `--html` takes the first input for the page.
pub(crate) fn check_may_overwrite(path: &Path) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let mut head = Vec::new();
    File::open(path)
        .and_then(|file| file.take(1024).read_to_end(&mut head))
        .with_context(|| format!("cannot tell whether {} may be overwritten", path.display()))?;
    let head = String::from_utf8_lossy(&head);
    let is_earlier_page =
        head.starts_with("<!doctype html>") && head.contains("<title>Tool call audit</title>");
    ensure!(
        head.is_empty() || is_earlier_page,
        "--html would overwrite {}, which is not a page that this command wrote; name another file for the page",
        path.display()
    );
    Ok(())
}

pub(super) fn write(answer: &Answer, view: View, path: &Path) -> io::Result<()> {
    let findings = answer.findings();
    let lists_settled = view == View::Timelines || answer.report.actions().len() <= MOST_SETTLED;
    let settled = answer
        .report
        .actions()
        .filter(|&action| lists_settled && !answer.is_finding(Subject::Action(action)))
        .map(Subject::Action);
    let needing = findings.iter().map(|finding| (Some(finding.concern), finding.subject));
    let mut subjects =
        needing.chain(words::found_in_export(answer).chain(settled).map(|subject| (None, subject)));
    let cards = subjects.by_ref().take(MOST_CARDS).map(|(concern, subject)| {
        let told = Told::new(concern, subject);
        Card {
            tone: concern
                .map_or("settled", |concern| if concern.is_grave() { "grave" } else { "open" }),
            told: Told { title: short(&told.title, 300), story: short(&told.story, 600), ..told },
            timeline: if let Subject::Action(action) = subject {
                Some(Timeline::of(action, MOST_ATTEMPTS))
            } else {
                None
            },
        }
    });
    let page = Page {
        cards: cards.collect(),
        left_out: subjects.count(),
        headline: summary::headline(answer),
        totals: summary::totals(answer),
        coverage: coverage::lines(answer, 100),
        unmapped: summary::unmapped_outcomes(answer, 20),
        findings: findings.len(),
        lists_settled,
    };
    let mut file = BufWriter::new(File::create(path)?);
    page.write_into(&mut file)?;
    file.flush()
}
