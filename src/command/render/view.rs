//! Which of its two views an answer is rendered in.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum View {
    /// What needs attention.
    Findings,
    /// Every action, attempt by attempt.
    Timelines,
}
