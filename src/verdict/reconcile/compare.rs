use foldhash::HashMap;

use super::{Difference, ExportRow, ReconcileError};
use crate::decimal::Decimal;
use crate::json::{self, Scanner};
use crate::record::{CUT_PREFIX, REDACTED};
use crate::verdict::{Action, Call};
use crate::{Effect, Record};

pub(super) struct Comparer<'a> {
    fields: &'a [(String, i32)],
    /// By field, how many ids had a recorded value for it.
    compared: Vec<u64>,
    ids: u64,
    /// By action and id, the call that most probably made it. With no id, that for any other.
    makers: HashMap<(usize, Option<&'a str>), Call<'a>>,
}

impl<'a> Comparer<'a> {
    pub(super) fn new(fields: &'a [(String, i32)]) -> Self {
        Self { fields, compared: vec![0; fields.len()], ids: 0, makers: HashMap::default() }
    }

    pub(super) fn differences(
        &mut self,
        index: usize,
        action: Action<'a>,
        id: &'a str,
        rows: &[&ExportRow],
    ) -> Vec<Difference> {
        if self.fields.is_empty() {
            return Vec::new();
        }
        self.ids += 1;
        let Some(record) = self.maker(index, action, id).and_then(Call::record) else {
            return Vec::new();
        };
        let mut differences = Vec::new();
        for (index, (field, scale)) in self.fields.iter().enumerate() {
            let Some(recorded) = recorded_value(&record, field) else { continue };
            self.compared[index] += 1;
            let exported = rows
                .iter()
                .filter_map(|row| row.values.get(index))
                .filter(|value| !value.is_empty());
            let exported: Vec<_> = exported.cloned().collect();
            if !agree(&recorded, *scale, &exported) {
                differences.push(Difference { field: field.clone(), recorded, exported });
            }
        }
        differences
    }

    /// Attempts may differ in their arguments, so it matters which of them made the id.
    fn maker(&mut self, index: usize, action: Action<'a>, id: &'a str) -> Option<Call<'a>> {
        let may_have_acted =
            |call: &Call<'_>| matches!(call.effect(), Effect::Acted | Effect::Unknown);
        if !self.makers.contains_key(&(index, None)) {
            let mut calls: Vec<_> = action.recorded_calls().collect();
            calls.sort_by_key(|call| (!may_have_acted(call), call.effect() != Effect::Acted));
            for &call in &calls {
                self.makers.entry((index, call.external_id())).or_insert(call);
            }
            self.makers.entry((index, None)).or_insert(*calls.first()?);
        }
        let (own, other) =
            (self.makers.get(&(index, Some(id))).copied(), self.makers[&(index, None)]);
        own.filter(|own| may_have_acted(own) || !may_have_acted(&other)).or(Some(other))
    }

    /// How many comparisons could not be made. A field that never could be is a mistake.
    pub(super) fn finish(self) -> Result<u64, ReconcileError> {
        match self.compared.iter().position(|&count| count == 0 && self.ids > 0) {
            Some(index) => Err(ReconcileError::NoSuchField(self.fields[index].0.clone())),
            None => Ok(self.compared.iter().map(|count| self.ids - count).sum()),
        }
    }
}

fn recorded_value(record: &Record, field: &str) -> Option<String> {
    let line = record.to_string();
    let value = [record.arguments(), Some(&line), record.fields()]
        .into_iter()
        .find_map(|object| json::member(object?, field))?;
    if value.contains(REDACTED) || value.contains(CUT_PREFIX) {
        return None;
    }
    Some(match Scanner::new(value).string() {
        Some(string) => string.text().into_owned(),
        None if value == "null" => String::new(),
        None => value.to_owned(),
    })
}

fn agree(recorded: &str, scale: i32, exported: &[String]) -> bool {
    if exported.is_empty() {
        return recorded.is_empty();
    }
    let numbers: Option<Vec<_>> = exported.iter().map(|text| number(text)).collect();
    match number(recorded).zip(numbers) {
        Some((recorded, parts)) => {
            let expected = recorded.scaled(scale);
            parts.iter().all(|part| *part == expected) || Decimal::sum(&parts) == Some(expected)
        }
        None => exported.iter().all(|text| text == recorded),
    }
}

/// `0042` is an id, and equals only itself.
fn number(text: &str) -> Option<Decimal<'_>> {
    let is_padded = matches!(text.trim_start_matches('-').as_bytes(), [b'0', b'0'..=b'9', ..]);
    Decimal::parse(text).filter(|_| !is_padded)
}
