//! JSON: an array, one object a line, or pages with `data`.

use anyhow::{Context, Result};
use foldhash::HashMap;
use serde_json::value::RawValue;

use super::table::{MAX_COLUMNS, Row, Table};
use crate::input::{leaves, members};

#[derive(Default)]
struct Builder {
    table: Table,
    columns: HashMap<String, usize>,
    cells: usize,
}

/// Unlike a CSV file whose title is `[Acme] Invoices`.
pub(super) fn begins(text: &str) -> bool {
    let mut signs = text.chars().filter(|c| !c.is_whitespace());
    matches!(
        (signs.next(), signs.next()),
        (Some('{'), _) | (Some('['), None | Some('{' | '[' | ']' | '"' | '0'..='9'))
    )
}

pub(super) fn table(text: &str) -> Result<Table> {
    let mut builder = Builder::default();
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.context("it begins as JSON and does not parse")?;
        for item in items(value).unwrap_or_else(|| vec![value]) {
            builder.page_or_row(item)?;
        }
    }
    Ok(builder.table)
}

fn items(array: &RawValue) -> Option<Vec<&RawValue>> {
    array.get().starts_with('[').then(|| serde_json::from_str(array.get()).ok())?
}

impl Builder {
    fn page_or_row(&mut self, value: &RawValue) -> Result<()> {
        let members = members(value.get()).unwrap_or_default();
        let member = |name| members.iter().find(|(key, _)| key == name).map(|(_, value)| *value);
        // A row may have a `data` of its own.
        match member("data")
            .and_then(items)
            .filter(|_| member("id").is_none() || member("has_more").is_some())
        {
            Some(rows) => {
                self.table.has_more = false;
                for (key, value) in members.iter().filter(|(key, _)| key != "data") {
                    leaves(value.get(), &mut |path, leaf| {
                        let path = format!("{key}.{path}").to_lowercase().replace('_', "");
                        self.table.has_more |=
                            path.split('.').any(|name| name == "hasmore") && leaf.text == "true";
                    })?;
                }
                rows.into_iter().try_for_each(|row| self.row(row))
            }
            None => self.row(value),
        }
    }

    fn row(&mut self, value: &RawValue) -> Result<()> {
        let mut row = Row::new(self.table.rows.len() as u64 + 1);
        let mut pushed = Ok(());
        let visited = leaves(value.get(), &mut |path, leaf| {
            if pushed.is_ok() {
                let column = self.column(if path.is_empty() { "value" } else { path });
                pushed = row.push(column, leaf, &mut self.cells);
            }
        });
        visited.and(pushed).with_context(|| format!("row {}", row.number))?;
        self.table.rows.push(row);
        Ok(())
    }

    fn column(&mut self, name: &str) -> usize {
        self.columns.get(name).copied().unwrap_or_else(|| {
            let column = self.table.columns.len();
            if column < MAX_COLUMNS {
                self.table.columns.push(name.to_owned());
                self.columns.insert(name.to_owned(), column);
            }
            column
        })
    }
}
