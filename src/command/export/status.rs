//! Finds the columns that give a row's status, such as `state` or `voided`. What a status means is
//! decided in `verdict::reconcile`.

use std::borrow::Cow;

use super::table::{Row, words};

#[derive(Clone, Copy)]
enum Kind {
    /// `Status`, `payment_state`, `fields.status.name`.
    Word,
    /// `voided`, `canceled_at`, `failure_code`: any value says what the name does.
    Flag,
    /// `paid`, `success`: false says that it was not.
    Success,
}

pub(super) struct Statuses(Vec<(usize, Kind, String)>);

impl Statuses {
    pub(super) fn among(columns: &[String]) -> Self {
        let of_column = |(column, path): (usize, &String)| {
            let (all, own) = (words(path), words(path.rsplit('.').next()?));
            let last = all
                .iter()
                .rev()
                .find(|word| !["name", "type", "value", "code"].contains(&word.as_str()))?;
            let first = own.iter().find(|word| *word != "is")?;
            let kind = match (first.as_str(), last.as_str()) {
                (_, "status" | "state" | "outcome" | "result") => Kind::Word,
                ("paid" | "success" | "successful" | "succeeded" | "captured" | "ok", _)
                    if first == last =>
                {
                    Kind::Success
                }
                ("failure" | "decline" | "error" | "void", _) => Kind::Flag,
                (first, _) if first.ends_with("ed") => Kind::Flag,
                _ => return None,
            };
            Some((column, kind, first.clone()))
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
