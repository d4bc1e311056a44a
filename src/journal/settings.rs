//! What a journal's builder has chosen for its writer.

use super::retention::Retention;

#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    pub(super) strict: bool,
    pub(super) memory_map: bool,
    pub(super) segment_bytes: Option<u64>,
    pub(super) retention: Retention,
}
