//! JSON-RPC as lines: reading them within a limit, looking inside, and writing them in order.

mod batch;
mod lines;
mod message;
mod outbox;
mod stdio;

pub(super) use batch::Batch;
pub(super) use lines::{Line, MOST_MIB, Outline, read_line};
pub(super) use message::{Id, Message, Object, error_line};
pub(super) use outbox::{Outbox, Place};
pub(super) use stdio::{has_hung_up, stdin, stdout};
