//! The secrets that the server was started with. It may repeat one in an error, with no name before
//! it by which the layer would know it.

use std::ffi::OsString;
use std::path::Path;

use crate::json;
use crate::privacy::Secrets;

/// A shorter one would be found all over.
const SHORTEST: usize = 8;

/// Longest first.
pub(super) struct KnownSecrets(Vec<String>);

impl KnownSecrets {
    /// What the layer would redact in the command line and the environment.
    pub(super) fn find(command: &[OsString]) -> Self {
        let (rules, mut found) = (Secrets::default(), Vec::new());
        let mut texts =
            Vec::from_iter(command.iter().map(|word| word.to_string_lossy().into_owned()));
        texts.extend(Vec::from_iter(
            texts.windows(2).map(|flag_and_value| flag_and_value.join(" ")),
        ));
        for (name, value) in std::env::vars_os() {
            let value = value.to_string_lossy().into_owned();
            if rules.is_secret(&name.to_string_lossy()) {
                found.push(value.clone());
            }
            texts.push(value);
        }
        found.extend(
            texts.iter().map(|text| changed_part(text, &rules.redact_text(text)).to_owned()),
        );
        // `PWD` is no password, and a file of credentials is not one itself.
        found.retain(|secret| secret.len() >= SHORTEST && !Path::new(secret).exists());
        let in_json = found.iter().map(|secret| json::quoted(secret));
        found.extend(Vec::from_iter(in_json.map(|quoted| quoted[1..quoted.len() - 1].to_owned())));
        found.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        found.dedup();
        Self(found)
    }

    pub(super) fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.0 {
            if text.contains(secret) {
                text = text.replace(secret, "[redacted]");
            }
        }
        text
    }
}

fn changed_part<'a>(text: &'a str, redacted: &str) -> &'a str {
    let Some((before, _)) = redacted.split_once("[redacted]") else { return "" };
    let after = redacted.rsplit("[redacted]").next().unwrap_or_default();
    text.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)).unwrap_or_default()
}
