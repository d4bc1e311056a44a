//! The server's records, as the export that the client's records are reconciled with.

use std::time::SystemTime;

use tracing_tool_audit::verdict::{Export, ExportRow};
use tracing_tool_audit::{Effect, Record};

/// `records` must be all that the server wrote, after it has stopped: absence is taken as proof.
pub fn export_of(records: &[Record]) -> Export {
    let rows = records.iter().filter_map(|record| {
        let id = match record.effect() {
            Effect::None => return None,
            Effect::Acted | Effect::Replayed => record.external_id(),
            // A row with no id keeps its action in doubt.
            _ => None,
        };
        let key = record.idempotency_key().unwrap_or_default();
        Some(ExportRow::new(id.unwrap_or_default()).with_key(key))
    });
    Export::new(rows).with_complete(true).with_until(SystemTime::now())
}
