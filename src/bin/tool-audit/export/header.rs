//! Finds the header among a sheet's rows, below any titles.

use anyhow::{Result, bail};

use super::Wanted;
use super::table::{Row, Table, same_name};

const MAX_TITLE_ROWS: usize = 100;

pub(super) fn find(mut rows: Vec<Row>, wanted: &Wanted<'_>) -> Result<Table> {
    let width = |row: &Row| row.cells.last().map_or(0, |(column, _)| column + 1);
    let mut columns = vec![String::new(); rows.iter().map(width).max().unwrap_or(0)];
    let Some(header) = position(&rows, wanted) else {
        return Ok(Table { columns, rows, has_more: false });
    };
    let mut rows = rows.split_off(header);
    let header = rows.remove(0);
    // Pages that were pasted together repeat it.
    rows.retain(|row| !row.texts().eq(header.texts()));
    if let Some(row) = rows.iter().find(|row| width(row) > width(&header)) {
        bail!(
            "row {} has {} cells and the header in row {} has {}, so a value may be in the wrong column; \
             quote values that hold the delimiter",
            row.number,
            width(row),
            header.number,
            width(&header)
        );
    }
    columns.truncate(width(&header));
    header.cells.into_iter().for_each(|(column, cell)| columns[column] = cell.text);
    Ok(Table { columns, rows, has_more: false })
}

/// `None` if the rows begin with data.
fn position(rows: &[Row], wanted: &Wanted<'_>) -> Option<usize> {
    let has_digit = |text: &str| text.bytes().any(|byte| byte.is_ascii_digit());
    let id_column = |row: &Row| {
        row.cells
            .iter()
            .find(|(_, cell)| wanted.ids.contains(cell.text.as_str()))
            .map(|cell| cell.0)
    };
    let first_id = rows.iter().enumerate().find_map(|(at, row)| Some((at, id_column(row)?)));
    let above_data = first_id.map_or(rows.len(), |(at, _)| at).min(MAX_TITLE_ROWS);
    let ids_have_digits = wanted.ids.iter().all(|id| has_digit(id));

    let candidates = rows[..above_data].iter().enumerate().filter_map(|(at, row)| {
        let named = wanted
            .column_names()
            .filter(|name| row.texts().any(|text| same_name(name, text)))
            .count();
        // A row of data that was taken for the header would go missing in silence, with all above it.
        let may_be_data = match first_id {
            Some((_, column)) => {
                row.text(column).is_empty() || (ids_have_digits && has_digit(row.text(column)))
            }
            None => false,
        };
        let is_surely_no_data =
            first_id.is_some() && ids_have_digits && !row.texts().any(has_digit);
        // Titles are narrower than the header. Of rows that are as wide, the first is the safe one.
        let order = if is_surely_no_data && named == 0 { at as isize } else { -(at as isize) };
        (named > 0 || !may_be_data).then_some(((named, row.cells.len(), order), at))
    });
    candidates.max().map(|(_, at)| at)
}
