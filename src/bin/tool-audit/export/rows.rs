//! A table's rows as ids, keys and values.

use anyhow::{Context, Result, ensure};
use tracing_tool_audit::verdict::ExportRow;

use super::numbers::{self, Numbers};
use super::table::{Row, Table};
use super::{Exported, Wanted};

const TOTALS: [&str; 9] =
    ["total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totaal", "totale"];

pub(super) fn of(table: &Table, wanted: &Wanted<'_>) -> Result<Exported> {
    let mut exported = Exported { rows: Vec::new(), has_more: table.has_more, notes: Vec::new() };
    if table.has_more {
        exported.notes.push("its last page says that more follows".into());
    }
    // An empty JSON list has no columns to choose from.
    if table.rows.is_empty() && table.columns.is_empty() {
        return Ok(exported);
    }
    let id_column = match wanted.id_column {
        Some(name) => table.named(name, "--id-column")?,
        None => table.holding_ids(&wanted.ids).inspect(|&column| {
            exported.notes.push(format!("taking the ids from the column {}", table.label(column)));
        })?,
    };
    table.check_is_not_in_a_list(id_column)?;
    let key_column = wanted.key_column.map(|name| table.named(name, "--key-column")).transpose()?;
    let holding_keys = table.holding(&wanted.keys);
    if let Some(&column) = holding_keys.first()
        && key_column.is_none_or(|named| !holding_keys.contains(&named))
    {
        let label = table.label(column);
        exported.notes.push(format!("the column {label} holds recorded keys; --key-column {label} finds calls that timed out"));
    }

    let is_data = |row: &&Row| {
        let is_ours =
            row.texts().any(|text| wanted.ids.contains(text) || wanted.keys.contains(text));
        is_ours || !is_remark(row, id_column, table)
    };
    let rows: Vec<_> = table.rows.iter().filter(is_data).collect();
    let with_id = || rows.iter().copied().filter(|row| !row.text(id_column).is_empty());
    let mut values = Vec::new();
    for name in &wanted.value_columns {
        let column = table.named(name, "--compare")?;
        values.push((
            column,
            Numbers::of_column(with_id().filter_map(|row| row.cell(column)), wanted.decimal),
        ));
    }

    for row in &rows {
        let convert = || {
            let key = key_column.map_or(Ok(""), |column| identifier(row, column, wanted))?;
            let id = identifier(row, id_column, wanted)?;
            let mut converted = ExportRow::new(id).with_idempotency_key(key);
            for (column, numbers) in values.iter().filter(|_| !id.is_empty()) {
                whole_text(row, *column)?;
                converted = converted.with_value(
                    row.cell(*column).map_or(Ok(String::new()), |cell| numbers.plain(cell))?,
                );
            }
            anyhow::Ok(converted)
        };
        exported.rows.push(convert().with_context(|| format!("row {}", row.number))?);
    }
    let passed_over = table.rows.len() - with_id().count();
    if passed_over > 0 {
        exported.notes.push(format!(
            "passing over {passed_over} rows that are totals or remarks, or have no id"
        ));
    }
    Ok(exported)
}

/// A total, or a sentence across a row of its own. A customer called Total has an id beside it.
fn is_remark(row: &Row, id_column: usize, table: &Table) -> bool {
    let is_total = |text: &str| {
        let text = text.to_lowercase();
        TOTALS
            .iter()
            .filter_map(|total| text.strip_prefix(total))
            .any(|rest| rest.is_empty() || rest.starts_with([' ', ':']))
    };
    let is_sentence =
        table.columns.len() > 1 && matches!(&row.cells[..], [(_, only)] if only.text.contains(' '));
    match row.text(id_column) {
        "" => is_sentence || row.texts().any(is_total) || row.texts().all(numbers::is_amount),
        id => is_total(id) || is_sentence,
    }
}

fn whole_text(row: &Row, column: usize) -> Result<&str> {
    let text = row.text(column);
    ensure!(
        !text.contains(char::REPLACEMENT_CHARACTER),
        "{text:?} is not valid UTF-8; save the file as UTF-8"
    );
    Ok(text)
}

fn identifier<'a>(row: &'a Row, column: usize, wanted: &Wanted<'_>) -> Result<&'a str> {
    let text = whole_text(row, column)?;
    let is_rounded = text.contains("E+") && text.replace(',', ".").parse::<f64>().is_ok();
    ensure!(
        !is_rounded || wanted.ids.contains(text),
        "{text} is an id that a spreadsheet has rounded; export it again, with that column as text"
    );
    Ok(text)
}
