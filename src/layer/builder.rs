//! The layer's settings: where records go, which spans are calls, and what a record may hold.

use std::sync::Arc;

use tracing_subscriber::fmt::MakeWriter;
use wildmatch::WildMatch;

use super::delivery::Output;
use super::{AuditLayer, Handle, Mapping};
use crate::sink::{lines, needs_a_level};
use crate::{Error, Journal, Pseudonyms, Sink, Vocabulary};

/// # Where records go
///
/// The first choice replaces standard output, and later ones add to it.
impl AuditLayer {
    /// Writes JSON lines to a writer: `std::io::stderr`, a `File`, a `Mutex` around any other.
    ///
    /// Each line is written whole and flushed. A writer that would block is waited for. One that
    /// queues lines for another thread can drop them without the layer knowing. Records have no
    /// level, so one with `with_max_level` or `with_min_level` gets none.
    pub fn with_writer<W>(mut self, make_writer: W) -> Self
    where
        W: for<'a> MakeWriter<'a> + Send + Sync + 'static,
    {
        self.has_writer_for_levels |= needs_a_level::<W>();
        self.delivery.choose(Output::Writer(lines(make_writer)));
        self
    }

    /// Writes to a [`Journal`], which also gives a record to each call that a crash cuts short.
    pub fn with_journal(mut self, journal: Journal) -> Self {
        self.delivery.choose_journal(journal);
        self
    }

    /// Gives each record to a [`Sink`].
    pub fn with_sink(mut self, sink: impl Sink) -> Self {
        self.delivery.choose(Output::Sink(Box::new(sink)));
        self
    }

    /// Replaces the handler of everything that goes wrong, which by default prints to standard
    /// error, at most once in ten seconds for each [`ErrorKind`](crate::ErrorKind).
    ///
    /// The handler may log. If it panics, the error is printed instead.
    pub fn with_error_handler(self, handler: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        self.delivery.reporter().set_handler(Arc::new(handler));
        self
    }

    /// Adds a sink that is no place for records to be kept, and so does not replace standard output.
    #[cfg(feature = "otel-0-33")]
    pub(crate) fn with_observer(mut self, sink: impl Sink) -> Self {
        self.delivery.add(Output::Sink(Box::new(sink)));
        self
    }

    /// A handle for flushing, counters and health, which outlives the layer's move into a
    /// subscriber.
    pub fn handle(&self) -> Handle {
        self.delivery.handle()
    }
}

/// # What records say
impl AuditLayer {
    /// Takes spans with other names as tool calls too.
    pub fn with_mapping(mut self, mapping: Mapping) -> Self {
        self.policy.mappings.push(mapping);
        self
    }

    /// Sets the words by which outcomes get their effect.
    pub fn with_vocabulary(mut self, vocabulary: Vocabulary) -> Self {
        self.policy.vocabulary = vocabulary;
        self
    }

    /// Declares tools read-only by name, with `*` and `?` as wildcards. Their calls have the effect
    /// `none` and raise no finding.
    pub fn with_read_only(mut self, tools: &str) -> Self {
        self.policy.read_only.push(WildMatch::new(tools));
        self
    }

    /// Copies this field into `fields` from the nearest enclosing span that has it, to say who
    /// called. A call's own value stands first.
    ///
    /// It is redacted like any other field, and kept under [`without_fields`](Self::without_fields).
    pub fn with_inherited(mut self, field: &str) -> Self {
        self.policy.inherited.push(field.to_owned());
        self
    }

    /// Redacts values under one more name, in `arguments`, `fields`, `outcome` and `error`.
    ///
    /// It matches the last words of a name, whatever their case and punctuation: `iban` also
    /// covers `payee_iban` and `payeeIban`.
    pub fn with_redacted(mut self, name: &str) -> Self {
        self.policy.secrets.add(name);
        self
    }

    /// Replaces the values under some names by [`Pseudonyms`], in place of any that were set before.
    pub fn with_pseudonyms(mut self, pseudonyms: Pseudonyms) -> Self {
        pseudonyms.exempt_from_redaction(&mut self.policy.secrets);
        self.policy.pseudonyms = Some(pseudonyms);
        self
    }

    /// Leaves `arguments` null. Calls with no idempotency key can then not be grouped.
    pub fn without_arguments(mut self) -> Self {
        self.policy.keep_arguments = false;
        self
    }

    /// Leaves out the span's other fields, which is where `#[instrument]` puts a function's
    /// parameters.
    pub fn without_fields(mut self) -> Self {
        self.policy.keep_fields = false;
        self
    }

    /// Keeps each line, with its newline, under this many bytes by cutting its longest values.
    ///
    /// The default is 16 KiB, where container runtimes split lines. A record in which every value
    /// is cut still takes up to 2 KiB, so a limit below that cannot always be met.
    pub fn with_max_line_bytes(mut self, bytes: usize) -> Self {
        self.policy.max_line_bytes = bytes;
        self
    }
}
