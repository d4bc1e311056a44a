//! A table's rows as ids, keys and values.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

use super::layout::{Layout, is_remark};
use super::paging;
use super::table::{Row, Table};
use super::wanted::Wanted;
use crate::command::text::{count, list};
use crate::record::is_placeholder;
use crate::record::marks::MARKING_KEY;
use crate::verdict::{Export, ExportRow};

pub(crate) struct Exported {
    pub(crate) export: Export,
    pub(crate) rows: u64,
    pub(crate) lag: Duration,
    pub(crate) id_column: Option<String>,
    /// What shows that a part of it is missing.
    pub(crate) sign_of_more: Option<String>,
    /// What was passed over or may be a mistake, which the user should know.
    pub(crate) notes: Vec<String>,
}

pub(super) fn of(table: &Table, wanted: &Wanted<'_>) -> Result<Exported> {
    let is_records = table.columns.iter().any(|name| name == MARKING_KEY.trim_matches('"'));
    let mut exported = Exported {
        export: Export::new([]),
        lag: wanted.flags.lag.unwrap_or(if is_records { Duration::ZERO } else { Export::LAG }),
        rows: 0,
        id_column: None,
        sign_of_more: table.sign_of_more.clone(),
        notes: Vec::new(),
    };
    // An empty JSON list has no columns to choose from.
    if table.rows().len() == 0 && table.columns.is_empty() {
        return Ok(exported);
    }
    if wanted.flags.complete {
        exported.export = table.remarks.iter().fold(exported.export, Export::with_remark);
    }
    let layout = Layout::of(table, wanted)?;
    let (mut with_no_id, mut filtered_out, mut footer) = (0, 0, None);
    for row in table.rows() {
        let is_remark = is_remark(row, layout.id, table, wanted);
        let is_filtered_out = !is_remark && !layout.filters.iter().all(|filter| filter.keeps(row));
        with_no_id +=
            u64::from(is_remark || (!is_filtered_out && is_placeholder(row.text(layout.id))));
        if is_remark && let Some(is_more) = row.texts().find_map(paging::footer_says_more) {
            footer = is_more.then(|| format!("the footer in row {}", row.number()));
        } else if !is_remark && table.short_last_row == Some(row.number()) {
            exported.sign_of_more = Some(format!("row {} is cut short", row.number()));
        }
        filtered_out += u64::from(is_filtered_out);
        if !(is_remark || is_filtered_out) {
            let rows =
                convert(row, &layout, wanted).with_context(|| format!("row {}", row.number()))?;
            exported.export.extend(rows);
            exported.rows += 1;
        } else if wanted.flags.complete && !wanted.ids.contains(row.text(layout.id)) {
            // It is no finding, and still must not be taken for the lack of a row.
            if is_filtered_out && keys(row, &layout, wanted).is_ok_and(|keys| keys.is_empty()) {
                exported.export.extend([ExportRow::new("")]);
            }
            exported.export =
                exported.export.with_remark(row.texts().collect::<Vec<_>>().join("\n"));
        }
    }

    exported.sign_of_more = exported.sign_of_more.or(footer);
    exported.id_column = Some(table.label(layout.id));
    let notes = &mut exported.notes;
    notes.extend(key_column_hint(table, &layout, wanted));
    if with_no_id > 0 {
        notes.push(format!(
            "passing over {} with a total, a remark or no id",
            count(with_no_id, "row")
        ));
    }
    if filtered_out > 0 {
        notes.push(format!("--where leaves out {}", count(filtered_out, "row")));
    }
    for unmatched in layout
        .filters
        .iter()
        .map(|filter| filter.unmatched(table))
        .filter(|values| !values.is_empty())
    {
        notes.push(format!(
            "--where: no row has {}",
            list(unmatched.iter().map(|value| format!("{value:?}")), 5)
        ));
    }
    Ok(exported)
}

fn key_column_hint(table: &Table, layout: &Layout<'_>, wanted: &Wanted<'_>) -> Option<String> {
    let mut holding =
        table.rows().flat_map(Row::cells).filter(|cell| wanted.keys.contains(cell.text)).peekable();
    let label = table.label(holding.peek()?.column);
    (layout.keys.is_empty() || !holding.any(|cell| layout.keys.contains(&cell.column)))
        .then(|| format!("the column {label} holds recorded keys; --key-column {label} finds calls that timed out"))
}

/// The row, and the same id again for each further key of ours that it has.
fn convert(
    row: Row<'_>,
    layout: &Layout<'_>,
    wanted: &Wanted<'_>,
) -> Result<impl Iterator<Item = ExportRow> + use<>> {
    let id = identifier(row, layout.id, wanted)?;
    let mut converted = ExportRow::new(id);
    converted =
        layout.statuses.of(row).fold(converted, |converted, status| converted.with_status(&status));
    converted = time(row, layout)?.into_iter().fold(converted, ExportRow::with_time);
    let mut keys = keys(row, layout, wanted)?.into_iter();
    let first_key = keys.next().unwrap_or_default();
    let further: Vec<_> = keys.map(|key| converted.clone().with_idempotency_key(key)).collect();

    for values in layout.values.iter().filter(|_| !is_placeholder(id)) {
        whole_text(row, values.column)?;
        converted = converted.with_value(
            row.cell(values.column).map_or(Ok(String::new()), |cell| values.plain(cell))?,
        );
    }
    if wanted.flags.complete {
        let others = row.texts().filter(|&text| text != id && text != first_key);
        converted = others.fold(converted, ExportRow::with_other_cell);
    }
    Ok(std::iter::once(converted.with_idempotency_key(first_key)).chain(further))
}

/// A date in the year 1 or at the very start of Unix time stands for none.
fn time(row: Row<'_>, layout: &Layout<'_>) -> Result<Option<RangeInclusive<SystemTime>>> {
    let Some((column, dates)) = &layout.time else { return Ok(None) };
    let Some(text) = row.cell(*column).map(|cell| cell.text).filter(|text| !is_placeholder(text))
    else {
        return Ok(None);
    };
    let when =
        dates.read(text)?.with_context(|| format!("--time-column: {text:?} is no date or time"))?;
    Ok(Some(when.between()?)
        .filter(|between| *between.start() > UNIX_EPOCH + Duration::from_hours(24)))
}

/// The row's keys that are ours or, with none of those, its first.
fn keys<'a>(row: Row<'a>, layout: &Layout<'_>, wanted: &Wanted<'_>) -> Result<Vec<Cow<'a, str>>> {
    let mut keys = Vec::new();
    for &column in &layout.keys {
        let text = identifier(row, column, wanted)?;
        let is_list = text.starts_with('[') && !wanted.keys.contains(text);
        match is_list.then(|| serde_json::from_str::<Vec<String>>(text).ok()).flatten() {
            Some(list) => keys.extend(list.into_iter().map(Cow::Owned)),
            None => keys.extend((!is_placeholder(text)).then_some(Cow::Borrowed(text))),
        }
    }
    if keys.len() > 1 {
        keys.sort_by_key(|key| !wanted.keys.contains(&**key));
        keys.truncate(keys.iter().filter(|key| wanted.keys.contains(&***key)).count().max(1));
    }
    Ok(keys)
}

fn whole_text(row: Row<'_>, column: usize) -> Result<&str> {
    let text = row.text(column);
    ensure!(
        text.is_ascii() || !text.contains(char::REPLACEMENT_CHARACTER),
        "{text:?} is not valid UTF-8; save the file as UTF-8"
    );
    Ok(text)
}

fn identifier<'a>(row: Row<'a>, column: usize, wanted: &Wanted<'_>) -> Result<&'a str> {
    let text = whole_text(row, column)?;
    let is_rounded = text.contains("E+") && text.replace(',', ".").parse::<f64>().is_ok();
    ensure!(
        !is_rounded || wanted.ids.contains(text),
        "{text} is an id that a spreadsheet has rounded; export it again, with that column as text"
    );
    Ok(text)
}
