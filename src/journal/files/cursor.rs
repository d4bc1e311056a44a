//! `<name>.cursor`: how many bytes of each segment a forwarder has dealt with, and how many
//! records it has set aside in all.
//!
//! ```text
//! {"delivered":{"5e1f0c7a9b3d2e48-000001.jsonl":1048576},"set_aside":0,"tool_audit_cursor":1}
//! ```

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::{SegmentName, if_present, unreadable};
use crate::Error;

const VERSION: u64 = 1;

#[derive(Default)]
pub(crate) struct Cursor {
    pub(crate) delivered: BTreeMap<SegmentName, u64>,
    #[cfg_attr(not(feature = "otlp"), expect(dead_code))]
    pub(crate) set_aside: u64,
}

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
        Ok(Self {
            delivered: delivered.collect(),
            set_aside: json["set_aside"].as_u64().unwrap_or(0),
        })
    }

    pub(crate) fn delivered(&self, segment: &SegmentName) -> u64 {
        self.delivered.get(segment).copied().unwrap_or(0)
    }

    #[cfg(feature = "otlp")]
    pub(crate) fn write(&self, dir: &super::Directory, path: &Path) -> Result<(), Error> {
        let delivered = self.delivered.iter().map(|(name, &bytes)| (name.to_string(), bytes));
        let delivered: Value = delivered.collect();
        let json = serde_json::json!({"delivered": delivered, "set_aside": self.set_aside, "tool_audit_cursor": VERSION});
        dir.publish(path, format!("{json}\n").as_bytes())
    }
}
