//! A sink that emits each record through an OpenTelemetry logger.

use std::io;

use opentelemetry::logs::{AnyValue, LogRecord, Logger, Severity};
use opentelemetry::{Context, SpanId, TraceId};

use crate::record::log_shape::{self, EVENT_NAME, Value};
use crate::{Record, Sink};

pub(super) struct Logs<L>(pub(super) L);

impl<L: Logger + Send + Sync + 'static> Sink for Logs<L> {
    fn write(&self, record: &Record) -> io::Result<()> {
        let mut log = self.0.create_log_record();
        let severity = if log_shape::is_warning(record) { Severity::Warn } else { Severity::Info };
        log.set_event_name(EVENT_NAME);
        log.set_severity_number(severity);
        log.set_severity_text(severity.name());
        log.set_body(log_shape::body(record).into());
        if let Some(time) = record.started_at() {
            log.set_timestamp(time);
        }
        if let Some(trace_id) = record.trace_id().and_then(|id| TraceId::from_hex(id).ok()) {
            let span_id = record.span_id().and_then(|id| SpanId::from_hex(id).ok());
            log.set_trace_context(trace_id, span_id.unwrap_or(SpanId::INVALID), None);
        }
        log_shape::attributes(record, |name, value| log.add_attribute(name, any_value(value)));

        // In the current context the SDK would drop the record if telemetry is suppressed there,
        // and give it the ids of whichever span happens to be current.
        let _empty = Context::new().attach();
        self.0.emit(log);
        Ok(())
    }
}

fn any_value(value: Value<'_>) -> AnyValue {
    match value {
        // This `AnyValue` has no empty form.
        Value::Null => "null".into(),
        Value::Bool(value) => value.into(),
        Value::Int(value) => value.into(),
        Value::Double(value) => value.into(),
        Value::Text(text) => text.into_owned().into(),
        Value::List(items) => items.into_iter().map(any_value).collect(),
        Value::Map(members) => {
            members.into_iter().map(|(key, value)| (key.into_owned(), any_value(value))).collect()
        }
    }
}
