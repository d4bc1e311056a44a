//! A global filter drops a span before any layer sees it. This finds that out, to say so once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tracing::callsite::{DefaultCallsite, Identifier};
use tracing::field::FieldSet;
use tracing::level_filters::{LevelFilter, STATIC_MAX_LEVEL};
use tracing::metadata::Kind;
use tracing::{Dispatch, Level, Metadata};

use crate::{Error, ErrorKind};

const ADVICE: &str = "Move the filter onto the log layer with `.with_filter(…)`, or make calls with \
                      tool_call!, which no filter hides";

static PROBE_CALLSITE: DefaultCallsite = DefaultCallsite::new(&PROBE);
static PROBE: Metadata<'static> = probe("tool_call");
static END_OF_PROBE: Metadata<'static> = probe("end of probe");

const fn probe(name: &'static str) -> Metadata<'static> {
    let fields = FieldSet::new(&[], Identifier(&PROBE_CALLSITE));
    Metadata::new(name, env!("CARGO_CRATE_NAME"), Level::INFO, None, None, None, fields, Kind::SPAN)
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

/// Each check gives what to tell the user, if that is the first thing found.
#[derive(Clone, Default)]
pub(super) struct Hidden(Arc<AtomicBool>);

impl Hidden {
    pub(super) fn check_filter(&self, dispatch: &Dispatch) -> Option<Error> {
        self.info_spans_if(!passes(dispatch, &PROBE) || STATIC_MAX_LEVEL < LevelFilter::INFO)
    }

    /// The level that the macros check before they ask any filter.
    #[inline]
    pub(super) fn check_level(&self) -> Option<Error> {
        self.info_spans_if(LevelFilter::current() < LevelFilter::INFO)
    }

    /// A filter may single out the target of one tool span.
    pub(super) fn check_callsite(&self, dispatch: &Dispatch, span: &Metadata<'_>) -> Option<Error> {
        (!passes(dispatch, span) && self.is_first()).then(|| {
            let (name, target) = (span.name(), span.target());
            let message = format!("a global filter hides the span `{name}` of {target}, so its calls are not recorded. {ADVICE}");
            Error::new(ErrorKind::Setup, message)
        })
    }

    #[inline]
    fn info_spans_if(&self, are_hidden: bool) -> Option<Error> {
        (are_hidden && self.is_first()).then(|| {
            let message = format!(
                "the global log level hides INFO spans (from targets that it does not name), so tool \
                 calls made there with info_span!, #[instrument] or a framework are not recorded. {ADVICE}"
            );
            Error::new(ErrorKind::Setup, message)
        })
    }

    fn is_first(&self) -> bool {
        !self.0.load(Relaxed) && !self.0.swap(true, Relaxed)
    }
}
