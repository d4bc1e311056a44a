//! An agent whose tool spans have swiftide's shape, and the mapping that reads them.

use tracing::{Instrument, info_span};
use tracing_tool_audit::{Ending, Key, Mapping, ToolCall};

pub fn mapping() -> Mapping {
    Mapping::new(|span| span.name() == "tool" && span.fields().field("otel.name").is_some())
        .with_converted_field("otel.name", Key::Tool, |name| {
            Some(name.strip_prefix("tool.")?.to_owned())
        })
        .with_field("job_id", Key::RunId)
}

/// Runs one tool that says how it went and one that does not.
pub async fn run(job_id: &str) {
    let tools = async {
        invoke("create_ticket", create_ticket("Printer on fire")).await;
        invoke("notify", async {}).await;
    };
    tools.instrument(info_span!("job", job_id)).await;
}

/// The framework's part, which is not ours to change.
async fn invoke(name: &str, tool: impl Future<Output = ()>) {
    tool.instrument(info_span!("tool", otel.name = format!("tool.{name}"))).await;
}

async fn create_ticket(title: &str) {
    let arguments = serde_json::json!({"title": title});
    ToolCall::current().arguments(&arguments).end(Ending::acted().with_id("TCK-41"));
}
