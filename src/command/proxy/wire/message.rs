//! Looks inside a message, one level at a time, and leaves its bytes as they are.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::json;

/// Of a name that is there twice, the last counts, as in JavaScript and Python.
#[derive(Default)]
pub(crate) struct Object<'a>(pub(crate) BTreeMap<String, &'a RawValue>);

impl<'a> Object<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok().map(Self)
    }

    /// `None` for null too.
    pub(crate) fn raw(&self, name: &str) -> Option<&'a RawValue> {
        self.0.get(name).copied().filter(|value| value.get() != "null")
    }

    pub(crate) fn json(&self, name: &str) -> Option<&'a str> {
        self.raw(name).map(RawValue::get)
    }

    /// A string that is no valid text keeps its escapes.
    pub(crate) fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        let string = self.json(name).filter(|json| json.starts_with('"'))?;
        Some(json::unquoted(string).unwrap_or(string[1..string.len() - 1].into()))
    }

    pub(crate) fn is_true(&self, name: &str) -> bool {
        self.json(name) == Some("true")
    }

    /// Empty if there is none.
    pub(crate) fn object(&self, name: &str) -> Self {
        self.json(name).and_then(Self::parse).unwrap_or_default()
    }

    pub(crate) fn items(&self, name: &str) -> Vec<&'a RawValue> {
        self.json(name).and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default()
    }

    pub(crate) fn objects(&self, name: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.items(name).into_iter().filter_map(|item| Self::parse(item.get()))
    }
}

/// An id, as far as any server can tell it from others: JavaScript rounds a huge number.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Id {
    Number(u64),
    Text(String),
}

impl Id {
    pub(crate) fn of(json: &str) -> Self {
        match json.parse::<f64>() {
            // Adding zero makes -0 into 0.
            Ok(number) => Self::Number((number + 0.0).to_bits()),
            Err(_) => Self::Text(json::unquoted(json).unwrap_or(json.into()).into_owned()),
        }
    }
}

/// A line, or a member of a batch. It need not be JSON, and then has no members.
pub(crate) struct Message<'a> {
    pub(crate) bytes: &'a [u8],
    /// The same, with any invalid UTF-8 replaced, as Node.js reads it.
    pub(crate) text: &'a str,
    pub(crate) members: Object<'a>,
}

impl<'a> Message<'a> {
    pub(crate) fn new(bytes: &'a [u8], text: &'a str) -> Self {
        Self { bytes, text, members: Object::parse(text).unwrap_or_default() }
    }

    /// `None` unless the line is a batch.
    pub(crate) fn of_batch(line: &'a str) -> Option<Vec<Self>> {
        let items: Vec<&RawValue> =
            line.trim_start().starts_with('[').then(|| serde_json::from_str(line).ok())??;
        let message = |item: &&'a RawValue| Self::new(item.get().as_bytes(), item.get());
        Some(items.iter().map(message).collect()).filter(|_| !items.is_empty())
    }

    pub(crate) fn id(&self) -> Option<&'a str> {
        self.members.json("id")
    }

    pub(crate) fn method(&self) -> Option<Cow<'a, str>> {
        self.members.text("method")
    }

    pub(crate) fn params(&self) -> Object<'a> {
        self.members.object("params")
    }

    /// Its bytes, with `other` in place of `id` if there is one. `id` is a slice of its text.
    pub(crate) fn with_id(&self, id: &'a str, other: Option<&str>) -> Vec<u8> {
        let Some(other) = other else { return self.bytes.to_vec() };
        let start = id.as_ptr().addr() - self.text.as_ptr().addr();
        [&self.text[..start], other, &self.text[start + id.len()..]].concat().into_bytes()
    }
}

/// Our own error for the request with this id, as JSON.
pub(crate) fn error_line(id: &str, message: &str, data: Option<Value>) -> Vec<u8> {
    const INTERNAL_ERROR: i32 = -32603;
    let mut error = json!({"code": INTERNAL_ERROR, "message": message});
    if let Some(data) = data {
        error["data"] = data;
    }
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#).into_bytes()
}
