use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SpanData, SpanExporter};

/// Stands in for an OTLP exporter: prints each span, less what differs from run to run.
#[derive(Debug)]
pub struct SpanPrinter;

impl SpanExporter for SpanPrinter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        for span in batch {
            let attributes: Vec<_> = (span.attributes.iter())
                .filter(|pair| !matches!(pair.key.as_str(), "busy_ns" | "idle_ns" | "thread.id"))
                .map(|pair| format!("{}={}", pair.key, pair.value))
                .collect();
            let events: Vec<_> = span.events.iter().map(|event| &event.name).collect();
            let is_root = span.parent_span_id == opentelemetry::SpanId::INVALID;
            println!("exported {} root={is_root} {attributes:?} {events:?}", span.name);
        }
        Ok(())
    }
}
