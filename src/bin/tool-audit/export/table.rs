use anyhow::{Result, ensure};

use crate::input::Leaf;

/// Bounds the memory that a small file can ask for.
const MAX_CELLS: usize = 20_000_000;
pub(super) const MAX_COLUMNS: usize = 16_384;

/// An export with its columns named, whatever its format was.
#[derive(Default)]
pub(super) struct Table {
    pub(super) columns: Vec<String>,
    pub(super) rows: Vec<Row>,
    pub(super) has_more: bool,
}

pub(super) struct Row {
    /// Its line, or its place in the sheet or list, from 1.
    pub(super) number: u64,
    /// The cells that are not empty, each with its column.
    pub(super) cells: Vec<(usize, Leaf)>,
}

impl Row {
    pub(super) fn new(number: u64) -> Self {
        Self { number, cells: Vec::new() }
    }

    /// `count` is of all cells of the file.
    pub(super) fn push(&mut self, column: usize, mut cell: Leaf, count: &mut usize) -> Result<()> {
        let text = cell.text.trim();
        // `="0042"` is how exports keep a spreadsheet from dropping the zeros.
        let text = text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(text);
        if text.len() < cell.text.len() {
            cell.text = text.to_owned();
        }
        if !cell.text.is_empty() {
            *count += 1;
            ensure!(
                *count <= MAX_CELLS,
                "it has more than {MAX_CELLS} cells; export a shorter time or fewer columns"
            );
            ensure!(column < MAX_COLUMNS, "it has more than {MAX_COLUMNS} columns");
            self.cells.push((column, cell));
        }
        Ok(())
    }

    pub(super) fn cell(&self, column: usize) -> Option<&Leaf> {
        self.cells.iter().find(|(at, _)| *at == column).map(|(_, cell)| cell)
    }

    pub(super) fn text(&self, column: usize) -> &str {
        self.cell(column).map_or("", |cell| &cell.text)
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|(_, cell)| cell.text.as_str())
    }
}

/// Whatever the letter case, and whatever white space is between the words.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.split_whitespace()
            .flat_map(|word| word.chars().chain([' ']))
            .flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}
