//! Records and metrics through a service's own OpenTelemetry 0.33 providers.
//!
//! This is the easy way, and it inherits the pipeline's drops: the SDK's batch processor discards
//! what does not fit its queue or fails to export, and tells nobody. For an audit trail use a
//! [`Journal`](crate::Journal) and the forwarder of the `otlp` feature.
//!
//! With this feature, every record also has `trace_id` and `span_id` where tracing-opentelemetry
//! 0.34 is in the subscriber, whether or not the trace is sampled.
//!
//! ```
//! use tracing_tool_audit::otel_0_33::AuditLayerExt;
//!
//! # let logger_provider = opentelemetry::logs::NoopLoggerProvider::new();
//! # let meter_provider = opentelemetry::global::meter_provider();
//! let layer = tracing_tool_audit::layer()
//!     .with_logger_provider(&logger_provider)
//!     .with_meter_provider(&*meter_provider);
//! ```

mod logs;
mod metrics;

use opentelemetry::InstrumentationScope;
use opentelemetry::logs::LoggerProvider;
use opentelemetry::metrics::MeterProvider;

use crate::AuditLayer;
use crate::record::log_shape::{SCOPE_NAME, SCOPE_VERSION};

/// Adds OpenTelemetry to an [`AuditLayer`].
pub trait AuditLayerExt: sealed::Sealed {
    /// Emits each record as a log record with the event name `tool_audit.call`.
    ///
    /// Like any first choice of where records go, it replaces standard output. Flush the provider
    /// yourself before the process ends.
    fn with_logger_provider<P>(self, provider: &P) -> AuditLayer
    where
        P: LoggerProvider<Logger: Send + Sync + 'static>;

    /// Keeps three metrics, and leaves where records go as it is.
    ///
    /// | Metric | Labels |
    /// |---|---|
    /// | `gen_ai.execute_tool.duration`, a histogram in seconds | `gen_ai.tool.name`, `error.type` |
    /// | `tool_audit.calls` | `gen_ai.tool.name`, `tool_audit.effect` |
    /// | `tool_audit.records.lost`, which is [`Counters::failed`](crate::Counters::failed) | |
    fn with_meter_provider<P: MeterProvider + ?Sized>(self, provider: &P) -> AuditLayer;
}

impl AuditLayerExt for AuditLayer {
    fn with_logger_provider<P>(self, provider: &P) -> AuditLayer
    where
        P: LoggerProvider<Logger: Send + Sync + 'static>,
    {
        self.with_sink(logs::Logs(provider.logger_with_scope(scope())))
    }

    fn with_meter_provider<P: MeterProvider + ?Sized>(self, provider: &P) -> AuditLayer {
        let metrics = metrics::Metrics::new(&provider.meter_with_scope(scope()), &self.handle());
        self.with_observer(metrics)
    }
}

fn scope() -> InstrumentationScope {
    InstrumentationScope::builder(SCOPE_NAME).with_version(SCOPE_VERSION).build()
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for crate::AuditLayer {}
}
