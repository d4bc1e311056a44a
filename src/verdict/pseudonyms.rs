//! Which records can be compared, where some values are pseudonyms.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::Report;
use super::rows::Row;

impl Report {
    /// The tools whose calls have pseudonyms under several keys, or only in some of those that have
    /// the same argument names. Such calls cannot be told to be alike or to differ.
    pub(crate) fn tools_with_mixed_pseudonyms(&self) -> BTreeSet<&str> {
        let (mut keyed, mut mixed) = (HashSet::default(), BTreeSet::new());
        let has_key = |row: &&Row| self.store.symbol(row.pseudonym_key).is_some();
        let mut key_of_tool = HashMap::default();
        for row in self.rows.iter().filter(has_key) {
            keyed.insert((row.tool, row.argument_names));
            if *key_of_tool.entry(row.tool).or_insert(row.pseudonym_key) != row.pseudonym_key {
                mixed.insert(self.store.symbol(row.tool).unwrap_or_default());
            }
        }
        let in_clear = self.rows.iter().filter(|row| !has_key(row) && row.arguments.is_some());
        let in_clear = in_clear.filter(|row| keyed.contains(&(row.tool, row.argument_names)));
        mixed.extend(in_clear.map(|row| self.store.symbol(row.tool).unwrap_or_default()));
        mixed
    }
}
