//! `KEY=SOURCE`: a key of the record, and where in a span its value is.

use std::fmt;
use std::str::FromStr;

use crate::json::Scanner;
use crate::record::Slot;

/// `attempt` has no slot, being a number.
const KEYS: [(&str, Option<Slot>); 10] = [
    ("run_id", Some(Slot::RunId)),
    ("node", Some(Slot::Node)),
    ("tool", Some(Slot::Tool)),
    ("arguments", Some(Slot::Arguments)),
    ("idempotency_key", Some(Slot::IdempotencyKey)),
    ("attempt", None),
    ("outcome", Some(Slot::Outcome)),
    ("external_id", Some(Slot::ExternalId)),
    ("error", Some(Slot::Error)),
    ("call_id", Some(Slot::CallId)),
];

/// Fills a record's key from an attribute, `arguments.PATH` or `result.PATH`.
#[derive(Clone, Debug)]
pub(crate) struct SpanField {
    key: &'static str,
    pub(super) slot: Option<Slot>,
    pub(super) source: String,
}

impl SpanField {
    /// Ids and names are not redacted, so they take no object or list, which may hold a secret.
    pub(super) fn can_hold(&self, text: &str) -> bool {
        // Quotes tell Python's dictionaries from a GUID in braces.
        let has_parts = text.starts_with(['{', '['])
            && (text.contains(['"', '\'']) || Scanner::new(text).value().is_some());
        !has_parts || matches!(self.slot, Some(Slot::Arguments | Slot::Outcome | Slot::Error))
    }
}

impl FromStr for SpanField {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, source) = (text.split_once('='))
            .filter(|(_, source)| !source.trim().is_empty())
            .ok_or("expected KEY=SOURCE, such as external_id=result.id")?;
        let (key, slot) =
            KEYS.into_iter().find(|(name, _)| *name == key.trim()).ok_or_else(|| {
                format!(
                    "found the key {key:?}, expected one of {}",
                    KEYS.map(|key| key.0).join(", ")
                )
            })?;
        Ok(Self { key, slot, source: source.trim().to_owned() })
    }
}

impl fmt::Display for SpanField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.key, self.source)
    }
}
