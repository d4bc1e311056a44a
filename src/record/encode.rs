//! Writes a record as one line of JSON, with its keys in a fixed order.

use super::{FORMAT_VERSION, Record, Slot};
use crate::json;

impl Record {
    /// Replaces `line` with the record's JSON and a newline.
    pub(crate) fn encode(&self, line: &mut String) {
        line.clear();
        self.always(line, r#"{"run_id":"#, Slot::RunId);
        self.always(line, r#","node":"#, Slot::Node);
        self.always(line, r#","tool":"#, Slot::Tool);
        self.always(line, r#","arguments":"#, Slot::Arguments);
        self.always(line, r#","idempotency_key":"#, Slot::IdempotencyKey);
        number(line, r#","attempt":"#, self.attempt);
        self.always(line, r#","outcome":"#, Slot::Outcome);
        self.always(line, r#","external_id":"#, Slot::ExternalId);
        number(line, r#","duration_ms":"#, self.duration_ms);
        line.push_str(r#","effect":""#);
        line.push_str(self.effect().as_str());
        match self.started_at {
            Some(time) => {
                line.push_str(r#"","started_at":""#);
                time.write(line);
                line.push('"');
            }
            None => line.push_str(r#"","started_at":null"#),
        }
        self.always(line, r#","record_id":"#, Slot::RecordId);
        const { assert!(FORMAT_VERSION == 1) };
        line.push_str(r#","tool_audit":1"#);
        self.if_present(line, r#","error":"#, Slot::Error);
        self.if_present(line, r#","parent_id":"#, Slot::ParentId);
        self.if_present(line, r#","call_id":"#, Slot::CallId);
        self.if_present(line, r#","trace_id":"#, Slot::TraceId);
        self.if_present(line, r#","span_id":"#, Slot::SpanId);
        self.if_present(line, r#","fields":"#, Slot::Fields);
        line.push_str("}\n");
    }

    /// Appends the slot's value as JSON.
    #[inline(always)]
    pub(crate) fn encode_slot(&self, out: &mut String, slot: Slot) {
        match self.slots.get(slot) {
            None => out.push_str("null"),
            Some(json) if self.slots.is_json(slot) => out.push_str(json),
            Some(text) => json::quote(out, text),
        }
    }

    #[inline(always)]
    fn always(&self, line: &mut String, key: &str, slot: Slot) {
        line.push_str(key);
        self.encode_slot(line, slot);
    }

    #[inline(always)]
    fn if_present(&self, line: &mut String, key: &str, slot: Slot) {
        if self.slots.has(slot) {
            self.always(line, key, slot);
        }
    }
}

#[inline(always)]
fn number(line: &mut String, key: &str, value: Option<u64>) {
    line.push_str(key);
    match value {
        Some(value) => line.push_str(itoa::Buffer::new().format(value)),
        None => line.push_str("null"),
    }
}
