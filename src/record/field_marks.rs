//! Members that the layer adds to `fields` for readers, such as `arguments_digest`. The size limit
//! never cuts them.

use super::{Record, Slot};
use crate::json;

/// Stands for the whole arguments, where the record has them in a form that cannot be compared.
const ARGUMENTS_DIGEST: &str = "arguments_digest";

impl Record {
    pub(crate) fn arguments_digest(&self) -> Option<&str> {
        self.mark(ARGUMENTS_DIGEST)
    }

    pub(crate) fn set_arguments_digest(&mut self, digest: &str) {
        self.set_mark(ARGUMENTS_DIGEST, digest);
    }

    /// The most that a digest adds to a line, in a record that had no `fields`.
    pub(crate) fn room_for_digest(digest: &str) -> usize {
        r#","fields":{"":""}"#.len() + ARGUMENTS_DIGEST.len() + digest.len()
    }

    pub(super) fn mark(&self, name: &str) -> Option<&str> {
        let fields = self.fields().filter(|fields| fields.contains(name))?;
        Some(json::member(fields, name)?.trim_matches('"'))
    }

    /// Neither `name` nor `text` needs an escape.
    pub(super) fn set_mark(&mut self, name: &str, text: &str) {
        let members = self.fields().and_then(json::members).unwrap_or_default();
        let others: String = members
            .iter()
            .filter(|(other, _)| other.text() != name)
            .map(|(other, value)| format!("{}:{value},", other.raw))
            .collect();
        self.slots.set_json(Slot::Fields, &format!(r#"{{{others}"{name}":"{text}"}}"#));
    }
}
