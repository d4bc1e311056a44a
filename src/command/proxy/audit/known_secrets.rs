//! The secrets that the server was started with. It may repeat one in an error, with no name before
//! it by which the layer would know it.

use std::ffi::OsString;
use std::path::Path;

use crate::json;
use crate::privacy::Secrets;
use crate::record::REDACTED;

/// A shorter one would be found all over.
const SHORTEST: usize = 8;
const SHORTEST_UNNAMED: usize = 16;

pub(super) struct KnownSecrets {
    /// What the layer would redact, as it is inside a JSON string.
    in_arguments: Vec<String>,
    /// Also whatever looks like a token. Among arguments that is more often an id.
    in_errors: Vec<String>,
}

impl KnownSecrets {
    /// In the command line and the environment.
    pub(super) fn find(command: &[OsString]) -> Self {
        let (rules, mut named) = (Secrets::default(), Vec::new());
        let words = Vec::from_iter(command.iter().map(|word| word.to_string_lossy()));
        let mut texts = Vec::from_iter(words.iter().map(|word| word.to_string()));
        texts.extend(words.windows(2).map(|flag_and_value| flag_and_value.join(" ")));
        for (name, value) in std::env::vars_os() {
            let value = value.to_string_lossy().into_owned();
            if rules.is_secret(&name.to_string_lossy()) {
                named.push(value.clone());
            }
            texts.push(value);
        }
        named.extend(texts.iter().flat_map(|text| hidden_parts(text, &rules.redact_text(text))));
        // `Bearer x` is repeated as `x`.
        named.extend(Vec::from_iter(
            named.iter().flat_map(|it| it.rsplit(' ').next().map(String::from)),
        ));

        let tokens = texts
            .iter()
            .flat_map(|text| text.split([' ', '=', '"']))
            .filter(|it| is_like_a_token(it));
        let in_errors = to_look_for(named.iter().cloned().chain(tokens.map(String::from)));
        let escaped =
            named.iter().map(|it| json::quoted(it)).map(|it| it[1..it.len() - 1].to_owned());
        Self { in_arguments: to_look_for(escaped), in_errors }
    }

    pub(super) fn hide_in_arguments(&self, json: &str) -> String {
        hide(&self.in_arguments, json)
    }

    pub(super) fn hide_in_error(&self, text: &str) -> String {
        hide(&self.in_errors, text)
    }
}

/// What `text` has where `redacted` has its marks.
fn hidden_parts(mut text: &str, redacted: &str) -> Vec<String> {
    let mut parts = Vec::new();
    for (number, kept) in redacted.split(REDACTED).enumerate() {
        let at = if number > 0 && kept.is_empty() { Some(text.len()) } else { text.find(kept) };
        let Some(at) = at else { break };
        parts.push(text[..at].to_owned());
        text = &text[at + kept.len()..];
    }
    parts
}

fn is_like_a_token(word: &str) -> bool {
    word.len() >= SHORTEST_UNNAMED
        && word.bytes().any(|byte| byte.is_ascii_digit())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+/".contains(&byte))
}

/// Longest first. `PWD` is no password, and the path of a file of credentials is not one itself.
fn to_look_for(secrets: impl Iterator<Item = String>) -> Vec<String> {
    let mut secrets =
        Vec::from_iter(secrets.filter(|it| it.len() >= SHORTEST && !Path::new(it).exists()));
    secrets.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
    secrets.dedup();
    secrets
}

fn hide(secrets: &[String], text: &str) -> String {
    let mut text = text.to_owned();
    for secret in secrets {
        if text.contains(secret) {
            text = text.replace(secret, REDACTED);
        }
    }
    text
}
