//! Finds the columns that give a row's status, such as `state` or `voided`, and puts each cell in
//! words. What those words mean is decided in `verdict::reconcile`.

use std::borrow::Cow;

use super::table::{Row, words};
use crate::verdict::{casts_doubt, says_done};

#[derive(Clone, Copy)]
enum Kind {
    /// `Status`, `payment_state`, `fields.status.name`.
    Word,
    /// `voided`, `canceled_at`, `last_payment_error`: any value says what the name does.
    Flag,
    /// `paid`, `success`: false says that it was not.
    Success,
}

pub(super) struct Statuses(Vec<(usize, Kind, String)>);

impl Statuses {
    pub(super) fn among(columns: &[String]) -> Self {
        let of_column = |(column, path): (usize, &String)| {
            let (all, mut own) = (words(path), words(path.rsplit('.').next()?));
            let last = all
                .iter()
                .rev()
                .find(|word| !["name", "type", "value", "code"].contains(&word.as_str()))?;
            own.retain(|word| !["is", "was", "has"].contains(&word.as_str()));
            // `refunded` says how it came out, and `refundable` does not.
            let is_flag = |word: &&String| {
                (word.ends_with("ed") && casts_doubt(word))
                    || ["failure", "decline", "error", "void"].contains(&word.as_str())
            };
            match (&own[..], last.as_str()) {
                (_, "status" | "state" | "outcome" | "result") => {
                    Some((column, Kind::Word, String::new()))
                }
                ([only], _) if says_done(only) => Some((column, Kind::Success, only.clone())),
                _ => Some((column, Kind::Flag, own.iter().find(is_flag)?.clone())),
            }
        };
        Self(columns.iter().enumerate().filter_map(of_column).collect())
    }

    pub(super) fn of<'a>(&'a self, row: Row<'a>) -> impl Iterator<Item = Cow<'a, str>> {
        self.0.iter().filter_map(move |(column, kind, name)| {
            let text = row.cell(*column)?.text;
            let is_false = || {
                ["false", "no", "n", "null", "none", "-"]
                    .iter()
                    .any(|no| text.eq_ignore_ascii_case(no))
                    || text.parse() == Ok(0.0)
            };
            match kind {
                Kind::Word => Some(text.into()),
                Kind::Flag => (!is_false()).then(|| name.into()),
                Kind::Success => is_false().then(|| format!("not {name}").into()),
            }
        })
    }
}
