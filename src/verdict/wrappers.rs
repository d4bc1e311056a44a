//! A framework's span around the service's own attempts, which would count each of them twice.

use foldhash::HashMap;

use super::rows::{Row, RowId, Store, Symbol, Text};

/// The rows inside each record, by its id and their tool.
#[derive(Default)]
pub(super) struct Wrappers(HashMap<(RowId, Symbol), Vec<u32>>);

impl Wrappers {
    pub(super) fn add_child(&mut self, parent: RowId, tool: Symbol, row: usize) {
        self.0.entry((parent, tool)).or_default().push(row as u32);
    }

    /// Whether `row` only wraps calls of its own tool. One with a key or an id that they lack stays:
    /// it may be a call of its own whose span was still entered, and nothing else would say them.
    pub(super) fn is_wrapper(&self, row: &Row, rows: &[Row], store: &Store) -> bool {
        let Some(children) = self.0.get(&(row.id, row.tool)) else { return false };
        [Text::Key, Text::ExternalId].into_iter().all(|which| {
            let own = store.text(row, which);
            own.is_none()
                || children.iter().any(|&child| store.text(&rows[child as usize], which) == own)
        })
    }
}
