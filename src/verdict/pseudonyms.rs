//! Which records can be compared, where some values are pseudonyms.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::Report;
use super::rows::Row;

impl Report {
    /// The tools whose calls have pseudonyms under several keys, or in other places in calls that have
    /// the same argument names. Such calls cannot be told to be alike or to differ.
    pub(crate) fn tools_with_mixed_pseudonyms(&self) -> BTreeSet<&str> {
        let (mut keyed, mut mixed) = (HashSet::default(), BTreeSet::new());
        let has_key = |row: &&Row| self.store.symbol(row.pseudonym_key).is_some();
        let mut form_of_tool = HashMap::default();
        for (index, row) in (0..).zip(&self.rows).filter(|(_, row)| has_key(row)) {
            keyed.insert((row.tool, row.argument_names));
            let is_rewritten = !row.is_cut && self.store.digests.contains_key(&index);
            let form = (row.pseudonym_key, is_rewritten);
            if *form_of_tool.entry(row.tool).or_insert(form) != form {
                mixed.insert(self.store.symbol(row.tool).unwrap_or_default());
            }
        }
        let in_clear = self.rows.iter().filter(|row| !has_key(row) && row.arguments.is_some());
        let in_clear = in_clear.filter(|row| keyed.contains(&(row.tool, row.argument_names)));
        mixed.extend(in_clear.map(|row| self.store.symbol(row.tool).unwrap_or_default()));
        mixed
    }
}
