//! Records from a span that was designed without this crate in mind.

mod agent;

use frameworks::{print_records, print_verdicts};
use tracing_subscriber::prelude::*;
use tracing_tool_audit::MemorySink;
use tracing_tool_audit::verdict::{Rules, judge};

#[tokio::main]
async fn main() {
    let sink = MemorySink::new();
    let audit = tracing_tool_audit::layer().with_mapping(agent::mapping());
    tracing_subscriber::registry().with(audit.with_sink(sink.clone())).init();

    agent::run("job-1").await;

    print_records("The span gives the tool's name and no more:", &sink.records());
    print_verdicts(
        "So only a tool that says how it went is settled:",
        &judge(sink.records(), Rules::new()),
    );
}
