//! The other system's export in, rows out.

mod columns;
mod delimited;
mod header;
mod json;
mod numbers;
mod rows;
mod table;
mod workbook;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use foldhash::HashSet;
use tracing_tool_audit::verdict::ExportRow;

pub(crate) use numbers::DecimalMark;

use crate::input::{decoded, decompressed};

const MAX_BYTES: u64 = 256 << 20;

/// What is looked for. The recorded ids show where the table is, which its layout may not.
#[derive(Default)]
pub(crate) struct Wanted<'a> {
    pub(crate) ids: HashSet<&'a str>,
    pub(crate) keys: HashSet<&'a str>,
    pub(crate) id_column: Option<&'a str>,
    pub(crate) key_column: Option<&'a str>,
    pub(crate) value_columns: Vec<&'a str>,
    pub(crate) decimal: Option<DecimalMark>,
    pub(crate) sheet: Option<&'a str>,
}

impl Wanted<'_> {
    fn column_names(&self) -> impl Iterator<Item = &str> {
        self.id_column.into_iter().chain(self.key_column).chain(self.value_columns.iter().copied())
    }

    /// Whether a cell shows that the table has been found and split rightly.
    fn recognises(&self, text: &str) -> bool {
        self.ids.contains(text)
            || self.keys.contains(text)
            || self.column_names().any(|name| table::same_name(name, text))
    }
}

pub(crate) struct Exported {
    pub(crate) rows: Vec<ExportRow>,
    /// Its last page says that another follows.
    pub(crate) has_more: bool,
    /// What was chosen or passed over, which the user should know.
    pub(crate) notes: Vec<String>,
}

pub(crate) fn read(path: &Path, wanted: &Wanted<'_>) -> Result<Exported> {
    let mut bytes = Vec::new();
    decompressed(File::open(path)?)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than 256 MiB; export a shorter time");
    parse(&bytes, wanted)
}

pub(crate) fn parse(bytes: &[u8], wanted: &Wanted<'_>) -> Result<Exported> {
    let table = match bytes {
        [b'P', b'K', 3, 4, ..] => header::find(workbook::rows(bytes, wanted)?, wanted)?,
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            bail!("it is an old or password-protected workbook; save it as xlsx or CSV")
        }
        _ => {
            let mut text = Vec::new();
            decoded(bytes).read_to_end(&mut text)?;
            // A broken byte matters only in a cell that is used, where it is refused.
            let text = String::from_utf8_lossy(&text);
            ensure!(!text.contains('\0'), "it is not UTF-8 text, CSV, JSON or xlsx");
            match text.trim_start().as_bytes() {
                [] => bail!("it is empty"),
                _ if json::begins(&text) => json::table(&text)?,
                _ => header::find(delimited::rows(&text, wanted)?, wanted)?,
            }
        }
    };
    rows::of(&table, wanted)
}
