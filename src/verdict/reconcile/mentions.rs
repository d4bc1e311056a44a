//! Finds keys and ids in the cells of an export, in any letter case and among other words.

use std::collections::BTreeSet;

use foldhash::HashMap;

/// The texts to look for, each with the actions that have it.
#[derive(Default)]
pub(super) struct Mentions {
    actions: HashMap<String, Vec<usize>>,
    lengths: BTreeSet<usize>,
}

impl Mentions {
    pub(super) fn look_for(&mut self, text: &str, action: usize) {
        let text = text.trim().to_lowercase();
        self.lengths.insert(text.len());
        self.actions.entry(text).or_default().push(action);
    }

    /// The actions whose key stands in `text` as a whole: `k1` is in `bug, K1` and not in `k10`.
    pub(super) fn actions_in(&self, text: &str) -> Vec<usize> {
        if self.lengths.first().is_none_or(|&shortest| text.len() < shortest / 2) {
            return Vec::new();
        }
        let text = text.to_lowercase();
        // Some scripts put no spaces between words.
        let is_in_word = |c: char| c.is_ascii_alphanumeric();
        let is_edge = |at: usize| {
            text.is_char_boundary(at)
                && !(text[..at].ends_with(is_in_word) && text[at..].starts_with(is_in_word))
        };
        let mut found = Vec::new();
        for start in (0..text.len()).filter(|&at| is_edge(at)) {
            let ends = self.lengths.iter().map(|length| start + length).filter(|&end| is_edge(end));
            found.extend(ends.filter_map(|end| self.actions.get(&text[start..end])).flatten());
        }
        found
    }
}
