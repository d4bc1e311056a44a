use opentelemetry::trace::TracerProvider;
use serde_json::{Value, json};
use tracing_subscriber::prelude::*;
use tracing_tool_audit::{layer, tool_call};

use crate::support::*;

#[test]
fn real_records_fit_the_schema_and_broken_ones_do_not() {
    let schema: Value = include_str!("../../../../docs/record.schema.json").parse().unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();

    let buffer = Buffer::default();
    let traces = tracing_opentelemetry::layer()
        .with_tracer(opentelemetry_sdk::trace::SdkTracerProvider::default().tracer("test"));
    tracing::subscriber::with_default(
        tracing_subscriber::registry().with(layer().with_writer(buffer.writer())).with(traces),
        || {
            let _outer = tool_call!().entered();
            for text in ["a".to_owned(), "a".repeat(20_000)] {
                let text = text.as_str();
                tool_call!(
                    run_id = text,
                    node = text,
                    tool = text,
                    arguments = text,
                    idempotency_key = text,
                    attempt = 1,
                    outcome = text,
                    external_id = text,
                    error = text,
                    call_id = text,
                    other = text,
                    read_only = true
                );
            }
        },
    );
    let folder = tempfile::tempdir().unwrap();
    let printed = succeed(example("incident").arg(folder.path())).0
        + succeed(&mut example("crash")).0.as_str();
    let printed = printed.lines().filter(|line| line.starts_with('{')).flat_map(json_lines);
    let records: Vec<_> = buffer.json().into_iter().chain(printed).collect();
    assert_eq!(records.len(), 13);
    for record in &records {
        assert_eq!(
            validator.iter_errors(record).map(|error| error.to_string()).collect::<Vec<_>>(),
            [""; 0],
            "{record}"
        );
    }

    let full = records[0].as_object().unwrap();
    let described = schema["properties"].as_object().unwrap();
    assert!(full.len() == described.len() && full.keys().all(|key| described.contains_key(key)));
    for (key, wrong) in [
        ("effect", json!("maybe")),
        ("attempt", json!("1")),
        ("external_id", json!(7)),
        ("tool_audit", json!(2)),
    ] {
        let mut broken = records[0].clone();
        broken[key] = wrong;
        assert!(!validator.is_valid(&broken), "{key}");
    }
}
