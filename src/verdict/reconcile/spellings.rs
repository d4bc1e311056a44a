//! Recognises our keys and ids in the forms to which a spreadsheet or a database may change them.

use foldhash::HashMap;

use super::Export;
use crate::verdict::Action;

/// No column for keys is taken to be narrower.
const NARROWEST_COLUMN: usize = 16;

/// The actions that an export's keys may stand for, by the [`plain`] form of those keys.
#[derive(Default)]
pub(super) struct Spellings(HashMap<String, Vec<usize>>);

impl Spellings {
    pub(super) fn new<'a>(
        exported: impl Iterator<Item = &'a str>,
        actions: impl Iterator<Item = (usize, Action<'a>)>,
        export: &Export,
    ) -> Self {
        let exported = exported.filter(|key| !key.is_empty());
        let mut by_form: HashMap<_, _> = exported.map(|key| (plain(key), Vec::new())).collect();
        if by_form.is_empty() {
            return Self::default();
        }
        // If the column has cut keys short, it has cut them to the length of its longest.
        let longest = export.rows.iter().map(|row| row.key().chars().count()).max();
        let width = longest.filter(|&width| width >= NARROWEST_COLUMN).unwrap_or(usize::MAX);
        for (index, action) in actions {
            let Some(key) = action.idempotency_key() else { continue };
            let cut = key.char_indices().nth(width).map_or(key, |(end, _)| &key[..end]);
            by_form.get_mut(&plain(cut)).into_iter().for_each(|named| named.push(index));
        }
        Self(by_form)
    }

    pub(super) fn actions_of(&self, exported: &str) -> Vec<usize> {
        self.0.get(&plain(exported)).cloned().unwrap_or_default()
    }
}

/// Without outer spaces and leading zeros, in lower case, and with one sign for all signs.
pub(super) fn plain(text: &str) -> String {
    let text = text.trim().trim_start_matches('0').to_lowercase();
    text.replace(|c: char| !c.is_alphanumeric(), "-")
}
