//! Detects that a filter or a maximum level hides tool spans, and warns once.
//!
//! A hidden span never reaches any layer, so this asks the subscriber whether it would let one
//! through.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::sync::OnceCell;
use tracing::dispatcher::WeakDispatch;
use tracing::level_filters::{LevelFilter, STATIC_MAX_LEVEL};
use tracing::{Dispatch, Metadata};

use super::internals::{DefaultCallsite, span_metadata};
use crate::{Error, ErrorKind};

const ADVICE: &str = "Wrap the filter in `tracing_tool_audit::keep_tool_calls(…)`, or move it onto the \
                      log layer with `.with_filter(…)`";

const COMPILED_OUT: &str = "a `max_level_*` feature of tracing compiles INFO spans out, so tool calls made \
    with info_span!, #[instrument] or a framework are not recorded. Make calls with tool_call! or \
    `Attempts`, which it leaves in";

/// Lifting this would also change what the other layers log, so it is only said.
const TURNED_OFF: &str = "no filter rejects INFO spans, yet tracing-subscriber has turned them off, so \
    tool calls made with info_span!, #[instrument] or a framework are not recorded. It does that for a \
    filtered layer inside a `reload::Layer` (reload only the filter: \
    `log.with_filter(reload::Layer::new(filter).0)`), for layers joined with `and_then` (add each with \
    `.with(…)`), for an empty `Vec` of layers (add `None` in its place), and for a filter on the audit \
    layer (it needs none)";

static PROBE_CALLSITE: DefaultCallsite = DefaultCallsite::new(&PROBE);
static PROBE: Metadata<'static> = probe("tool_call");
static END_OF_PROBE: Metadata<'static> = probe("end of probe");

const fn probe(name: &'static str) -> Metadata<'static> {
    span_metadata(name, (env!("CARGO_CRATE_NAME"), file!(), line!()), &[], &PROBE_CALLSITE)
}

/// The one thing that the layer refuses, so no other layer is ever silenced.
#[inline]
pub(super) fn is_end_of_probe(metadata: &Metadata<'_>) -> bool {
    std::ptr::eq(metadata, &END_OF_PROBE)
}

fn passes(dispatch: &Dispatch, metadata: &Metadata<'_>) -> bool {
    let passes = dispatch.enabled(metadata);
    // Per-layer filters keep their answers for the span that should follow. A refusal resets them.
    dispatch.enabled(&END_OF_PROBE);
    passes
}

/// Whether a callsite is one of `tool_call!`, known by the fields that it declares last.
fn is_unfiltered(span: &Metadata<'_>) -> bool {
    let names = span.fields().iter().map(|field| field.name());
    let last = names.skip(span.fields().len().saturating_sub(4));
    last.eq(["run_id", "node", "call_id", "read_only"])
}

/// Whether a filter could single out this tool span.
pub(super) fn can_be_hidden(span: &Metadata<'_>) -> bool {
    !is_unfiltered(span) && !std::ptr::eq(span, &PROBE)
}

/// Each check gives what to tell the user, if that is the first thing found.
#[derive(Default)]
pub(super) struct Hidden {
    /// The subscriber that the layer has joined. Wrapped so that a `Handle` stays unwind safe.
    dispatch: OnceCell<AssertUnwindSafe<WeakDispatch>>,
    found: AtomicBool,
}

impl Hidden {
    pub(super) fn join(&self, dispatch: &Dispatch) {
        self.dispatch.get_or_init(|| AssertUnwindSafe(dispatch.downgrade()));
    }

    pub(super) fn dispatch(&self) -> Option<Dispatch> {
        self.dispatch.get()?.upgrade()
    }

    pub(super) fn was_found(&self) -> bool {
        self.found.load(Relaxed)
    }

    pub(super) fn check_filter(&self) -> Option<Error> {
        let dispatch = self.dispatch()?;
        if STATIC_MAX_LEVEL < LevelFilter::INFO {
            self.once(COMPILED_OUT)
        } else if !passes(&dispatch, &PROBE) {
            self.once(&format!(
                "the global log level hides INFO spans (from targets that it does not name), so tool \
                 calls made there with info_span!, #[instrument] or a framework are not recorded. {ADVICE}"
            ))
        } else if dispatch.register_callsite(&PROBE).is_never() {
            self.once(TURNED_OFF)
        } else {
            None
        }
    }

    /// The level that the macros check before they ask any filter. tracing sets it only after it
    /// has last asked the layer, so this has to wait for the first sign of life.
    #[inline]
    pub(super) fn check_level(&self) -> Option<Error> {
        let is_low = LevelFilter::current() < LevelFilter::INFO;
        (is_low && !self.was_found()).then(|| self.explain_level())?
    }

    #[cold]
    fn explain_level(&self) -> Option<Error> {
        self.dispatch().and_then(|_joined| self.once(TURNED_OFF))
    }

    /// A filter may single out the target of one tool span.
    pub(super) fn check_callsite(&self, span: &Metadata<'_>) -> Option<Error> {
        let (name, target) = (span.name(), span.target());
        (!passes(&self.dispatch()?, span)).then(|| {
            self.once(&format!(
                "a global filter hides the span `{name}` of {target}, so its calls are not recorded. {ADVICE}"
            ))
        })?
    }

    fn once(&self, message: &str) -> Option<Error> {
        (!self.found.swap(true, Relaxed)).then(|| Error::new(ErrorKind::Setup, message))
    }
}
