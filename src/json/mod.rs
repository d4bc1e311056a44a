//! JSON as text.
//!
//! `serde_json::Value` would round numbers and reorder keys unless we turned on features that
//! change serde_json for the whole service, so values are scanned and copied as they stand.

mod scan;
mod string;

pub(crate) use scan::{Quoted, Scanner, member, members};
pub(crate) use string::{quote, quoted};
