//! A span of any library, and the values in it.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::conventions::{ARGUMENTS, HIDDEN, MARKS, RESULT};
use crate::json::{self, Scanner};

/// A longer path finds nothing, which bounds the recursion.
const MAX_STEPS: u32 = 32;

/// An OpenTelemetry span. Its ids are in lower-case hexadecimal.
#[derive(Debug)]
pub(crate) struct Span<'a> {
    pub(crate) trace_id: String,
    pub(crate) span_id: String,
    pub(crate) parent_span_id: Option<String>,
    pub(crate) name: &'a str,
    /// `client`, `server` or `internal`.
    pub(crate) kind: &'static str,
    pub(crate) scope_name: &'a str,
    pub(crate) service_name: Option<&'a str>,
    pub(crate) start_unix_nanos: Option<i64>,
    pub(crate) end_unix_nanos: Option<i64>,
    /// The status's message, which may be empty, if the status is an error.
    pub(crate) error: Option<&'a str>,
    pub(crate) attributes: Map<String, Value>,
}

impl Span<'_> {
    /// Whether it is a tool call by one of the conventions.
    pub(crate) fn is_tool_call(&self) -> bool {
        MARKS.iter().any(|(name, mark)| self.attributes.get(*name).is_some_and(|own| own == mark))
    }

    /// The conventions name a span by its operation and then its tool.
    pub(super) fn tool_in_name(&self) -> &str {
        let tool = MARKS.iter().find_map(|(_, mark)| self.name.split_once(&format!("{mark} ")));
        Some(tool.map_or(self.name, |(_, tool)| tool))
            .filter(|tool| !tool.is_empty())
            .unwrap_or("?")
    }

    /// The first of these attributes that is there: a string's text, or any other value's JSON.
    pub(super) fn first_of(&self, names: &[&str]) -> Option<Cow<'_, str>> {
        names.iter().find_map(|name| match self.attributes.get(*name)? {
            Value::Null => None,
            Value::String(text) => (!text.is_empty()).then(|| text.into()),
            other => Some(other.to_string().into()),
        })
    }

    /// Arguments that were hidden, or cut by a length limit, would make different calls look alike.
    pub(super) fn arguments(&self) -> Option<Cow<'_, str>> {
        let is_cut = |text: &str| text.starts_with(['{', '[']) && !is_balanced(text);
        self.first_of(ARGUMENTS).filter(|text| text != HIDDEN && !is_cut(text))
    }

    /// The value of an attribute, or at a path that begins with `arguments` or `result`.
    pub(super) fn value(&self, source: &str) -> Option<String> {
        let (whole, path) = source.split_once('.').unwrap_or((source, ""));
        let within = match whole {
            "arguments" => self.arguments(),
            "result" => self.first_of(RESULT).filter(|text| text != HIDDEN),
            _ => None,
        };
        let found = within.and_then(|json| at_path(&json, path, MAX_STEPS));
        found.or_else(|| self.first_of(&[source]).map(Cow::into_owned))
    }
}

/// Whether it closes each bracket and string that it opens, in JSON or a language like it.
fn is_balanced(text: &str) -> bool {
    let (mut bytes, mut depth, mut quote) = (text.bytes(), 0i64, None);
    while let Some(byte) = bytes.next() {
        match (quote, byte) {
            (Some(_), b'\\') => _ = bytes.next(),
            (Some(open), _) if byte == open => quote = None,
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'{' | b'[') => depth += 1,
            (None, b'}' | b']') => depth -= 1,
            _ => {}
        }
    }
    depth == 0 && quote.is_none()
}

/// A path goes into objects by name, lists by position, and strings that hold JSON themselves.
fn at_path(json: &str, path: &str, steps_left: u32) -> Option<String> {
    let (mut scanner, steps_left) = (Scanner::new(json), steps_left.checked_sub(1)?);
    let string = Scanner::new(json).string().map(|string| string.text());
    if path.is_empty() {
        let text = string.unwrap_or(json.into());
        return (!text.is_empty() && json != "null").then(|| text.into_owned());
    }
    if let Some(inner) = string {
        return at_path(&inner, path, steps_left);
    }
    let mut children = Vec::new();
    match json::members(json) {
        Some(members) => children.extend(members.into_iter().map(|(key, json)| (key.text(), json))),
        None => scanner.array(|scanner| {
            scanner.value().map(|item| children.push((children.len().to_string().into(), item)))
        })?,
    }
    children.into_iter().find_map(|(name, child)| match path.strip_prefix(&*name)? {
        "" => at_path(child, "", steps_left),
        rest => at_path(child, rest.strip_prefix('.')?, steps_left),
    })
}
