//! A framework's span around the service's own attempts, which would count each of them twice.

use foldhash::HashMap;

use super::rows::{Row, RowId, Store, Symbol, Text};
use crate::Effect;

/// The rows inside each record, by its id and their tool.
#[derive(Default)]
pub(super) struct Wrappers(HashMap<(RowId, Symbol), Vec<u32>>);

impl Wrappers {
    pub(super) fn add_child(&mut self, parent: RowId, tool: Symbol, row: usize) {
        self.0.entry((parent, tool)).or_default().push(row as u32);
    }

    /// Whether `row` only wraps calls of its own tool. One with a key or a deed of its own is a
    /// call like any other, whose span happened to be still entered.
    pub(super) fn is_wrapper(&self, row: &Row, rows: &[Row], store: &Store) -> bool {
        let Some(children) = self.0.get(&(row.id, row.tool)) else { return false };
        let children = || children.iter().map(|&child| &rows[child as usize]);
        let shares_key = |child: &Row| {
            store.text(row, Text::Key).zip(store.text(child, Text::Key)).is_none_or(|(a, b)| a == b)
        };
        let accounts_for_id = |child: &Row| match (
            store.text(row, Text::ExternalId),
            store.text(child, Text::ExternalId),
        ) {
            (None, _) => true,
            (Some(_), None) => matches!(child.effect, Effect::Acted | Effect::Replayed),
            (outer, inner) => outer == inner,
        };
        children().any(shares_key) && children().any(accounts_for_id)
    }
}
