//! The logs and traces that the service had before it had an audit.

use frameworks::SpanPrinter;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use tracing::Subscriber;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{EnvFilter, fmt};

pub fn logs_and_traces() -> impl Subscriber + for<'a> LookupSpan<'a> + Send + Sync {
    tracing_subscriber::registry()
        .with(fmt::layer().with_filter(EnvFilter::from_default_env()))
        .with(tracing_opentelemetry::layer().with_tracer(tracer()).with_filter(LevelFilter::INFO))
}

pub fn tracer() -> SdkTracer {
    SdkTracerProvider::builder().with_simple_exporter(SpanPrinter).build().tracer("shop")
}
