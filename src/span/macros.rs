//! `tool_call!` and `run_span!`, which make spans that no log filter can hide from the layer.

/// Makes the span of one tool call, with every audit field declared.
///
/// It takes tracing's field syntax, after an optional `parent:`. The span is named `tool_call`,
/// at INFO, and is recorded whatever the log filter or the compile-time level says.
///
/// A layer with a filter of its own sees the span only if that filter lets it through. Under a
/// *global* filter that rejects it, the other layers see it too, since tracing has no way to
/// give a span to one layer alone.
///
/// ```
/// use tracing_tool_audit::tool_call;
///
/// let account = "ACC-1187";
/// let span = tool_call!(
///     tool = "billing.create_invoice",
///     idempotency_key = "run-8841:send_invoice",
///     attempt = 1,
///     arguments.account = %account,
/// );
/// // ... make the call ...
/// span.record("outcome", "created").record("external_id", "inv-5521");
/// ```
#[macro_export]
macro_rules! tool_call {
    ($($input:tt)*) => {
        $crate::__unfiltered_span!(
            "tool_call"
            ["outcome" "external_id" "error" "tool" "arguments" "idempotency_key" "attempt"
             "run_id" "node" "call_id" "read_only"]
            $($input)*
        )
    };
}

/// Makes a span whose `run_id` and `node` the calls inside it inherit, whatever the log filter or
/// the compile-time level says.
///
/// Any span with those fields passes them on, as long as no global filter hides it. This one takes
/// a name and then what [`tool_call!`] takes.
///
/// ```
/// use tracing_tool_audit::{run_span, tool_call};
///
/// let _run = run_span!("job", run_id = "run-8841").entered();
/// let call = tool_call!(tool = "mail.send");
/// ```
#[macro_export]
macro_rules! run_span {
    ($name:literal $(, $($input:tt)*)?) => {
        $crate::__unfiltered_span!($name ["run_id" "node"] $($($input)*)?)
    };
}

/// Reads fields one at a time into `(name, value)` pairs. tracing's own macros for this are hidden
/// and change between its patch releases.
#[doc(hidden)]
#[macro_export]
macro_rules! __unfiltered_span {
    (@ [$name:literal [$($declared:literal)*] $parent:expr] [$(($key:expr, $value:expr))*] $(,)*) => {{
        use $crate::__support::{self as __support, tracing as __tracing};
        static __CALLSITE: __support::DefaultCallsite = __support::DefaultCallsite::new(&__METADATA);
        static __METADATA: __tracing::Metadata<'static> = __support::span_metadata(
            $name,
            (::core::module_path!(), ::core::file!(), ::core::line!()),
            &[$($key,)* $($declared,)*],
            &__CALLSITE,
        );
        __support::open(&__CALLSITE, $parent, [$(&$value as &dyn __tracing::Value),*])
    }};

    (@ $span:tt [$($done:tt)*] $key:literal = $($rest:tt)*) => {
        $crate::__unfiltered_span!(@value $span [$($done)*] ($key) $($rest)*)
    };
    (@ $span:tt [$($done:tt)*] { $key:expr } = $($rest:tt)*) => {
        $crate::__unfiltered_span!(@value $span [$($done)*] ($key) $($rest)*)
    };
    (@ $span:tt [$($done:tt)*] $($key:ident).+ = $($rest:tt)*) => {
        $crate::__unfiltered_span!(@value $span [$($done)*] (::core::stringify!($($key).+)) $($rest)*)
    };
    (@ $span:tt [$($done:tt)*] $($key:ident).+, $($rest:tt)*) => {
        $crate::__unfiltered_span!(@ $span [$($done)*] $($key).+ = $($key).+, $($rest)*)
    };
    (@ $span:tt [$($done:tt)*] $sigil:tt $($key:ident).+, $($rest:tt)*) => {
        $crate::__unfiltered_span!(@ $span [$($done)*] $($key).+ = $sigil $($key).+, $($rest)*)
    };

    (@value $span:tt [$($done:tt)*] ($key:expr) ? $value:expr, $($rest:tt)*) => {
        $crate::__unfiltered_span!(
            @ $span [$($done)* ($key, $crate::__support::tracing::field::debug(&$value))] $($rest)*
        )
    };
    (@value $span:tt [$($done:tt)*] ($key:expr) % $value:expr, $($rest:tt)*) => {
        $crate::__unfiltered_span!(
            @ $span [$($done)* ($key, $crate::__support::tracing::field::display(&$value))] $($rest)*
        )
    };
    (@value $span:tt [$($done:tt)*] ($key:expr) $value:expr, $($rest:tt)*) => {
        $crate::__unfiltered_span!(@ $span [$($done)* ($key, $value)] $($rest)*)
    };

    ($name:literal $declared:tt parent: $parent:expr $(, $($fields:tt)*)?) => {
        $crate::__unfiltered_span!(
            @ [$name $declared ::core::option::Option::Some(::core::convert::Into::into($parent))]
            [] $($($fields)*)?,
        )
    };
    ($name:literal $declared:tt $($fields:tt)*) => {
        $crate::__unfiltered_span!(@ [$name $declared ::core::option::Option::None] [] $($fields)*,)
    };
}
