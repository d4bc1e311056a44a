//! Tells from the name before a redacted value whether that value was only a credential.
//!
//! Two calls that differ only in a credential do the same thing. But an address or an account says
//! what a call is about, so two calls that look alike once it is redacted may have been different.

use super::Secrets;
use super::names::ends_in;
use crate::record::{REDACTED, is_placeholder};

/// Secret names that say whom a call is about.
const PERSONAL: [&str; 3] = ["card", "ccnumber", "ssn"];
/// Tokens that stand for a recipient or a means of payment.
const PERSONAL_TOKENS: [&str; 5] = ["device", "push", "payment", "customer", "source"];
/// Words that stand before a credential without being secret names themselves.
const SCHEMES: [&str; 4] = ["basic", "auth", "signature", "sig"];

/// Secret names that are also everyday words, as in `token: "USDC"` or `pin: 13`.
const EVERYDAY: [&str; 6] = ["token", "secret", "cookie", "credential", "accountkey", "pin"];
/// What machines issue under those names is longer.
const SHORTEST_CREDENTIAL: usize = 12;

/// Stands for a value that is too short to be a credential. Readers of any release take `short` for
/// its name, which is no credential's.
pub(super) const SHORT: &str = "[short][redacted]";

/// What replaces `secret`, which may be in quotes, after the text `before`.
pub(crate) fn stand_in(before: &str, secret: &str) -> &'static str {
    // `Some("USDC")`.
    let value = secret.split('"').nth(1).unwrap_or(secret);
    let is_short = value.len() < SHORTEST_CREDENTIAL
        && !(secret.starts_with(['{', '[']) || value == REDACTED || is_placeholder(value))
        && ends_in(&name_at_end(before), &EVERYDAY);
    if is_short || value == SHORT { SHORT } else { REDACTED }
}

/// Whether `text` has a redacted value that is not known to be a credential.
pub(crate) fn may_hide_a_difference(text: &str) -> bool {
    text.contains(REDACTED)
        && text.match_indices(REDACTED).any(|(at, _)| {
            let is_url_password =
                text[at + REDACTED.len()..].starts_with('@') && text[..at].contains("://");
            !is_url_password && !is_credential(&name_at_end(&text[..at]))
        })
}

pub(super) fn name_at_end(text: &str) -> String {
    let text = text.trim_end_matches("%3D");
    let in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
    let mut words = text.rsplit(|c| !in_name(c)).filter(|word| !word.is_empty());
    let (last, before) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    match last {
        // `{"name":"Authorization","value":…}`.
        "value" | "Value" => before.to_owned(),
        // `api key: …`.
        "key" | "Key" | "KEY" | "KEY-----" => format!("{before} {last}"),
        _ => last.to_owned(),
    }
}

fn is_credential(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| lower.contains(word));
    let is_personal =
        mentions(&PERSONAL) || (lower.ends_with("token") && mentions(&PERSONAL_TOKENS));
    let is_scheme = lower.rsplit(['-', '_']).next().is_some_and(|word| SCHEMES.contains(&word));
    // `OBJECT_KEY` is redacted as `STRIPE_KEY` is, and may well tell two calls apart.
    is_scheme || (Secrets::default().is_surely_secret(name) && !is_personal)
}
