//! Finds the resolutions about a subject.

use std::collections::BTreeSet;

use super::target::{Target, finding_of};
use super::{Decision, Resolution};
use crate::verdict::{Action, Report, Subject};

impl Report {
    /// The resolutions about a subject, oldest first. That includes those that no longer count.
    pub fn resolutions_of(&self, subject: Subject<'_>) -> Vec<&Resolution> {
        let name = match subject {
            Subject::Action(action) => {
                let lines = action.resolved().into_iter().flat_map(|resolved| &resolved.lines);
                return lines.map(|&index| &self.book.all[index]).collect();
            }
            Subject::Id(id) => id.external_id(),
            Subject::Gap(gap) => gap.writer(),
            Subject::Damage(damage) => damage.sha256(),
        };
        let is_about = |resolution: &&Resolution| match (&resolution.target, subject) {
            (Target::Id { .. }, Subject::Id(_)) => true,
            (Target::Gap { first, last, .. }, Subject::Gap(gap)) => {
                first <= gap.sequences().start() && gap.sequences().end() <= last
            }
            (Target::Damage { line, .. }, Subject::Damage(damage)) => *line == damage.line(),
            _ => false,
        };
        self.book.named(name).map(|(_, resolution)| resolution).filter(is_about).collect()
    }

    /// Whether the subject was undone or accepted, and nothing has happened to it since.
    pub fn is_closed(&self, subject: Subject<'_>) -> bool {
        if let Subject::Action(action) = subject {
            return action.is_closed();
        }
        self.resolutions_of(subject).last().is_some_and(|last| match (&last.target, subject) {
            _ if last.decision == Decision::Reopen => false,
            (Target::Id { finding, .. }, Subject::Id(id)) => {
                finding_of(id).iter().all(|part| finding.contains(part))
            }
            _ => true,
        })
    }

    /// How many resolutions are about an action that is not among the records.
    pub(crate) fn unmatched_resolutions(&self) -> usize {
        self.book.unmatched()
    }
}

impl Action<'_> {
    fn is_closed(self) -> bool {
        let Some(resolved) = self.resolved() else { return false };
        let Some(then) = &resolved.closed_on else { return false };
        let seen = || then.made.iter().map(String::as_str);
        let made_then = then.at_least.max(count_distinct(seen()));
        let made_now = self.at_least().max(count_distinct(seen().chain(self.known_ids())));
        let exported = self.report.exported.get(&self.judged.start);
        let has_unseen_rows = exported.is_some_and(|exported| exported.has_unseen_rows);
        made_now <= made_then
            && !has_unseen_rows
            && !self.is_contradicted()
            && (resolved.is_accepted || self.left_after_undoing(&[]) <= 1)
    }

    /// How many things it surely made that are not undone, if these are undone as well.
    pub(crate) fn left_after_undoing(self, ids: &[String]) -> u64 {
        let earlier = self.resolved().into_iter().flat_map(|resolved| &resolved.undone);
        let undone = earlier.chain(ids).map(String::as_str);
        let made = self.at_least().max(count_distinct(undone.clone().chain(self.known_ids())));
        made - count_distinct(undone)
    }
}

fn count_distinct<'a>(ids: impl Iterator<Item = &'a str>) -> u64 {
    ids.collect::<BTreeSet<_>>().len() as u64
}
