//! Records as they come, and the files that go with a journal.

mod resolution_file;

pub use resolution_file::ResolutionFile;
