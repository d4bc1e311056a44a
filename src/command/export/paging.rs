//! Detects an export that is incomplete, because its pages say that there are others.
//!
//! APIs name this differently, but say it in one of four ways: a flag, a cursor or link for the
//! next page, a count of pages, or a count of rows. So this looks at the words in each key's name.

use std::collections::BTreeSet;

use super::table::words;

/// A value of the page that is outside its rows.
pub(super) struct Sign {
    path: String,
    pub(super) text: String,
    /// The words of the whole path, and of its last name.
    words: Vec<String>,
    name: Vec<String>,
}

/// How much of the export has been read, this page included.
#[derive(Clone, Copy)]
pub(super) struct SoFar {
    pub(super) pages: u64,
    pub(super) rows: u64,
}

/// Words in the name of a way back, or of the way to this very page.
const BACKWARD: [&str; 8] =
    ["prev", "previous", "before", "start", "first", "self", "current", "sync"];
const CURSORS: [&str; 10] = [
    "cursor",
    "cursors",
    "continuation",
    "continue",
    "marker",
    "token",
    "after",
    "bookmark",
    "scroll",
    "evaluated",
];
const COUNTS: [&str; 7] = ["total", "count", "num", "nb", "number", "found", "remaining"];
/// What else the name of a count of rows may have in it.
const ROWS: [&str; 16] = [
    "of", "size", "value", "result", "results", "item", "items", "row", "rows", "record",
    "records", "entries", "elements", "hits", "matches", "odata",
];

/// The sign by which a page says that another follows.
pub(super) fn more_follows(signs: &[Sign], so_far: SoFar) -> Option<&Sign> {
    // A cursor is often there on the last page too.
    let says_last = signs
        .iter()
        .any(|sign| sign.flag() == Some(false) || (sign.is_empty() && sign.has(&["next"])));
    signs.iter().find(|sign| {
        sign.flag() == Some(true)
            || sign.counts_more(so_far)
            || sign.links_on()
            || (!says_last && sign.is_cursor())
    })
}

/// The sign by which a page shows a hole that no later page fills: it failed, or one before it is
/// not there. `before` is what was read before this page.
pub(super) fn hole(signs: &[Sign], before: SoFar) -> Option<&Sign> {
    signs.iter().filter(|sign| !sign.is_empty()).find(|sign| {
        let is_above = |most| sign.text.parse::<u64>().is_ok_and(|number| number > most);
        let name: Vec<_> = sign.name.iter().map(String::as_str).collect();
        match name[..] {
            _ if sign.has(&["error", "errors"]) => true,
            ["page"] | ["current", "page"] | ["page", "number"] => is_above(before.pages + 1),
            ["offset" | "skip"] | ["start", "at"] => is_above(before.rows),
            _ => before.pages == 0 && sign.has(&["prev", "previous"]),
        }
    })
}

/// A title or footer such as "Showing 50 of 2,000" or "Page 1 of 3".
pub(super) struct Part {
    shown: u64,
    all: u64,
    is_of_pages: bool,
}

impl Part {
    pub(super) fn said_by(text: &str) -> Option<Self> {
        let words = words(&without_grouping(text));
        let number = |at: Option<usize>| words.get(at?)?.parse::<u64>().ok();
        (1..words.len()).filter(|&at| words[at] == "of" && words[at - 1] != "as").find_map(|at| {
            Some(Self {
                // One word may stand between: "50 out of", "50 rows of".
                shown: number(Some(at - 1)).or(number(at.checked_sub(2)))?,
                all: number(Some(at + 1))?,
                is_of_pages: words[..at].iter().rev().nth(1).is_some_and(|word| word == "page"),
            })
        })
    }
}

/// The last of these remarks that speaks of parts, if it shows that there are more than were read.
pub(super) fn remark_says_more(remarks: &[String], rows: u64) -> Option<&str> {
    let parts: Vec<_> =
        remarks.iter().filter_map(|text| Some((text, Part::said_by(text)?))).collect();
    let pages: BTreeSet<_> =
        parts.iter().filter(|(_, part)| part.is_of_pages).map(|(_, part)| part.shown).collect();
    let (text, last) = parts.last()?;
    let read = if last.is_of_pages { pages.len() as u64 } else { rows };
    (last.shown.min(read) < last.all).then_some(text)
}

/// `2,000`, `2.000` and `2 000` become `2000`.
fn without_grouping(text: &str) -> String {
    let is_grouping = |at: usize, sign: char| {
        let digits_after = text[at + sign.len_utf8()..].bytes().take_while(u8::is_ascii_digit);
        (sign.is_whitespace() || ",.'".contains(sign))
            && text[..at].ends_with(|c: char| c.is_ascii_digit())
            && digits_after.count() == 3
    };
    text.char_indices().filter(|&(at, c)| !is_grouping(at, c)).map(|(_, c)| c).collect()
}

impl Sign {
    pub(super) fn new(path: &str, text: String) -> Self {
        let name = path.rsplit('.').find(|name| name.parse::<usize>().is_err() && *name != "value");
        Self {
            path: path.to_owned(),
            text,
            words: words(path),
            name: words(name.unwrap_or_default()),
        }
    }

    pub(super) fn quoted(&self) -> String {
        format!("{:?}: {:.60}", self.path, self.text)
    }

    fn has(&self, any: &[&str]) -> bool {
        self.words.iter().any(|word| any.contains(&word.as_str()))
    }

    fn is_named(&self, any: &[&str]) -> bool {
        self.name.iter().any(|word| any.contains(&word.as_str()))
    }

    fn is_empty(&self) -> bool {
        ["", "0", "-1", "false", "null"].contains(&self.text.to_lowercase().as_str())
    }

    /// For a flag about paging, whether it says that more follows.
    fn flag(&self) -> Option<bool> {
        let takes_digits = self.is_named(&["has", "is", "more"]);
        let value = match self.text.to_lowercase().as_str() {
            "true" | "yes" | "y" => true,
            "false" | "no" | "n" => false,
            digit @ ("0" | "1") if takes_digits => digit == "1",
            _ => return None,
        };
        if self.is_named(&BACKWARD) {
            None
        } else if self.is_named(&["more", "hasmore", "next"]) {
            Some(value)
        } else if self.is_named(&["last", "done", "final"]) {
            Some(!value)
        } else {
            // These say that something is missing, and their opposites say nothing of other pages.
            let is_lacking = if value {
                ["truncated", "incomplete", "partial"]
            } else {
                ["complete", "finished", "end"]
            };
            self.is_named(&is_lacking).then_some(true)
        }
    }

    /// `"next": "/p2"`, `{"rel": "next"}`, and a Link header that was copied in.
    fn links_on(&self) -> bool {
        let is_address = self.text.starts_with(['/', '?']) || self.text.contains("://");
        (self.has(&["next"]) && is_address)
            || self.text.eq_ignore_ascii_case("next")
            || self.text.replace('"', "").contains("rel=next")
    }

    fn is_cursor(&self) -> bool {
        let is_opaque_offset = self.is_named(&["offset"]) && self.text.parse::<f64>().is_err();
        let is_next = self.words.iter().any(|word| word.starts_with("next"));
        (is_next || is_opaque_offset || self.has(&CURSORS))
            && !self.has(&BACKWARD)
            && !self.is_empty()
    }

    fn counts_more(&self, so_far: SoFar) -> bool {
        let Ok(count) = self.text.replace(',', "").parse::<u64>() else { return false };
        let is_only = |others: &[&str]| {
            self.name.iter().all(|word| COUNTS.iter().chain(others).any(|known| known == word))
        };
        let is_of_pages = self.is_named(&["pages"])
            || (self.is_named(&["page"]) && self.is_named(&["count", "last", "total"]));
        if self.has(&["rate", "quota"]) {
            false
        } else if is_of_pages {
            is_only(&["of", "page", "pages", "last"]) && count > so_far.pages
        } else {
            let read = if self.is_named(&["remaining"]) { 0 } else { so_far.rows };
            // `total_invoices` counts rows, and `total_tax` does not.
            let is_of_rows = is_only(&ROWS)
                || self.is_named(&["count"])
                || self.name.last().is_some_and(|word| word.ends_with('s'));
            self.is_named(&COUNTS) && is_of_rows && count > read
        }
    }
}
