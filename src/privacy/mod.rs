//! Keeps secrets and personal values out of a record, and a record within its size.

mod compare;
mod credentials;
mod curl;
mod cut;
mod encoded;
mod extent;
mod in_json;
mod in_text;
mod mentions;
mod names;
mod pseudonyms;
mod tokens;

pub(crate) use compare::{as_redacted_now, differ_only_in_redaction, is_newly_secret};
pub(crate) use credentials::{may_hide_a_difference, stand_in};
#[cfg(feature = "cli")]
pub(crate) use cut::cut_to;
pub(crate) use cut::{DEFAULT_LINE_BYTES, SHORTEST_CUT, encode_within, sha256_hex};
pub(crate) use names::Secrets;
pub use pseudonyms::Pseudonyms;
pub(crate) use pseudonyms::{digest_of, keyed_hash, plain_digest_of};
