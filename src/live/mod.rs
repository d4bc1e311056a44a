//! Records as they come: ask before acting, and raise the alarm at once.
//!
//! [`History`](crate::History) and [`Watch`] follow a journal and judge by the same code as any
//! [report](crate::verdict).

pub(crate) mod history;
mod resolution_file;
mod watch;

pub use resolution_file::ResolutionFile;
pub use watch::{Alarm, Watch};
