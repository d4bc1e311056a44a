//! The answer as one self-contained page. The template escapes every value.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use askama::Template;

use super::View;
use super::summary::{self, Total};
use super::text::short;
use super::timeline::Timeline;
use crate::findings::{Answer, Subject, Told};

/// Past this a browser takes too long to open the page.
const MOST_CARDS: usize = 20_000;
const MOST_SETTLED: usize = 500;
const MOST_ATTEMPTS: usize = 30;

#[derive(Template)]
#[template(path = "page.html", whitespace = "minimize")]
struct Page {
    headline: String,
    totals: Vec<(&'static str, Vec<Total>)>,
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

pub(super) fn write(answer: &Answer, view: View, path: &Path) -> io::Result<()> {
    let findings = answer.findings();
    let lists_settled = view == View::Timelines || answer.report.actions().len() <= MOST_SETTLED;
    let settled = answer
        .report
        .actions()
        .filter(|action| lists_settled && !action.needs_attention())
        .map(Subject::Action);
    let needing = findings.iter().map(|&(concern, subject)| (Some(concern), subject));
    let mut subjects =
        needing.chain(answer.recovered().chain(settled).map(|subject| (None, subject)));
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
        unmapped: summary::unmapped_outcomes(answer, 20),
        findings: findings.len(),
        lists_settled,
    };
    let mut file = BufWriter::new(File::create(path)?);
    page.write_into(&mut file)?;
    file.flush()
}
