//! The `Layer` implementation: each hook lets unrelated spans pass, and hands the rest on.

use std::any::TypeId;
use std::sync::OnceLock;
use std::thread::panicking;

use tracing::dispatcher::WeakDispatch;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::Interest;
use tracing::{Dispatch, Event, Metadata, Subscriber};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::{LookupSpan, SpanRef};
use tracing_subscriber::{Layer, Registry};

use super::AuditLayer;
use super::delivery::reentry;
use super::fields::{Key, Kind};
use super::hidden;
use crate::{Error, ErrorKind};

/// The layer's way back to its subscriber, whose type only `on_layer` knows.
pub(super) struct Stack {
    dispatch: OnceLock<WeakDispatch>,
    set_on_nearest_call: fn(&AuditLayer, &Dispatch, &Id, Key, &str),
}

impl AuditLayer {
    /// Sets a key on the tool call that is, or is nearest around, the span `id`.
    pub(crate) fn set_on_nearest_call(&self, dispatch: &Dispatch, id: &Id, key: Key, text: &str) {
        if let Some(stack) = &self.stack {
            (stack.set_on_nearest_call)(self, dispatch, id, key, text);
        }
    }

    pub(super) fn dispatch(&self) -> Option<Dispatch> {
        self.stack.as_ref()?.dispatch.get()?.upgrade()
    }
}

fn set_on_nearest_call<S>(layer: &AuditLayer, dispatch: &Dispatch, id: &Id, key: Key, text: &str)
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    let Some(subscriber) = dispatch.downcast_ref::<S>() else { return };
    let mut scope = subscriber.span(id).into_iter().flat_map(|span| span.scope());
    if !scope.any(|span| layer.set_if_tool_call(&span.id(), key, text)) {
        layer.say_no_enclosing_call();
    }
    if let Some(inner) = (subscriber as &dyn Subscriber).downcast_ref::<AuditLayer>() {
        inner.set_on_nearest_call(dispatch, id, key, text);
    }
}

/// The spans around `id`, nearest first.
fn ancestors<'a, S>(ctx: &'a Context<'_, S>, id: &Id) -> impl Iterator<Item = Id> + use<'a, S>
where
    S: Subscriber + for<'b> LookupSpan<'b>,
{
    let parent = ctx.span(id).and_then(|span| span.parent());
    std::iter::successors(parent, SpanRef::parent).map(|span| span.id())
}

impl<S> Layer<S> for AuditLayer
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    fn on_layer(&mut self, subscriber: &mut S) {
        self.interests.join(subscriber);
        self.stack = Some(Stack {
            dispatch: OnceLock::new(),
            set_on_nearest_call: set_on_nearest_call::<S>,
        });
    }

    fn on_register_dispatch(&self, dispatch: &Dispatch) {
        if let Some(stack) = &self.stack {
            stack.dispatch.get_or_init(|| dispatch.downgrade());
        }
        if !dispatch.is::<Self>() {
            let message = "the audit layer is inside a `reload::Layer`, where `ToolCall` and the arguments \
                           of `Attempts` cannot reach it. Add it to the subscriber directly";
            self.delivery.reporter().report_detached(Error::new(ErrorKind::Setup, message));
        }
    }

    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        let kind = self.callsites.plan(metadata, &self.policy).kind;
        // Only a filter beneath this layer can have let the callsite get here and then hide it.
        let may_be_hidden = kind == Kind::ToolCall && TypeId::of::<S>() != TypeId::of::<Registry>();
        if may_be_hidden
            && !crate::span::is_unfiltered(metadata)
            && let Some(dispatch) = self.dispatch().as_ref().map(Dispatch::downgrade)
        {
            // On another thread, since filters cannot be asked while they are being told.
            let hidden = self.hidden.clone();
            self.delivery
                .reporter()
                .check_detached(move || hidden.check_callsite(&dispatch.upgrade()?, metadata));
        }
        self.interests.register(metadata, kind != Kind::Unrelated)
    }

    #[inline]
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        !hidden::is_end_of_probe(metadata)
    }

    /// A tool span may have any level, so there is no hint. tracing asks for one whenever a filter
    /// is installed or reloaded, which is the moment to see what that filter hides.
    fn max_level_hint(&self) -> Option<LevelFilter> {
        if let Some(hidden) = self.dispatch().and_then(|all| self.hidden.check_filter(&all)) {
            self.delivery.reporter().report_detached(hidden);
        }
        None
    }

    #[inline]
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, ctx: Context<'_, S>) {
        if reentry::is_inside()
            && let Some(dispatch) = self.dispatch()
        {
            reentry::hold(dispatch, id);
        }
        let plan = self.callsites.plan(attributes.metadata(), &self.policy);
        match plan.kind {
            Kind::ToolCall => self.open_call(id, plan, attributes, &mut ancestors(&ctx, id)),
            Kind::Scope => self.open_scope(id, plan, attributes),
            Kind::ErrorEvent | Kind::Unrelated => {}
        }
    }

    #[inline]
    fn on_record(&self, id: &Id, values: &Record<'_>, _: Context<'_, S>) {
        if self.table.may_have(id) {
            self.record(id, values);
        }
    }

    #[inline]
    fn on_event(&self, event: &Event<'_>, ctx: Context<'_, S>) {
        let plan = self.callsites.plan(event.metadata(), &self.policy);
        if plan.kind == Kind::ErrorEvent
            && let Some(span) = ctx.event_span(event)
        {
            self.record_error(&span.id(), plan, event);
        }
    }

    #[inline]
    fn on_enter(&self, id: &Id, _: Context<'_, S>) {
        if panicking() {
            self.enter_while_unwinding(id);
        }
    }

    #[inline]
    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        if self.table.may_have(id) {
            self.exit(id);
        }
    }

    #[inline]
    fn on_close(&self, id: Id, ctx: Context<'_, S>) {
        if self.table.may_have(&id) {
            self.close(&id, &mut std::iter::once(()).flat_map(|()| ancestors(&ctx, &id)));
        }
    }

    // Closing any span asks every layer for the registry, so that answer has to be quick.
    #[inline]
    unsafe fn downcast_raw(&self, id: TypeId) -> Option<*const ()> {
        if id == TypeId::of::<Registry>() {
            None
        } else if id == TypeId::of::<Self>() {
            Some(std::ptr::from_ref(self).cast())
        } else {
            self.interests.filter_marker(id)
        }
    }
}
