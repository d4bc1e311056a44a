//! The actions of a report: all of them, or those of some tools and times.

use std::fmt;
use std::time::SystemTime;

use wildmatch::WildMatch;

use super::action::in_order;
use super::{Action, Report};

impl Report {
    /// The actions, in the order in which they began.
    pub fn actions(
        &self,
    ) -> impl ExactSizeIterator<Item = Action<'_>> + DoubleEndedIterator + Clone {
        self.actions.iter().map(|judged| Action { report: self, judged })
    }

    pub(crate) fn action_at(&self, place: usize) -> Action<'_> {
        Action { report: self, judged: &self.actions[place] }
    }

    /// Keeps only some actions. Each was judged on all its records, and against all the others.
    pub fn retain(&mut self, mut keep: impl FnMut(Action<'_>) -> bool) {
        let mut actions = std::mem::take(&mut self.actions);
        actions.retain(|judged| keep(Action { report: self, judged }));
        self.actions = actions;
    }

    /// The actions of these tools, with `*` and `?` as wildcards. No name at all means every tool.
    pub fn actions_of<T: AsRef<str>>(
        &self,
        tools: &[T],
    ) -> impl Iterator<Item = Action<'_>> + use<'_, T> {
        let is_selected = of_tools(tools);
        self.actions().filter(move |&action| is_selected(action))
    }

    /// Keeps only the [actions of these tools](Self::actions_of).
    pub fn retain_tools(&mut self, tools: &[impl AsRef<str>]) {
        if !tools.is_empty() {
            self.retain(of_tools(tools));
        }
    }

    /// Keeps only the actions and the gaps that may lie between these times.
    pub fn retain_between(&mut self, since: Option<SystemTime>, until: Option<SystemTime>) {
        if since.or(until).is_some() {
            self.retain(|action| action.overlaps(since, until));
            self.gaps.retain(|gap| {
                let (start, end) = gap.between().map(|between| between.into_inner()).unzip();
                in_order(since, end) && in_order(start, until)
            });
        }
    }
}

fn of_tools<T: AsRef<str>>(tools: &[T]) -> impl Fn(Action<'_>) -> bool + use<T> {
    let globs: Vec<_> = tools.iter().map(|glob| WildMatch::new(glob.as_ref())).collect();
    move |action| {
        globs.is_empty() || globs.iter().any(|glob| glob.matches(action.tool().unwrap_or_default()))
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.actions()).finish()
    }
}
