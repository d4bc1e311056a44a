//! The line with which ClickHouse's view `tool_records` says what it was asked for.
//!
//! The view also gives the records in a margin around that window. Their own actions may reach
//! beyond the margin, so they are evidence and get no answer.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::command::args::duration;

/// The line's key, whose value is the version of its form.
const MARK: &str = r#""tool_audit_window""#;

#[derive(PartialEq)]
pub(crate) struct Window {
    pub(crate) since: SystemTime,
    pub(crate) until: SystemTime,
    pub(crate) tool: String,
    pub(crate) margin: Duration,
}

#[derive(Deserialize)]
struct Line {
    tool_audit_window: String,
    since: String,
    until: String,
    tool: String,
    margin: String,
}

impl Window {
    /// `None` for any other object.
    pub(super) fn parse(object: &str) -> Result<Option<Self>> {
        if !object.contains(MARK) {
            return Ok(None);
        }
        // Without this line, the margin's actions would get answers on a part of their records.
        let Line { tool_audit_window: version, since, until, tool, margin } =
            serde_json::from_str(object).context("cannot read the window from ClickHouse")?;
        ensure!(
            version == "1",
            "found a window of version {version:?}, expected 1: upgrade tool-audit"
        );
        let time = |text: &str| anyhow::Ok(text.parse::<jiff::Timestamp>()?.try_into()?);
        let since = time(&since).context("the window's `since`")?;
        let until = time(&until).context("the window's `until`")?;
        ensure!(since <= until, "the window's `since` is after its `until`");
        Ok(Some(Self { since, until, tool, margin: duration(&margin)? }))
    }
}
