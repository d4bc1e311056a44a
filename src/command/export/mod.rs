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
mod wanted;
mod workbook;

use std::fs::File;
use std::io::Read;

use anyhow::{Result, bail, ensure};

use self::rows::Exported;
use self::table::{MAX_BYTES, Table};
pub(crate) use self::wanted::Wanted;
use crate::command::input::{decoded, decompressed};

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
