//! JSON values with their numbers as they were written.

use std::fmt;

use anyhow::{Result, ensure};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

pub(super) const MAX_DEPTH: usize = 128;

/// A string's text, or a number's or boolean's.
#[derive(Clone, PartialEq)]
pub(crate) struct Leaf {
    pub(crate) text: String,
    /// The format itself says that it is a number, so its decimal mark is not in doubt.
    pub(crate) is_number: bool,
}

/// An object's members, in order.
pub(crate) fn members(object: &str) -> serde_json::Result<Vec<(String, &RawValue)>> {
    struct Members<'a>(Vec<(String, &'a RawValue)>);

    impl<'a> Visitor<'a> for Members<'a> {
        type Value = Self;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
            while let Some(member) = map.next_entry()? {
                self.0.push(member);
            }
            Ok(self)
        }
    }

    impl<'a> Deserialize<'a> for Members<'a> {
        fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
            deserializer.deserialize_map(Members(Vec::new()))
        }
    }

    serde_json::from_str(object).map(|members: Members<'_>| members.0)
}

/// Calls `visit` with each value that holds no other, and its dotted path. Null is empty text.
pub(crate) fn leaves(json: &str, visit: &mut dyn FnMut(&str, Leaf)) -> Result<()> {
    descend(json.trim(), "", 0, visit)
}

fn descend(json: &str, path: &str, depth: usize, visit: &mut dyn FnMut(&str, Leaf)) -> Result<()> {
    let children = match json.as_bytes().first() {
        Some(b'{') => members(json)?,
        Some(b'[') => (0u64..)
            .map(|index| index.to_string())
            .zip(serde_json::from_str::<Vec<_>>(json)?)
            .collect(),
        first => {
            let text = match first {
                Some(b'"') => serde_json::from_str(json)?,
                Some(b'n') => String::new(),
                _ => json.to_owned(),
            };
            visit(path, Leaf { text, is_number: matches!(first, Some(b'-' | b'0'..=b'9')) });
            return Ok(());
        }
    };
    ensure!(depth < MAX_DEPTH, "JSON is nested more than {MAX_DEPTH} deep");
    children.into_iter().try_for_each(|(name, child)| {
        let path = if depth == 0 { name } else { format!("{path}.{name}") };
        descend(child.get(), &path, depth + 1, visit)
    })
}
