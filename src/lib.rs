//! Records what each tool call really did, and answers: once, twice or not at all?
//!
//! Add [`layer()`] to a `tracing` subscriber. When a tool call's span closes, it writes one
//! [`Record`] with the call's `attempt`, `outcome` and `external_id`.
//!
//! ```
//! use tracing_subscriber::prelude::*;
//! use tracing_tool_audit::tool_call;
//!
//! tracing_subscriber::registry().with(tracing_tool_audit::layer()).init();
//!
//! let span = tool_call!(tool = "billing.create_invoice", idempotency_key = "order-7", attempt = 2);
//! // ... make the call ...
//! span.record("outcome", "already sent").record("external_id", "inv-5521");
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Make calls | `info_span!`, `#[instrument]`, [`tool_call!`], or [`Attempts`] in a retry loop |
//! | Speak from inside a framework's span | [`ToolCall`] |
//! | Take spans with other names | [`Mapping`] |
//! | Choose where records go | [`AuditLayer::with_writer`], [`Sink`], [`MemorySink`] |
//! | Keep them through a crash | [`Journal`] |
//! | Know that they arrive | [`Handle`] |
//! | Count what happened | [`verdict`] |
//! | Reach a Collector | The modules of the features `otlp` (no loss) and `otel-0-33` |

#![cfg_attr(docsrs, feature(doc_cfg))]

mod decimal;
mod error;
mod hex;
pub mod journal;
mod json;
mod layer;
#[cfg(any(feature = "otel-0-33", feature = "otlp"))]
mod log_shape;
#[cfg(feature = "otel-0-33")]
pub mod otel_0_33;
#[cfg(feature = "otlp")]
pub mod otlp;
mod privacy;
mod record;
mod reporter;
mod sink;
mod span;
mod unwind;
pub mod verdict;

pub use error::{Error, ErrorKind};
#[doc(no_inline)]
pub use journal::Journal;
pub use layer::{AuditLayer, Counters, Handle, Key, Mapping, layer};
pub use record::{Effect, ParseEffectError, ParseError, Record, RecordBuilder, Vocabulary};
pub use sink::{MemorySink, Sink};
#[doc(hidden)]
pub use span::support as __support;
pub use span::{Attempts, ToolCall};

/// The manual's code is compiled and run like any other example.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/layer.md")]
    struct Layer;
    #[doc = include_str!("../docs/journal.md")]
    struct Journal;
    #[cfg(feature = "otlp")]
    #[doc = include_str!("../docs/opentelemetry.md")]
    struct OpenTelemetry;
}
