//! `<name>.cursor`: how many bytes of each segment a forwarder has delivered.
//!
//! ```text
//! {"delivered":{"5e1f0c7a9b3d2e48-000001.jsonl":1048576},"tool_audit_cursor":1}
//! ```

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::{SegmentName, if_present, unreadable};
use crate::Error;

const VERSION: u64 = 1;

#[derive(Default)]
pub(crate) struct Cursor(BTreeMap<SegmentName, u64>);

impl Cursor {
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let Some(bytes) = if_present(std::fs::read(path), "read", path)? else {
            return Ok(Self::default());
        };
        let json: Value =
            serde_json::from_slice(&bytes).map_err(|error| unreadable(path, error))?;
        let version = &json["tool_audit_cursor"];
        if *version != VERSION {
            return Err(unreadable(
                path,
                format_args!("found format version {version}, expected {VERSION}"),
            ));
        }
        let delivered = json["delivered"].as_object().into_iter().flatten();
        let delivered = delivered
            .filter_map(|(name, bytes)| Some((SegmentName::parse(name)?, bytes.as_u64()?)));
        Ok(Self(delivered.collect()))
    }

    pub(crate) fn delivered(&self, segment: &SegmentName) -> u64 {
        self.0.get(segment).copied().unwrap_or(0)
    }
}
