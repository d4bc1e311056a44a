#[path = "../../examples/custom_span/agent.rs"]
mod agent;

use serde_json::json;
use tracing::info_span;

use crate::support::{Audit, columns, records_printed_by};

fn mapped() -> Audit {
    Audit::of(tracing_tool_audit::layer().with_mapping(agent::mapping()))
}

#[tokio::test]
async fn the_mapping_names_the_tool_and_the_tool_says_the_rest() {
    let audit = mapped();
    agent::run("job-1").await;

    assert_eq!(
        audit.columns("run_id tool arguments outcome external_id"),
        json!([
            ["job-1", "create_ticket", {"title": "Printer on fire"}, "done", "TCK-41"],
            ["job-1", "notify", null, "unreported", null],
        ])
    );
}

#[tokio::test]
async fn a_tool_that_says_nothing_is_pointed_out_once() {
    let audit = mapped();
    agent::run("job-1").await;
    agent::run("job-2").await;

    let notices = audit.notices();
    assert!(matches!(&notices[..], [one] if one.contains("cannot take an outcome")), "{notices:?}");
}

#[tokio::test]
async fn without_the_mapping_nothing_is_recorded() {
    let audit = Audit::start();
    agent::run("job-1").await;

    assert_eq!(audit.records(), []);
}

#[test]
fn spans_that_only_resemble_it_are_left_alone() {
    let audit = mapped();
    drop(info_span!("tool", size = 3));
    drop(info_span!("completion", otel.name = "tool.notify"));

    assert_eq!(audit.records(), []);
}

#[tokio::test]
async fn the_example_prints_its_records() {
    let records = records_printed_by("custom_span").await;
    assert_eq!(columns(&records, "tool"), json!([["create_ticket"], ["notify"]]));
}
