//! Formats the field values that tracing hands over, even if a `Debug` impl panics.

use std::cell::Cell;
use std::fmt::{self, Write};

use tracing::field::{Field, Visit};

use super::mapping::Convert;
use super::{Plan, Role, debug_text};
use crate::faults::unwind::contain;

/// How many causes of an error are written. A chain of sources can be a circle.
const MAX_CAUSES: usize = 16;
const MAX_KEPT_SCRATCH: usize = 32 * 1024;

thread_local! {
    /// Taken out while in use, so that a `Debug` impl may record a span of its own.
    static SCRATCH: Cell<String> = const { Cell::new(String::new()) };
}

/// A recorded value, with the service's own code already run.
#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Text(&'a str),
    /// A number or a boolean, as JSON writes it.
    Literal(&'a str),
    Null,
}

impl<'a> Value<'a> {
    /// Empty for null.
    pub(crate) fn text(self) -> &'a str {
        match self {
            Self::Text(text) | Self::Literal(text) => text,
            Self::Null => "",
        }
    }
}

/// Turns fields into [`Value`]s. No lock is held while it formats them.
pub(crate) struct Visitor<'a, F> {
    plan: &'a Plan,
    set: F,
    /// A field whose formatting panicked or failed, and why.
    pub(crate) failed: Option<(&'static str, String)>,
}

impl<'a, F: FnMut(Role, Value<'_>)> Visitor<'a, F> {
    pub(crate) fn new(plan: &'a Plan, set: F) -> Self {
        Self { plan, set, failed: None }
    }

    #[inline(always)]
    fn set(&mut self, field: &Field, value: Value<'_>) {
        match self.plan.fields.get(field.index()) {
            None | Some((Role::Ignored, _)) => {}
            Some((role, None)) => (self.set)(*role, value),
            Some((role, Some(convert))) => self.set_converted(field, *role, value, convert),
        }
    }

    #[cold]
    fn set_converted(&mut self, field: &Field, role: Role, value: Value<'_>, convert: &Convert) {
        let converted =
            if matches!(value, Value::Null) { Ok(None) } else { contain(|| convert(value.text())) };
        match converted {
            Ok(text) => (self.set)(role, text.as_deref().map_or(Value::Null, Value::Text)),
            Err(panic) => self.failed = Some((field.name(), panic)),
        }
    }

    fn integer(&mut self, field: &Field, value: impl itoa::Integer) {
        self.set(field, Value::Literal(itoa::Buffer::new().format(value)));
    }

    fn formatted(&mut self, field: &Field, format: impl FnOnce(&mut String) -> fmt::Result) {
        if matches!(self.plan.fields.get(field.index()), None | Some((Role::Ignored, _))) {
            return;
        }
        let mut text = SCRATCH.try_with(Cell::take).unwrap_or_default();
        match contain(|| format(&mut text)) {
            Ok(Ok(())) => {
                self.set(
                    field,
                    debug_text::plain(&text).as_deref().map_or(Value::Null, Value::Text),
                );
            }
            Ok(Err(error)) => self.failed = Some((field.name(), error.to_string())),
            Err(panic) => self.failed = Some((field.name(), panic)),
        }
        if text.capacity() <= MAX_KEPT_SCRATCH {
            text.clear();
            let _ = SCRATCH.try_with(|scratch| scratch.set(text));
        }
    }
}

impl<F: FnMut(Role, Value<'_>)> Visit for Visitor<'_, F> {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, Value::Text(value));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.integer(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.integer(field, value);
    }

    fn record_i128(&mut self, field: &Field, value: i128) {
        self.integer(field, value);
    }

    fn record_u128(&mut self, field: &Field, value: u128) {
        self.integer(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        match serde_json::Number::from_f64(value) {
            Some(number) => self.set(field, Value::Literal(&number.to_string())),
            // JSON has no NaN or infinity.
            None => self.set(field, Value::Text(&value.to_string())),
        }
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field, Value::Literal(if value { "true" } else { "false" }));
    }

    fn record_bytes(&mut self, field: &Field, value: &[u8]) {
        self.formatted(field, |out| out.write_str(&hex::encode(value)));
    }

    fn record_error(&mut self, field: &Field, value: &(dyn std::error::Error + 'static)) {
        self.formatted(field, |out| {
            write!(out, "{value}")?;
            let causes = std::iter::successors(value.source(), |cause| cause.source());
            causes.take(MAX_CAUSES).try_for_each(|cause| write!(out, ": {cause}"))
        });
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.formatted(field, |out| write!(out, "{value:?}"));
    }
}
