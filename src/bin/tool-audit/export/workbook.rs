//! xlsx.

use std::io::{self, Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use calamine::{DataRef, Reader, Xlsx, XlsxError};

use super::table::{Row, same_name};
use super::{MAX_BYTES, Wanted};
use crate::input::{Leaf, check_expansion};

/// The rows of the sheet that was named, or else of the one in which anything is recognised.
pub(super) fn rows(bytes: &[u8], wanted: &Wanted<'_>) -> Result<Vec<Row>> {
    check_size(bytes).context("cannot read it as xlsx")?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).context("cannot read it as xlsx")?;
    let names = workbook.sheet_names();
    let (mut sheets, mut cells) = (Vec::new(), 0);
    for name in names.iter().filter(|name| wanted.sheet.is_none_or(|sheet| same_name(sheet, name)))
    {
        let rows =
            sheet(&mut workbook, name, &mut cells).with_context(|| format!("sheet {name:?}"))?;
        if !rows.is_empty() {
            sheets.push(rows);
        }
    }
    if sheets.len() > 1 {
        sheets.retain(|rows| rows.iter().flat_map(Row::texts).any(|text| wanted.recognises(text)));
    }
    match <[_; 1]>::try_from(sheets) {
        Ok([rows]) => Ok(rows),
        Err(_) => {
            bail!("cannot tell which sheet holds the export; choose one of {names:?} with --sheet")
        }
    }
}

/// By unpacking it, since the sizes that an archive states can lie.
fn check_size(bytes: &[u8]) -> Result<()> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut unpacked = 0;
    for index in 0..archive.len() {
        let mut file = archive.by_index(index)?;
        while let read @ 1.. = io::copy(&mut file.by_ref().take(1 << 20), &mut io::sink())? {
            unpacked += read;
            check_expansion(bytes.len() as u64, unpacked)?;
            ensure!(
                unpacked <= MAX_BYTES,
                "it unpacks to more than 256 MiB; export a shorter time"
            );
        }
    }
    Ok(())
}

fn sheet(workbook: &mut Xlsx<Cursor<&[u8]>>, name: &str, count: &mut usize) -> Result<Vec<Row>> {
    let mut cells = match workbook.worksheet_cells_reader(name) {
        Err(XlsxError::NotAWorksheet(_)) => return Ok(Vec::new()),
        cells => cells?,
    };
    let (mut rows, mut text_bytes) = (Vec::<Row>::new(), 0);
    while let Some(cell) = cells.next_cell()? {
        let (row, column) = cell.get_position();
        let (number, leaf) = (u64::from(row) + 1, leaf(cell.get_value()));
        // Many cells can share one long string.
        text_bytes += leaf.text.len() as u64;
        ensure!(text_bytes <= MAX_BYTES, "it holds more than 256 MiB of text");
        let mut row = rows.pop_if(|last| last.number == number).unwrap_or_else(|| Row::new(number));
        row.push(column as usize, leaf, count)?;
        if !row.cells.is_empty() {
            rows.push(row);
        }
    }
    Ok(rows)
}

fn leaf(value: &DataRef<'_>) -> Leaf {
    let text = match value {
        DataRef::Int(number) => number.to_string(),
        // A spreadsheet keeps 15 digits. Past them, the exponent shows an id to have been rounded.
        DataRef::Float(number) if number.abs() >= 1e15 => format!("{number:E}").replace('E', "E+"),
        DataRef::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    };
    Leaf { text, is_number: matches!(value, DataRef::Int(_) | DataRef::Float(_)) }
}
