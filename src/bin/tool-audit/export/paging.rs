//! Whether a JSON page says that more follows.
//!
//! APIs agree on no names, only on four ways of saying it: a flag, something to ask for the next
//! page with, a count of pages, and a count of rows.

/// A value of the page that is outside its rows.
pub(super) struct Sign {
    pub(super) path: String,
    pub(super) text: String,
}

/// How much of the export has been read, this page included.
#[derive(Clone, Copy)]
pub(super) struct SoFar {
    pub(super) pages: u64,
    pub(super) rows: u64,
}

/// Words in the name of a way back, or of the way to this very page.
const BACKWARD: [&str; 8] = ["prev", "before", "start", "first", "self", "current", "less", "sync"];
const FORWARD: [&str; 9] = [
    "next",
    "cursor",
    "continu",
    "pagetoken",
    "pagingtoken",
    "paginationtoken",
    "marker",
    "lastevaluated",
    "scrollid",
];
const MORE: [&str; 5] = ["more", "next", "truncated", "incomplete", "partial"];
const LAST: [&str; 6] = ["last", "done", "complete", "finished", "final", "end"];
const PAGE_COUNTS: [&str; 6] =
    ["pages", "totalpages", "pagecount", "lastpage", "numpages", "numberofpages"];

/// The sign by which the page says so.
pub(super) fn more_follows(signs: &[Sign], so_far: SoFar) -> Option<&Sign> {
    // A cursor is often there on the last page too, so a flag stands before it.
    let says_last = signs.iter().any(|sign| sign.flag() == Some(false));
    signs.iter().find(|sign| {
        sign.flag() == Some(true) || sign.counts_more(so_far) || (!says_last && sign.leads_on())
    })
}

impl Sign {
    /// In lower case, with no punctuation but the dots.
    fn letters(&self) -> String {
        self.path.to_lowercase().replace(|c: char| !c.is_alphanumeric() && c != '.', "")
    }

    fn name(&self) -> String {
        self.letters().rsplit('.').next().unwrap_or_default().to_owned()
    }

    /// For a flag about paging, whether it says that more follows.
    fn flag(&self) -> Option<bool> {
        let name = self.name();
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let value = match self.text.to_lowercase().as_str() {
            "true" | "yes" => true,
            "false" | "no" => false,
            "1" if name.starts_with("has") || name.starts_with("is") => true,
            _ => return None,
        };
        match (has(&BACKWARD), has(&MORE), has(&LAST)) {
            (false, true, _)
                if value
                    || name.contains("more")
                    || name.contains("next")
                    || name.contains("truncated") =>
            {
                Some(value)
            }
            (false, false, true) if !value || name.contains("last") || name == "done" => {
                Some(!value)
            }
            _ => None,
        }
    }

    fn leads_on(&self) -> bool {
        let (path, name) = (self.letters(), self.name());
        let is_empty =
            ["", "0", "-1", "false", "null"].contains(&self.text.to_lowercase().as_str());
        let is_token = matches!(name.as_str(), "after" | "offset" | "token" | "bookmark")
            && self.text.parse::<f64>().is_err();
        let is_forward = path.contains("next")
            || (is_token || FORWARD.iter().any(|word| path.contains(word)))
                && !BACKWARD.iter().any(|word| path.contains(word));
        // `{"rel":"next"}`, and a Link header that was copied in.
        let is_link = self.text.eq_ignore_ascii_case("next")
            || self.text.replace('"', "").contains("rel=next");
        is_link || (is_forward && !is_empty)
    }

    fn counts_more(&self, so_far: SoFar) -> bool {
        let (path, name) = (self.letters(), self.name());
        let Ok(count) = self.text.parse::<u64>() else { return false };
        let is_about_money =
            ["amount", "price", "cost", "sum", "time"].iter().any(|word| name.contains(word));
        let is_total = name.contains("total")
            || name.ends_with("count")
            || name.ends_with("found")
            || path.ends_with("total.value");
        if PAGE_COUNTS.contains(&name.as_str()) {
            count > so_far.pages
        } else if name.contains("remaining") && !path.contains("rate") && !path.contains("quota") {
            count > 0
        } else {
            is_total && !is_about_money && count > so_far.rows
        }
    }
}
