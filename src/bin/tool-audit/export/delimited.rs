//! CSV, with commas, semicolons, tabs or bars.

use std::io::Read;

use anyhow::{Result, ensure};

use super::Wanted;
use super::table::Row;
use crate::input::{Leaf, MAX_LINE_BYTES};

const SAMPLE_ROWS: usize = 2000;
/// Put after the text. A quote that is never closed swallows it, as it does every row before it.
const END: &str = "\0";

pub(super) fn rows(text: &str, wanted: &Wanted<'_>) -> Result<Vec<Row>> {
    ensure!(
        text.split(['\n', '\r']).all(|line| line.len() <= MAX_LINE_BYTES),
        "a line is longer than 16 MiB"
    );
    let delimiter =
        [b'|', b',', b';', b'\t'].into_iter().max_by_key(|&delimiter| fit(text, delimiter, wanted));
    let (mut rows, mut cells) = (Vec::new(), 0);
    for record in reader(text, delimiter.unwrap_or(b',')).records() {
        let record = record?;
        // The position is that of the line ends before the record, which the reader passes over.
        let (line, byte) = record.position().map_or((0, 0), |at| (at.line(), at.byte() as usize));
        let line_ends = text
            .get(byte..)
            .unwrap_or_default()
            .bytes()
            .take_while(|byte| matches!(byte, b'\r' | b'\n'));
        let mut row = Row::new(line + line_ends.filter(|&byte| byte == b'\n').count() as u64);
        for (column, text) in record.iter().enumerate() {
            row.push(column, Leaf { text: text.to_owned(), is_number: false }, &mut cells)?;
        }
        if !row.cells.is_empty() {
            rows.push(row);
        }
    }
    if let Some(last) = rows.pop() {
        ensure!(last.texts().eq([END]), "a quote in line {} is never closed", last.number);
    }
    Ok(rows)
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
