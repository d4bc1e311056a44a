//! Keeps a record within the size limit. The longest values are cut first, so that the short ones,
//! ids above all, survive.

use std::borrow::Cow;
use std::cmp::Reverse;

use sha2::{Digest, Sha256};

use super::pseudonyms::{Pseudonyms, key_id_only};
use crate::json;
use crate::record::{CUT_PREFIX, REDACTED, Record, Slot};

/// Where container runtimes split a line.
pub(crate) const DEFAULT_LINE_BYTES: usize = 16 * 1024;
/// A marker is about this long itself, so a shorter value is never cut.
pub(crate) const SHORTEST_CUT: usize = 120;
const HEAD_BYTES: usize = 64;
/// Below this depth a value is cut whole, which bounds the work.
const MAX_DEPTH: u32 = 8;

/// Encodes `record` into `line`, first cutting it if the line would not stay under `limit`.
#[inline]
pub(crate) fn encode_within(record: &mut Record, line: &mut String, limit: usize) {
    record.encode(line);
    if line.len() >= limit {
        cut(record, line.len() + 1 - limit);
        record.encode(line);
    }
}

/// Redacted JSON with its longest values cut, if it is longer than `limit`.
#[cfg(feature = "cli")]
pub(crate) fn cut_to(json: String, limit: usize) -> String {
    shrink(&json, limit, 0).unwrap_or(json)
}

pub(crate) fn sha256_hex(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

#[cold]
fn cut(record: &mut Record, excess: usize) {
    let whole = Slot::ALL.map(|(slot, _)| record.json_of(slot));
    let mut values: Vec<_> = whole.iter().map(|json| Cow::Borrowed(json.as_str())).collect();
    shrink_all(&mut values, excess, 0);
    for ((slot, _), value) in Slot::ALL.into_iter().zip(values) {
        if let Cow::Owned(shorter) = value {
            record.slots.set_json(slot, &shorter);
        }
    }
}

/// Takes `excess` bytes out of `values`, longest first. Says whether that many could be taken.
fn shrink_all(values: &mut [Cow<'_, str>], mut excess: usize, depth: u32) -> bool {
    let mut longest_first: Vec<_> = values.iter_mut().collect();
    longest_first.sort_by_key(|value| Reverse(value.len()));
    let cap = length_cap(longest_first.iter().map(|value| value.len()), excess);
    // The second round takes what the first could not, as a marker has a length of its own.
    for floor in [cap, 0] {
        for value in &mut longest_first {
            if excess == 0 {
                return true;
            }
            let budget = value.len().saturating_sub(excess).max(floor);
            if let Some(shorter) = shrink(value, budget, depth) {
                excess = excess.saturating_sub(value.len() - shorter.len());
                **value = Cow::Owned(shorter);
            }
        }
    }
    excess == 0
}

/// The greatest length such that trimming all values to it saves `excess` bytes.
fn length_cap(longest_first: impl Iterator<Item = usize>, excess: usize) -> usize {
    let (mut total, mut cap) = (0, 0);
    for (index, length) in longest_first.enumerate() {
        if length <= cap {
            break;
        }
        total += length;
        cap = total.saturating_sub(excess) / (index + 1);
    }
    cap
}

/// A shorter form of the value, within `budget` if there is one that short.
fn shrink(json: &str, budget: usize, depth: u32) -> Option<String> {
    if json.len() <= budget.max(SHORTEST_CUT) || json.starts_with(CUT_PREFIX) && json.len() < 256 {
        return None;
    }
    shrink_inside(json, json.len() - budget, depth + 1)
        .or_else(|| Some(marker(json, budget)))
        .filter(|shorter| shorter.len() < json.len())
}

/// An object or array with its longest parts cut, if that is enough.
fn shrink_inside(json: &str, excess: usize, depth: u32) -> Option<String> {
    let (keys, mut values): (Vec<_>, Vec<Cow<'_, str>>) = match json::members(json) {
        Some(all) => {
            all.iter().map(|&(key, value)| (format!("{}:", key.raw), value.into())).unzip()
        }
        None => json::items(json)?.into_iter().map(|item| (String::new(), item.into())).unzip(),
    };
    let can_give: usize = values.iter().map(|value| value.len().saturating_sub(100)).sum();
    if depth > MAX_DEPTH || can_give < excess || !shrink_all(&mut values, excess, depth) {
        return None;
    }
    let parts: Vec<_> =
        keys.iter().zip(&values).map(|(key, value)| format!("{key}{value}")).collect();
    Some(format!("{}{}{}", &json[..1], parts.join(","), &json[json.len() - 1..]))
}

/// `bytes` and `sha256` are of a string's own text, and of any other value's JSON.
fn marker(json: &str, budget: usize) -> String {
    let text = json::unquoted(json).unwrap_or(json.into());
    let (bytes, sha256) = (text.len(), sha256_hex(&text));
    let with_head = |length: usize| {
        let mut head = text[..text.floor_char_boundary(length)].to_owned();
        // Digests of pseudonyms under different keys cannot be compared.
        if Pseudonyms::key_id_in(&head).is_none() {
            head.extend(Pseudonyms::key_id_in(&text).map(key_id_only));
        }
        // Readers must still see that two such values may have differed before redaction.
        if text.contains(REDACTED) && !head.contains(REDACTED) {
            head.push_str(REDACTED);
        }
        let head = json::quoted(&head);
        format!(r#"{CUT_PREFIX}{{"bytes":{bytes},"sha256":"{sha256}","head":{head}}}}}"#)
    };
    Some(with_head(HEAD_BYTES))
        .filter(|marker| marker.len() <= budget)
        .unwrap_or_else(|| with_head(0))
}
