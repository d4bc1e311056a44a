//! The names of the files in a journal's directory.

use std::fmt;

pub(crate) const RESOLUTIONS: &str = "resolutions";
pub(super) const RECOVERY_LOCK: &str = "recovery.lock";
pub(super) const TALLY: &str = "retention.tally";
pub(crate) const TERM: &str = "claims.term";
pub(crate) const MEMORY: &str = "claims.memory";
pub(super) const RESULTS: &str = "claims.results";
#[cfg(feature = "cli")]
pub(crate) const SEALS: &str = "journal.seals";
#[cfg(feature = "cli")]
pub(crate) const SEALER_STATE: &str = "sealer.state";
#[cfg(feature = "cli")]
pub(crate) const SEALER_LOCK: &str = "sealer.lock";
#[cfg(feature = "cli")]
pub(crate) const PROXY_SECRET: &str = "proxy.secret";

// Extensions. Before them stands a writer's id, a forwarder's name or, for a draft, a file's name.
pub(super) const LOCK: &str = "lock";
pub(super) const STARTING: &str = "starting";
pub(super) const IN_FLIGHT: &str = "inflight";
pub(super) const CURSOR: &str = "cursor";
#[cfg(feature = "otlp")]
pub(super) const FORWARDING: &str = "forwarding";
#[cfg(feature = "otlp")]
pub(super) const SET_ASIDE: &str = "set-aside";
pub(super) const DRAFT: &str = "draft";

/// Whether a writer, a claim, a forwarder, the sealer or a proxy makes files of this name.
#[cfg(feature = "cli")]
pub(crate) fn is_in_a_journal(name: &str) -> bool {
    let extensions = [LOCK, STARTING, IN_FLIGHT, CURSOR, FORWARDING, SET_ASIDE, DRAFT];
    SegmentName::parse(name).is_some()
        || [TALLY, TERM, MEMORY, RESULTS, SEALS, SEALER_STATE, PROXY_SECRET].contains(&name)
        || name.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}

/// Whether a file of this name shows that its directory is a journal. Any `.lock` would not.
#[cfg(feature = "cli")]
pub(crate) fn is_sign_of_a_journal(name: &str) -> bool {
    SegmentName::parse(name).is_some() || [RECOVERY_LOCK, SEALER_LOCK].contains(&name)
}

/// `<writer>-<number>.jsonl`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SegmentName {
    pub(crate) writer: String,
    pub(crate) number: u32,
}

impl SegmentName {
    pub(crate) fn parse(file_name: &str) -> Option<Self> {
        let (writer, number) = file_name.strip_suffix(".jsonl")?.split_once('-')?;
        let name = Self { writer: writer.to_owned(), number: number.parse().ok()? };
        (is_writer(writer) && name.to_string() == file_name).then_some(name)
    }
}

impl fmt::Display for SegmentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:06}.jsonl", self.writer, self.number)
    }
}

pub(super) fn is_writer(text: &str) -> bool {
    text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
