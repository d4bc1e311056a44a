use std::borrow::Borrow;
use std::time::SystemTime;

use crate::{Effect, Record};

/// What the other system says that it holds, and what you know about that list.
#[derive(Clone, Debug)]
#[must_use]
pub struct Export {
    pub(super) rows: Vec<ExportRow>,
    pub(super) tools: Vec<String>,
    pub(super) compared: Vec<(String, i32)>,
    pub(super) since: Option<SystemTime>,
    pub(super) until: Option<SystemTime>,
    pub(super) complete: bool,
}

impl Export {
    /// Rows that repeat an id are one object.
    pub fn new(rows: impl IntoIterator<Item = ExportRow>) -> Self {
        let rows = rows.into_iter().collect();
        Self {
            rows,
            tools: Vec::new(),
            compared: Vec::new(),
            since: None,
            until: None,
            complete: false,
        }
    }

    /// The records of the other side of the same calls, such as a server's for its client's.
    ///
    /// A call of theirs that may have acted keeps its action in doubt, even in a complete export.
    pub fn from_records(records: impl IntoIterator<Item = impl Borrow<Record>>) -> Self {
        Self::new(records.into_iter().filter_map(|record| {
            let record = record.borrow();
            let id = match record.effect() {
                Effect::None => return None,
                Effect::Acted | Effect::Replayed => record.external_id(),
                Effect::Unknown => None,
            };
            Some(
                ExportRow::new(id.unwrap_or_default())
                    .with_idempotency_key(record.idempotency_key().unwrap_or_default()),
            )
        }))
    }

    /// Names tools whose system this is, with `*` and `?` as wildcards. An export speaks for one
    /// system, so this is required where the records hold several tools that act.
    pub fn with_tool(mut self, tools: &str) -> Self {
        self.tools.push(tools.to_owned());
        self
    }

    /// Compares a recorded value with each row's next [value](ExportRow::with_value). It needs a
    /// ledger that was [keeping records](crate::verdict::Ledger::keeping_records).
    ///
    /// `field` is an argument's name or dotted path, or else a path in the record such as
    /// `fields.currency`. Numbers are compared as decimals, the recorded one times ten to the power
    /// of `exponent`: with 2, a recorded 250.0 equals an exported 25000. Where several rows have one
    /// id, either each of their values or the sum has to be equal.
    pub fn with_comparison(mut self, field: &str, exponent: i32) -> Self {
        self.compared.push((field.to_owned(), exponent));
        self
    }

    /// Says when the export begins. An earlier action is not expected in it.
    pub fn with_since(mut self, since: SystemTime) -> Self {
        self.since = Some(since);
        self
    }

    /// Says when the export ends. A later action is not expected in it.
    pub fn with_until(mut self, until: SystemTime) -> Self {
        self.until = Some(until);
        self
    }

    /// Says that the export has all that was done in its time, so that absence is proof.
    ///
    /// `at_most` then falls to `at_least` for the keyed, closed actions within that time, unless
    /// some row has no key and no record and so could be anyone's.
    pub fn with_complete(mut self, complete: bool) -> Self {
        self.complete = complete;
        self
    }
}

/// One row of an [`Export`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ExportRow {
    pub(super) id: String,
    pub(super) key: String,
    pub(super) values: Vec<String>,
}

impl ExportRow {
    /// A row with this id. One with an empty id counts only as doubt: about the action of its
    /// key or, with no key, about all.
    pub fn new(external_id: impl Into<String>) -> Self {
        Self { id: external_id.into(), key: String::new(), values: Vec::new() }
    }

    /// The idempotency key that the other system kept with it.
    pub fn with_idempotency_key(mut self, idempotency_key: impl Into<String>) -> Self {
        self.key = idempotency_key.into();
        self
    }

    /// Its value for the next [comparison](Export::with_comparison). A number is written as in JSON.
    pub fn with_value(mut self, value: impl Into<String>) -> Self {
        self.values.push(value.into());
        self
    }
}
