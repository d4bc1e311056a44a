//! The server's records, as the export that the client's records are reconciled with.

use std::time::SystemTime;

use tracing_tool_audit::Record;
use tracing_tool_audit::verdict::Export;

/// `records` must be all that the server wrote, after it has stopped: absence is taken as proof.
pub fn export_of(records: &[Record]) -> Export {
    Export::from_records(records).with_complete(true).with_until(SystemTime::now())
}
