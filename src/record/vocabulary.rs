//! Maps the words of outcomes, such as `sent` or `rejected`, to effects.

use std::collections::BTreeMap;

use super::{Effect, Record};

/// Says which [`Effect`] an outcome has: the default words, and yours before them.
///
/// Words match whole, ignoring case, spaces, `_` and `-`.
///
/// | Effect | Default outcomes |
/// |---|---|
/// | `acted` | ok, success, succeeded, done, completed, created, sent, queued, accepted, updated, deleted, applied |
/// | `replayed` | already sent / exists / created / done / applied / processed, duplicate, replayed, done before |
/// | `none` | rejected, declined, denied, invalid, skipped, not sent, rate limited, dry run |
/// | `unknown` | Everything else |
///
/// ```
/// use tracing_tool_audit::{Effect, Vocabulary};
///
/// let vocabulary = Vocabulary::new().with_outcome("charge captured", Effect::Acted);
/// let layer = tracing_tool_audit::layer().with_vocabulary(vocabulary);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    own: BTreeMap<String, Effect>,
}

impl Vocabulary {
    /// The default words.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a word, or gives a default one another effect.
    #[must_use]
    pub fn with_outcome(mut self, outcome: &str, effect: Effect) -> Self {
        self.own.insert(fold(outcome), effect);
        self
    }

    /// The effect of an outcome, or `None` for a word that this vocabulary does not know.
    pub(crate) fn get(&self, outcome: &str) -> Option<Effect> {
        self.own(outcome).or_else(|| default_effect(outcome))
    }

    /// A record's effect: by your words first, then as stored, then by the default words.
    ///
    /// A read-only call has none, whatever its outcome. A call that panicked or was killed after
    /// its outcome may have acted, whatever that outcome.
    pub(crate) fn effect_of(&self, record: &Record) -> Effect {
        if record.is_read_only() {
            return Effect::None;
        }
        let own = record.outcome().and_then(|outcome| self.own(outcome));
        match own.unwrap_or_else(|| record.effect()) {
            Effect::None if record.is_unfinished() => Effect::Unknown,
            effect => effect,
        }
    }

    fn own(&self, outcome: &str) -> Option<Effect> {
        if self.own.is_empty() { None } else { self.own.get(&fold(outcome)).copied() }
    }
}

fn is_separator(byte: u8) -> bool {
    matches!(byte, b' ' | b'_' | b'-')
}

fn fold(outcome: &str) -> String {
    outcome.to_lowercase().replace(|c| u8::try_from(c).is_ok_and(is_separator), "")
}

/// As the default words are compared: without case, spaces, `_` and `-`.
#[inline]
pub(super) fn letters(outcome: &str) -> impl Iterator<Item = u8> {
    outcome.bytes().filter(|&byte| !is_separator(byte)).map(|byte| byte.to_ascii_lowercase())
}

pub(super) fn default_effect(outcome: &str) -> Option<Effect> {
    let mut word = [0; 20];
    let mut length = 0;
    for byte in letters(outcome) {
        *word.get_mut(length)? = byte;
        length += 1;
    }
    Some(match &word[..length] {
        b"ok" | b"success" | b"succeeded" | b"done" | b"completed" | b"created" | b"sent"
        | b"queued" | b"accepted" | b"updated" | b"deleted" | b"applied" => Effect::Acted,
        b"alreadysent" | b"alreadyexists" | b"alreadycreated" | b"alreadydone"
        | b"alreadyapplied" | b"alreadyprocessed" | b"duplicate" | b"replayed" | b"donebefore" => {
            Effect::Replayed
        }
        b"rejected" | b"declined" | b"denied" | b"invalid" | b"skipped" | b"notsent"
        | b"ratelimited" | b"dryrun" => Effect::None,
        // Known to settle nothing, so that no reader suggests mapping them.
        b"error" | b"failed" | b"timeout" | b"timedout" | b"cancelled" | b"unknown"
        | b"alreadyinprogress" | b"panicked" | b"unreported" | b"interrupted"
        | b"overranitslease" | b"noanswer" | b"inputrefused" => Effect::Unknown,
        _ => return None,
    })
}
