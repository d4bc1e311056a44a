//! A `[tools.NAME]` table of the settings file, which has the proxy's rules for those tools.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use regex_lite::Regex;
use serde::Deserialize;
use wildmatch::WildMatch;

/// `None` leaves it to a wider table, or to the default.
pub(crate) struct ToolSettings {
    pub(crate) repeats: Option<Repeats>,
    /// A glob is meant for the tools that may act, unless it says `read-only = false`.
    pub(crate) is_for_reads_too: bool,
    pub(crate) id: Option<WhereId>,
    pub(crate) redact: Vec<String>,
}

#[derive(PartialEq)]
pub(crate) enum Repeats {
    ReadOnly,
    Repeatable,
    /// The default rule.
    Usual,
    /// With the identifying arguments.
    Once(Vec<String>),
}

pub(crate) enum WhereId {
    Path(String),
    Pattern(Regex),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Table {
    read_only: Option<bool>,
    repeatable: Option<bool>,
    once: Option<bool>,
    identified_by: Vec<String>,
    id_at: Option<String>,
    id_pattern: Option<String>,
    redact: Vec<String>,
}

/// Widest first, so that each stands before those ahead of it.
pub(super) fn read(tables: BTreeMap<String, Table>) -> Result<Vec<(WildMatch, ToolSettings)>> {
    let mut tables = Vec::from_iter(tables);
    tables.sort_by_key(|(glob, _)| (is_a_name(glob), glob.replace('*', "").len()));
    let read = |(glob, table): (String, Table)| {
        Ok((WildMatch::new(&glob), table.read(&glob).with_context(|| format!("tools.{glob:?}"))?))
    };
    tables.into_iter().map(read).collect()
}

impl Table {
    fn read(self, glob: &str) -> Result<ToolSettings> {
        let kinds = [self.read_only, self.repeatable, self.once];
        let [is_read_only, is_repeatable, is_once] = kinds.map(|kind| kind == Some(true));
        let repeats = match (is_read_only, is_repeatable, is_once || !self.identified_by.is_empty())
        {
            (true, false, false) => Some(Repeats::ReadOnly),
            (false, true, false) => Some(Repeats::Repeatable),
            (false, false, true) => Some(Repeats::Once(self.identified_by)),
            (false, false, false) => kinds.contains(&Some(false)).then_some(Repeats::Usual),
            _ => bail!(
                "a tool is only one of read-only, repeatable and once, which identified-by implies"
            ),
        };
        let id = match (self.id_at, self.id_pattern) {
            (Some(_), Some(_)) => bail!("give id-at or id-pattern, not both"),
            (_, Some(pattern)) => {
                Some(WhereId::Pattern(Regex::new(&pattern).context("id-pattern")?))
            }
            (path, None) => path.map(WhereId::Path),
        };
        let is_for_reads_too = is_a_name(glob) || self.read_only == Some(false);
        Ok(ToolSettings { repeats, is_for_reads_too, id, redact: self.redact })
    }
}

fn is_a_name(glob: &str) -> bool {
    !glob.contains(['*', '?'])
}
