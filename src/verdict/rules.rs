use std::time::Duration;

use wildmatch::WildMatch;

use crate::Vocabulary;

/// What you know that the records do not. Tool names take `*` and `?` as wildcards.
#[derive(Clone, Debug)]
#[must_use]
pub struct Rules {
    pub(super) vocabulary: Vocabulary,
    pub(super) read_only: Vec<WildMatch>,
    pub(super) trusted: Vec<(WildMatch, Duration)>,
    pub(super) repeat_window: Duration,
    pub(super) same: Vec<String>,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            vocabulary: Vocabulary::new(),
            read_only: Vec::new(),
            trusted: Vec::new(),
            repeat_window: Duration::from_hours(1),
            same: Vec::new(),
        }
    }
}

impl Rules {
    /// How long a system is usually taken to remember a key: 24 hours.
    pub const KEY_LIFETIME: Duration = Duration::from_hours(24);

    /// Rules that assume nothing of any tool.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets your own words, which stand before the effect that a record was stored with.
    pub fn with_vocabulary(mut self, vocabulary: Vocabulary) -> Self {
        self.vocabulary = vocabulary;
        self
    }

    /// Declares tools read-only: they never act, and raise no warning.
    pub fn with_read_only(mut self, tools: &str) -> Self {
        self.read_only.push(WildMatch::new(tools));
        self
    }

    /// Declares that the system behind these tools honours a key for `lifetime`, so that calls
    /// with one key within that time acted at most once, unless the records show otherwise.
    ///
    /// Records that carry no times are taken to lie within it. The last match counts.
    pub fn with_trusted_key(mut self, tools: &str, lifetime: Duration) -> Self {
        self.trusted.push((WildMatch::new(tools), lifetime));
        self
    }

    /// How close two like calls must begin to be [`Repeated`](super::Warning::Repeated). The
    /// default is an hour. Records that carry no times are never close.
    pub fn with_repeat_window(mut self, window: Duration) -> Self {
        self.repeat_window = window;
        self
    }

    /// Takes two actions to be alike if these arguments (names or dotted paths) are the same,
    /// whatever the others. A call that has none of them is still compared on all that it has.
    pub fn with_same_arguments(
        mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.same = names.into_iter().map(Into::into).collect();
        self
    }

    pub(super) fn key_lifetime(&self, tool: &str) -> Option<Duration> {
        self.trusted
            .iter()
            .rev()
            .find(|(tools, _)| tools.matches(tool))
            .map(|(_, lifetime)| *lifetime)
    }
}
