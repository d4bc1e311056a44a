//! JSON: an array, one object a line, or pages that each have a list of rows.

use anyhow::{Context, Result};
use foldhash::HashMap;
use serde_json::value::RawValue;

use super::Wanted;
use super::columns::is_index;
use super::paging::{self, Sign, SoFar};
use super::table::{Cell, MAX_COLUMNS, Table, same_name};
use crate::input::{leaves, members};

/// How many objects are looked at to tell pages from rows.
const SAMPLE: usize = 100;

#[derive(Default)]
struct Builder {
    table: Table,
    columns: HashMap<String, usize>,
    pages: u64,
    rows: u64,
}

/// Unlike a CSV file whose title is `[Acme] Invoices`.
pub(super) fn begins(text: &str) -> bool {
    let mut signs = text.chars().filter(|c| !c.is_whitespace());
    matches!(
        (signs.next(), signs.next()),
        (Some('{'), _) | (Some('['), None | Some('{' | '[' | ']' | '"' | '0'..='9'))
    )
}

pub(super) fn table(text: &str, wanted: &Wanted<'_>) -> Result<Table> {
    let mut values = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.context("it begins as JSON and does not parse")?;
        values.extend(items(value).unwrap_or_else(|| vec![value]));
    }
    let list = list_of_rows(&values, wanted);
    let mut builder = Builder::default();
    for value in values {
        let rows = list.as_deref().and_then(|list| Some((list, items(at_path(value, list)?)?)));
        match rows {
            Some((list, rows)) => builder.page(value, list, rows)?,
            None => builder.row(value)?,
        }
    }
    Ok(builder.table)
}

/// Where the objects are pages, the path of their rows: that of the list in which a recorded id or
/// the id column is found, or else `data`. In rows, those stand outside any list.
fn list_of_rows(values: &[&RawValue], wanted: &Wanted<'_>) -> Option<String> {
    let is_id_column =
        |path: &str| wanted.flags.id_column.as_deref().is_some_and(|name| same_name(name, path));
    let (mut list, mut are_rows, mut has_own_id) = (None, false, false);
    for value in values.iter().take(SAMPLE) {
        let mut is_paged = false;
        let _ = leaves(value.get(), &mut |path, leaf| {
            let parts: Vec<_> = path.split('.').collect();
            let is_id = wanted.ids.contains(leaf.text.as_str());
            has_own_id |= path == "id";
            is_paged |= path == "has_more";
            match parts.iter().position(|part| is_index(part)) {
                // A page may name its last row, to go on from.
                None => are_rows |= is_id_column(path) || (is_id && path == "id"),
                Some(at) if at > 0 && (is_id || is_id_column(&parts[at + 1..].join("."))) => {
                    list.get_or_insert_with(|| parts[..at].join("."));
                }
                Some(_) => {}
            }
        });
        if is_paged {
            return list.or(Some("data".into()));
        }
    }
    (!are_rows).then(|| list.or((!has_own_id).then(|| "data".into())))?
}

fn at_path<'a>(object: &'a RawValue, path: &str) -> Option<&'a RawValue> {
    members(object.get()).ok()?.into_iter().find_map(|(key, value)| {
        match path.strip_prefix(&key)? {
            "" => Some(value),
            rest => at_path(value, rest.strip_prefix('.')?),
        }
    })
}

fn items(array: &RawValue) -> Option<Vec<&RawValue>> {
    array.get().starts_with('[').then(|| serde_json::from_str(array.get()).ok())?
}

impl Builder {
    fn page(&mut self, page: &RawValue, list: &str, rows: Vec<&RawValue>) -> Result<()> {
        rows.into_iter().try_for_each(|row| self.row(row))?;
        self.pages += 1;
        let mut signs = Vec::new();
        leaves(page.get(), &mut |path, leaf| {
            if !path.strip_prefix(list).is_some_and(|rest| rest.starts_with('.')) {
                signs.push(Sign { path: path.to_owned(), text: leaf.text });
            }
        })?;
        let sign = paging::more_follows(&signs, SoFar { pages: self.pages, rows: self.rows });
        self.table.more_follows = sign.map(|Sign { path, text }| format!("{path:?}: {text:.60}"));
        Ok(())
    }

    fn row(&mut self, value: &RawValue) -> Result<()> {
        self.rows += 1;
        let mut pushed = Ok(());
        let visited = leaves(value.get(), &mut |path, leaf| {
            if pushed.is_ok() {
                let column = self.column(if path.is_empty() { "value" } else { path });
                pushed = self
                    .table
                    .push(self.rows, Cell { column, text: &leaf.text, is_number: leaf.is_number });
            }
        });
        visited.and(pushed).with_context(|| format!("row {}", self.rows))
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
