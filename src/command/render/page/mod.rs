//! The answer as one self-contained page. The templates escape every value.

mod card;
mod choices;
mod entries;
mod links;
mod marked;

use askama::Template;

use self::card::Card;
use self::choices::Choices;
use self::links::Links;
use self::marked::Marked;
use super::{View, coverage, summary};
use crate::command::answer::Answer;
use crate::command::text::count;

/// However few the cards, past this a browser takes too long to open the page.
const MOST_BYTES: usize = 64 << 20;

#[derive(Template)]
#[template(path = "page.html", whitespace = "minimize")]
pub(super) struct Page<'a> {
    answer: &'a Answer,
    title: String,
    headline: String,
    coverage: Vec<(&'static str, Marked)>,
    /// What has no card, in words.
    left_out: Option<String>,
    unmapped: Vec<(u64, String)>,
    more_unmapped: usize,
    has_pseudonyms: bool,
    choices: Choices,
    /// As HTML.
    cards: Vec<String>,
}

impl<'a> Page<'a> {
    pub(super) fn of(answer: &'a Answer, view: View) -> askama::Result<Self> {
        let entries = entries::all(answer);
        let chosen = entries::that_fit(&entries, view);
        let links = Links::between(&answer.report, &chosen);
        let (mut cards, mut bytes, mut has_pseudonyms) = (Vec::new(), 0, false);
        for index in 0..chosen.len() {
            let card = Card::of(answer, &chosen, index, &links);
            has_pseudonyms |= card.has_pseudonyms();
            let card = card.render()?;
            bytes += card.len();
            if bytes > MOST_BYTES {
                break;
            }
            cards.push(card);
        }
        let findings = entries::count_findings(&entries);
        let findings_left_out = findings - entries::count_findings(&chosen[..cards.len()]);
        let unmapped = summary::unmapped_outcomes(answer, 20);
        Ok(Self {
            answer,
            title: title(answer, findings),
            headline: summary::headline(answer),
            coverage: coverage::lines(answer, 100)
                .into_iter()
                .map(|(heading, text)| (heading, Marked::words(&text)))
                .collect(),
            left_out: left_out(findings_left_out, entries.len() - cards.len() - findings_left_out),
            more_unmapped: answer.report.unmapped_outcomes().count() - unmapped.len(),
            unmapped,
            has_pseudonyms,
            choices: Choices::of(answer, &entries),
            cards,
        })
    }
}

fn title(answer: &Answer, findings: usize) -> String {
    let coverage = &answer.coverage;
    let is_partial = coverage.since.or(coverage.until).is_some()
        || coverage::lines(answer, 1).iter().any(|(heading, _)| ["only", "note"].contains(heading));
    match findings {
        0 if is_partial => "Nothing needs attention in what was checked".to_owned(),
        0 => "Nothing needs attention".to_owned(),
        1 => "1 finding needs attention".to_owned(),
        many => format!("{many} findings need attention"),
    }
}

fn left_out(findings: usize, settled: usize) -> Option<String> {
    let parts: Vec<_> = [(findings, "finding"), (settled, "settled item")]
        .into_iter()
        .filter(|&(number, _)| number > 0)
        .map(|(number, thing)| count(number as u64, thing))
        .collect();
    (!parts.is_empty()).then(|| parts.join(" and "))
}
