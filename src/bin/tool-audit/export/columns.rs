//! Picks columns, and refuses where there are two ways to.

use anyhow::{Error, Result, anyhow, bail};
use foldhash::HashSet;

use super::table::{Table, same_name};

const MAX_LISTED: usize = 100;

impl Table {
    /// `name` may also be a position, `#3`.
    pub(super) fn named(&self, name: &str, flag: &str) -> Result<usize> {
        let all = 0..self.columns.len();
        let mut found: Vec<_> =
            all.clone().filter(|&at| same_name(&self.columns[at], name)).collect();
        if found.is_empty() {
            found.extend(
                name.strip_prefix('#')
                    .and_then(|number| number.parse::<usize>().ok()?.checked_sub(1))
                    .filter(|at| all.contains(at)),
            );
        }
        match self.only(&found) {
            Some(column) => Ok(column),
            None if found.is_empty() => Err(self.refuse(&format!("{flag}: there is no column {name:?}"))),
            None => Err(self.refuse(&format!("{flag}: several columns are called {name:?}; choose one by its number, as in '#{}'", found[0] + 1))),
        }
    }

    pub(super) fn holding_ids(&self, ids: &HashSet<&str>) -> Result<usize> {
        let found = self.holding(ids);
        found.first().map_or(Ok(()), |&column| self.check_is_not_in_a_list(column))?;
        self.only(&found).ok_or_else(|| match &found[..] {
            [] => self.refuse(
                "no column holds a recorded external id; name the one that should with --id-column",
            ),
            several => {
                let names: Vec<_> = several.iter().map(|&column| self.label(column)).collect();
                self.refuse(&format!(
                    "{} all hold recorded external ids; choose one with --id-column",
                    names.join(" and ")
                ))
            }
        })
    }

    /// The columns in which any of `values` stands.
    pub(super) fn holding(&self, values: &HashSet<&str>) -> Vec<usize> {
        let mut holds = vec![false; self.columns.len()];
        for (column, cell) in self.rows.iter().flat_map(|row| &row.cells) {
            holds[*column] |= values.contains(cell.text.as_str());
        }
        (0..holds.len()).filter(|&column| holds[column]).collect()
    }

    /// `invoices.0.id` beside `invoices.1.id` means that the rows are inside one object, and that
    /// all but one of them would be missed.
    pub(super) fn check_is_not_in_a_list(&self, column: usize) -> Result<()> {
        let is_index = |part: &str| part.parse::<usize>().is_ok();
        let pattern = |name: &str| {
            name.split('.')
                .map(|part| if is_index(part) { "[]" } else { part })
                .collect::<Vec<_>>()
                .join(".")
        };
        let (name, own) = (&self.columns[column], pattern(&self.columns[column]));
        match own.split_once(".[]") {
            Some((list, _))
                if self.columns.iter().any(|other| other != name && pattern(other) == own) =>
            {
                bail!(
                    "the ids are in the list {list:?} inside an object; take that list out first, as with: jq '.{list}'"
                )
            }
            _ => Ok(()),
        }
    }

    pub(super) fn label(&self, column: usize) -> String {
        match self.columns[column].as_str() {
            "" => format!("'#{}'", column + 1),
            name => format!("{name:?}"),
        }
    }

    /// Columns that are alike in every row are one.
    fn only(&self, columns: &[usize]) -> Option<usize> {
        let (&first, others) = columns.split_first()?;
        self.rows
            .iter()
            .all(|row| others.iter().all(|&other| row.text(other) == row.text(first)))
            .then_some(first)
    }

    fn refuse(&self, problem: &str) -> Error {
        let listed = self.columns.iter().zip(1..).take(MAX_LISTED);
        let list: String =
            listed.map(|(name, number)| format!("\n  #{number} {name:.80?}")).collect();
        let more = if self.columns.len() > MAX_LISTED { "\n  and more" } else { "" };
        anyhow!("{problem}. The columns are:{list}{more}")
    }
}
