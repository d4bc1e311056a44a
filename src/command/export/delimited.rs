//! CSV, with commas, semicolons, tabs or bars.

use std::io::Read;

use anyhow::{Result, ensure};

use super::Wanted;
use super::table::{Cell, Table};
use crate::command::input::MAX_LINE_BYTES;

const SAMPLE_ROWS: usize = 2000;
/// Put after the text. A quote that is never closed swallows it, as it does every row before it.
const END: &str = "\0";

pub(super) fn table(text: &str, wanted: &Wanted<'_>) -> Result<Table> {
    ensure!(
        text.lines().all(|line| line.len() <= MAX_LINE_BYTES
            || line.split('\r').all(|line| line.len() <= MAX_LINE_BYTES)),
        "a line is longer than 16 MiB"
    );
    let delimiter =
        [b'|', b',', b';', b'\t'].into_iter().max_by_key(|&delimiter| fit(text, delimiter, wanted));
    let mut reader = reader(text, delimiter.unwrap_or(b','));
    let (mut table, mut record) = (Table::default(), csv::StringRecord::new());
    while reader.read_record(&mut record)? {
        // The position is that of the line ends before the record, which the reader passes over.
        let (line, byte) = record.position().map_or((0, 0), |at| (at.line(), at.byte() as usize));
        let line_ends = text
            .get(byte..)
            .unwrap_or_default()
            .bytes()
            .take_while(|byte| matches!(byte, b'\r' | b'\n'));
        let line = line + line_ends.filter(|&byte| byte == b'\n').count() as u64;
        // Lines that end in a carriage return alone are not counted.
        let number =
            table.rows().next_back().map_or(line, |last| line.max(u64::from(last.number()) + 1));
        for (column, text) in record.iter().enumerate() {
            table.push(number, Cell { column, text, is_number: false })?;
        }
    }
    if let Some(last) = table.rows().next_back() {
        ensure!(last.texts().eq([END]), "a quote in line {} is never closed", last.number());
    }
    table.pop_row();
    Ok(table)
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<impl Read> {
    let source = text.as_bytes().chain(&b"\n"[..]).chain(END.as_bytes());
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(source)
}

/// The right delimiter frees our ids and the named columns from their neighbours. Title rows and
/// decimal commas mislead a guess from the layout alone, so that only breaks ties.
fn fit(text: &str, delimiter: u8, wanted: &Wanted<'_>) -> (usize, usize, usize) {
    let (mut recognised, mut split_rows, mut cells) = (0, 0, 0);
    for record in reader(text, delimiter).records().take(SAMPLE_ROWS).flatten() {
        recognised += record.iter().filter(|cell| wanted.recognises(cell.trim())).count();
        split_rows += usize::from(record.len() > 1);
        cells += record.len();
    }
    (recognised, split_rows, cells)
}
