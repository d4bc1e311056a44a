//! Records as the protobuf of an export request.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::common::v1::{
    AnyValue, ArrayValue, InstrumentationScope, KeyValue, KeyValueList, any_value,
};
use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs, ScopeLogs, SeverityNumber};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;

use crate::journal::outbox::Item;
use crate::record::log_shape::{self, EVENT_NAME, SCOPE_NAME, SCOPE_VERSION, Value};

pub(super) fn request<'a>(
    resource: &BTreeMap<String, String>,
    items: impl IntoIterator<Item = &'a Item>,
) -> Vec<u8> {
    let attributes =
        resource.iter().map(|(key, value)| key_value(key, Value::Text(value.into()))).collect();
    let scope = InstrumentationScope {
        name: SCOPE_NAME.into(),
        version: SCOPE_VERSION.into(),
        ..Default::default()
    };
    let now = nanoseconds(SystemTime::now());
    let log_records = items.into_iter().map(|item| log_record(item, now)).collect();
    let resource_logs = vec![ResourceLogs {
        resource: Some(Resource { attributes, ..Default::default() }),
        scope_logs: vec![ScopeLogs { scope: Some(scope), log_records, ..Default::default() }],
        ..Default::default()
    }];
    ExportLogsServiceRequest { resource_logs }.encode_to_vec()
}

fn log_record(Item { record, line, .. }: &Item, now: u64) -> LogRecord {
    let (severity, severity_text) = match log_shape::is_warning(record) {
        true => (SeverityNumber::Warn, "WARN"),
        false => (SeverityNumber::Info, "INFO"),
    };
    let mut attributes = Vec::with_capacity(16);
    log_shape::attributes(record, |name, value| attributes.push(key_value(name, value)));
    log_shape::newer_attributes(line, |name, value| {
        attributes.retain(|attribute| attribute.key != name);
        attributes.push(key_value(name, value));
    });
    let trace_id = record.trace_id().and_then(|id| u128::from_str_radix(id, 16).ok());
    let span_id = record.span_id().and_then(|id| u64::from_str_radix(id, 16).ok());
    LogRecord {
        time_unix_nano: record.started_at().map_or(0, nanoseconds),
        observed_time_unix_nano: now,
        severity_number: severity.into(),
        severity_text: severity_text.into(),
        event_name: EVENT_NAME.into(),
        body: Some(any_value(Value::Text(log_shape::body(record).into()))),
        attributes,
        trace_id: trace_id.map(|id| id.to_be_bytes().into()).unwrap_or_default(),
        span_id: span_id.map(|id| id.to_be_bytes().into()).unwrap_or_default(),
        ..Default::default()
    }
}

fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH)
        .ok()
        .and_then(|since| since.as_nanos().try_into().ok())
        .unwrap_or(0)
}

fn key_value(key: impl Into<String>, value: Value<'_>) -> KeyValue {
    KeyValue { key: key.into(), value: Some(any_value(value)), ..Default::default() }
}

fn any_value(value: Value<'_>) -> AnyValue {
    use any_value::Value as Wire;
    let value = match value {
        Value::Null => return AnyValue { value: None },
        Value::Bool(value) => Wire::BoolValue(value),
        Value::Int(value) => Wire::IntValue(value),
        Value::Double(value) => Wire::DoubleValue(value),
        Value::Text(text) => Wire::StringValue(text.into_owned()),
        Value::List(items) => {
            Wire::ArrayValue(ArrayValue { values: items.into_iter().map(any_value).collect() })
        }
        Value::Map(members) => Wire::KvlistValue(KeyValueList {
            values: members.into_iter().map(|(key, value)| key_value(key, value)).collect(),
        }),
    };
    AnyValue { value: Some(value) }
}
