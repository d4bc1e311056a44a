use std::fmt;

use foldhash::HashMap;

use crate::json::Scanner;

/// Text that bears a record's marks and gives no record. It may be the only trace of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    file: String,
    line: u64,
    why: String,
    /// The tool and the key, where what is left of the record shows them.
    action: Option<(String, String)>,
}

impl Damage {
    /// Damage in this line of a file, counted from 1.
    pub fn new(file: impl Into<String>, line: u64, why: impl fmt::Display) -> Self {
        Self { file: file.into(), line, why: why.to_string(), action: None }
    }

    /// Gives what is left of the record. If that still shows its tool and key, the call counts
    /// toward that action's [`at_most`](super::Action::at_most).
    #[must_use]
    pub fn with_text(mut self, beginning: &str) -> Self {
        let (mut tool, mut key) = (None, None);
        // The scan fails where the text breaks off, having passed the members before that.
        let _ = Scanner::new(beginning).object(|scanner, name| {
            let text = Scanner::new(scanner.value()?).string().map(|text| text.text().into_owned());
            match &*name.text() {
                "tool" => tool = text,
                "idempotency_key" => key = text,
                _ => {}
            }
            Some(())
        });
        self.action = tool.zip(key);
        self
    }

    /// The file, as it was named.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line, counted from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// What is wrong with it.
    pub fn why(&self) -> &str {
        &self.why
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.why)
    }
}

/// How many damaged lines name each tool and key.
pub(super) struct TornRecords<'a>(HashMap<(&'a str, &'a str), u64>);

impl<'a> TornRecords<'a> {
    pub(super) fn among(damage: &'a [Damage]) -> Self {
        let mut counts = HashMap::default();
        for (tool, key) in damage.iter().filter_map(|damage| damage.action.as_ref()) {
            *counts.entry((tool.as_str(), key.as_str())).or_default() += 1;
        }
        Self(counts)
    }

    pub(super) fn count(&self, tool: Option<&'a str>, key: Option<&'a str>) -> u64 {
        tool.zip(key).and_then(|action| self.0.get(&action).copied()).unwrap_or(0)
    }
}
