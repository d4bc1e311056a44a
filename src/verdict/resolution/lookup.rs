//! Finds the resolutions about a subject.

use super::target::{Target, finding_of};
use super::{Decision, Resolution};
use crate::verdict::{Report, Subject};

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
            let closed_up_to = action.resolved().and_then(|resolved| resolved.closed_up_to);
            return closed_up_to.is_some_and(|most| action.at_least() <= most);
        }
        self.resolutions_of(subject).last().is_some_and(|last| match (&last.target, subject) {
            _ if last.decision == Decision::Reopen => false,
            (Target::Id { finding, .. }, Subject::Id(id)) => *finding == finding_of(id),
            _ => true,
        })
    }
}
