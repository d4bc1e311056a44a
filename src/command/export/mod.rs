//! The other system's export in, rows out.

mod columns;
mod dates;
mod delimited;
mod filter;
mod header;
mod json;
mod layout;
mod numbers;
mod paging;
mod rows;
mod status;
mod table;
mod values;
mod workbook;

use std::fs::File;
use std::io::Read;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use foldhash::HashSet;

use self::table::Table;
use self::values::Recorded;
use crate::command::args::ExportArgs;
use crate::command::input::{decoded, decompressed};
use crate::verdict::{Action, Export, Report};

const MAX_BYTES: u64 = 256 << 20;

/// What is looked for. The recorded ids show where the table is, which its layout may not.
pub(crate) struct Wanted<'a> {
    flags: &'a ExportArgs,
    ids: HashSet<&'a str>,
    keys: HashSet<&'a str>,
    /// For each `--compare`.
    recorded: Vec<Recorded>,
}

impl<'a> Wanted<'a> {
    pub(crate) fn new(flags: &'a ExportArgs, report: &'a Report) -> Self {
        let calls = || report.actions().flat_map(Action::recorded_calls);
        let (mut ids, mut keys) = (HashSet::default(), HashSet::default());
        ids.reserve(report.actions().len());
        keys.reserve(report.actions().len());
        ids.extend(calls().filter_map(|call| call.external_id()));
        keys.extend(report.actions().filter_map(Action::idempotency_key));
        let recorded = flags
            .compare
            .iter()
            .map(|(field, _)| Recorded::of(calls().filter_map(|call| call.value(field))));
        Self { flags, ids, keys, recorded: recorded.collect() }
    }

    fn column_names(&self) -> impl Iterator<Item = &str> {
        let ExportArgs { id_column, key_column, time_column, compare, conditions, .. } = self.flags;
        ([id_column, key_column, time_column].into_iter().flatten())
            .chain(compare.iter().map(|(_, column)| column))
            .chain(conditions.iter().map(|condition| &condition.column))
            .map(String::as_str)
    }

    /// Whether a cell shows that the table has been found and split rightly.
    fn recognises(&self, text: &str) -> bool {
        self.ids.contains(text)
            || self.keys.contains(text)
            || self.column_names().any(|name| table::same_name(name, text))
    }
}

pub(crate) struct Exported {
    pub(crate) export: Export,
    pub(crate) rows: u64,
    pub(crate) lag: Duration,
    pub(crate) id_column: Option<String>,
    /// How its last page says that another follows.
    pub(crate) more_follows: Option<String>,
    /// What was passed over or may be a mistake, which the user should know.
    pub(crate) notes: Vec<String>,
}

pub(crate) fn read(wanted: &Wanted<'_>) -> Result<Exported> {
    let mut bytes = Vec::new();
    decompressed(File::open(&wanted.flags.against)?)?
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than 256 MiB; export a shorter time");
    parse(bytes, wanted)
}

pub(crate) fn parse(bytes: Vec<u8>, wanted: &Wanted<'_>) -> Result<Exported> {
    rows::of(&table(bytes, wanted)?, wanted)
}

fn table(bytes: Vec<u8>, wanted: &Wanted<'_>) -> Result<Table> {
    match bytes[..] {
        [b'P', b'K', 3, 4, ..] => return header::find(workbook::table(&bytes, wanted)?, wanted),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            bail!("it is an old or password-protected workbook; save it as xlsx or CSV")
        }
        _ => {}
    }
    let mut text = Vec::with_capacity(bytes.len());
    decoded(&bytes[..]).read_to_end(&mut text)?;
    drop(bytes);
    // A broken byte matters only in a cell that is used, where it is refused.
    let text = String::from_utf8_lossy(&text);
    ensure!(!text.contains('\0'), "it is not UTF-8 text, CSV, JSON or xlsx");
    ensure!(!text.trim_start().is_empty(), "it is empty");
    if json::begins(&text) {
        json::table(&text, wanted)
    } else {
        header::find(delimited::table(&text, wanted)?, wanted)
    }
}
