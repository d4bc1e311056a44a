//! Hashes that stand for values, so that a million records need not be kept to be compared.

use std::num::NonZeroU64;

use twox_hash::{XxHash3_64, XxHash3_128};

use crate::decimal::Decimal;
use crate::json::{self, Scanner};
use crate::privacy::{SHORTEST_CUT, sha256_hex};
use crate::record::CUT_PREFIX;

/// Equal for equal JSON values: key order is nothing, and 250 equals 250.0.
pub(super) type Fingerprint = NonZeroU64;

pub(super) fn of_json(json: &str) -> Option<Fingerprint> {
    value(&mut Scanner::new(json)).map(non_zero)
}

/// Of the named members only, if the object has any of them.
pub(super) fn of_members(object: &str, names: &[String]) -> Option<Fingerprint> {
    let member = |name: &String| Some(hash(of_json(json::member(object, name)?)?.get(), name));
    names.iter().filter_map(member).reduce(u64::wrapping_add).map(non_zero)
}

/// Of several parts, wide enough that two actions never meet by chance.
pub(super) fn of_parts(scratch: &mut Vec<u8>, parts: &[&[u8]]) -> u128 {
    scratch.clear();
    for part in parts {
        scratch.extend_from_slice(&part.len().to_le_bytes());
        scratch.extend_from_slice(part);
    }
    XxHash3_128::oneshot(scratch)
}

pub(super) fn hash(seed: u64, bytes: impl AsRef<[u8]>) -> u64 {
    // Mixed in afterwards: a seeded hash of a long text derives a whole new secret.
    let both = u128::from(seed) << 64 | u128::from(XxHash3_64::oneshot(bytes.as_ref()));
    XxHash3_64::oneshot(&both.to_le_bytes())
}

fn non_zero(hash: u64) -> Fingerprint {
    NonZeroU64::new(hash).unwrap_or(NonZeroU64::MIN)
}

fn value(scanner: &mut Scanner<'_>) -> Option<u64> {
    let first = scanner.peek()?;
    let mut combined = u64::from(first);
    match first {
        // One attempt's string may have been cut and another's not, so long ones go by digest.
        b'{' if scanner.rest().starts_with(CUT_PREFIX) => {
            let marker = scanner.value()?;
            combined =
                hash(0, json::member(marker, "$cut.sha256").unwrap_or(marker).trim_matches('"'));
        }
        b'"' => {
            let string = scanner.string()?;
            combined = match string.text() {
                text if text.len() > SHORTEST_CUT / 2 => hash(0, sha256_hex(&text)),
                text => hash(combined, &*text),
            };
        }
        b'{' => scanner.object(|scanner, key| {
            combined = combined.wrapping_add(hash(value(scanner)?, &*key.text()));
            Some(())
        })?,
        b'[' => scanner.array(|scanner| {
            combined = hash(combined, value(scanner)?.to_le_bytes());
            Some(())
        })?,
        _ => {
            let text = scanner.value()?;
            combined = match Decimal::parse(text) {
                Some(number) => {
                    let scale = number.exponent.cast_unsigned() << 1 | u64::from(number.negative);
                    hash(scale << 8 | u64::from(b'0'), &*number.digits)
                }
                None => hash(1, text),
            };
        }
    }
    Some(combined)
}
