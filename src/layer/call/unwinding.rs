//! Decides whether a call panicked, or was only dropped because other code did.

/// Tells a panic in the call from one that merely dropped it.
///
/// Dropping an instrumented future enters and exits its span, so a span that is *entered* during
/// unwinding is a bystander. One that is only exited or closed then was in the panic's path.
#[derive(Default)]
pub(crate) struct Unwinding {
    entries: u32,
    bystander: bool,
    pub(super) panicked: bool,
}

impl Unwinding {
    pub(crate) fn enter(&mut self) {
        self.entries = self.entries.saturating_add(1);
        self.bystander = true;
    }

    pub(crate) fn exit(&mut self) {
        match self.entries.checked_sub(1) {
            Some(entries) => self.entries = entries,
            None => self.panicked = true,
        }
    }

    pub(crate) fn close(&mut self) {
        self.panicked |= !self.bystander;
    }
}
