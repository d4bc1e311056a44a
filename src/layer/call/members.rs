//! Collects a call's `arguments` or `fields` one member at a time, and writes them as a JSON
//! object.

use crate::json;

/// The members of a JSON object that is recorded field by field.
#[derive(Clone, Default)]
pub(super) struct Members(Vec<(&'static str, String)>);

impl Members {
    pub(super) fn set(&mut self, name: &'static str, json: String) {
        match self.0.iter_mut().find(|(existing, _)| *existing == name) {
            Some((_, value)) => *value = json,
            None => self.0.push((name, json)),
        }
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.0.retain(|(existing, _)| *existing != name);
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.iter().any(|(existing, _)| existing == name)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.0.iter().map(|(name, json)| (*name, json.as_str()))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Appends these members as an object, after those of `base` that they do not replace.
    /// With no member at all it appends nothing.
    pub(super) fn write(&self, out: &mut String, base: &[(json::Quoted<'_>, &str)]) {
        let mut separator = '{';
        let mut member = |name: &str, value: &str| {
            out.push(std::mem::replace(&mut separator, ','));
            json::quote(out, name);
            out.push(':');
            out.push_str(value);
        };
        for (key, value) in base {
            let name = key.text();
            if self.0.iter().all(|(own, _)| *own != name) {
                member(&name, value);
            }
        }
        self.0.iter().for_each(|(name, value)| member(name, value));
        if separator == ',' {
            out.push('}');
        }
    }
}
