//! Counts a call once, however many spans and records it has.
//!
//! An agent, an MCP client and an MCP server may each make a span of one call, one inside the other.
//! The innermost knows best how the call ended, and often only the outer ones have its arguments.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::fingerprint::{self, hash};
use super::rows::{Row, Store, Text};
use crate::record::{Micros, SPAN_OK, Slot, outcomes};
use crate::{Effect, Record};

/// How far up a trace to look. It also ends a circle of parents.
const MAX_ANCESTORS: usize = 64;

/// A hash of a trace id and a span id.
type SpanKey = u64;

fn span_key(record: &Record, span_id: &str) -> Option<SpanKey> {
    Some(hash(hash(0, record.trace_id()?), span_id))
}

/// The spans that a ledger was given, which wait until all records are there.
#[derive(Default)]
pub(super) struct Spans {
    calls: Vec<Record>,
    /// Of all spans, tool calls or not.
    parents: HashMap<SpanKey, SpanKey>,
    /// The spans that records name, and those records' rows.
    named: Vec<(SpanKey, u32)>,
}

/// A span or a record that tells of a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Witness {
    Span(usize),
    Row(usize),
}

impl Spans {
    /// Says whether it took the record, which else becomes this row.
    #[inline]
    pub(super) fn take(&mut self, record: &Record, row: usize) -> bool {
        let Some(key) = record.span_id().and_then(|id| span_key(record, id)) else { return false };
        if !record.is_from_span() {
            self.named.push((key, row as u32));
            return false;
        }
        if let Some(parent) = record.of_span("parent").and_then(|id| span_key(record, &id)) {
            self.parents.insert(key, parent);
        }
        self.calls.extend(record.tool().map(|_| record.clone()));
        true
    }

    /// One record for each call that has no row, and how many tool spans were left out.
    pub(super) fn settle(mut self, rows: &[Row], store: &Store) -> (Vec<Record>, u64) {
        let given = self.calls.len();
        if given == 0 {
            return (Vec::new(), 0);
        }
        let witnesses = self.witnesses(rows);
        let outer_of = self.outer_witnesses(&witnesses, rows, store);
        let mut calls = self.calls;

        let enclosing: HashSet<_> = outer_of.values().collect();
        let mut innermost: Vec<_> =
            outer_of.keys().filter(|one| !enclosing.contains(one)).collect();
        // What an outer span says of the ending is about the last call inside it.
        innermost.sort_by_key(|&&witness| match witness {
            Witness::Span(at) => Reverse((calls[at].started_at.map(Micros::get), Some(at))),
            Witness::Row(at) => Reverse((rows[at].started_at.get(), None)),
        });
        let mut accounted_for = HashSet::default();
        for inner in innermost {
            let outers = std::iter::successors(outer_of.get(inner), |outer| outer_of.get(*outer));
            for &outer in outers.take(MAX_ANCESTORS) {
                let is_last = accounted_for.insert(outer);
                match (*inner, outer) {
                    (Witness::Row(_), _) => {}
                    (Witness::Span(at), Witness::Span(outer)) => {
                        let outer = calls[outer].clone();
                        complete(&mut calls[at], &outer, is_last);
                    }
                    (Witness::Span(at), Witness::Row(row)) => {
                        if is_last && rows[row].effect != Effect::None {
                            accounted_for.insert(*inner);
                        } else {
                            add_to_action(&mut calls[at], &rows[row], store);
                        }
                        break;
                    }
                }
            }
        }
        let calls = calls.into_iter().enumerate();
        let calls = calls.filter(|(at, _)| !accounted_for.contains(&Witness::Span(*at)));
        let mut calls: Vec<_> = calls.map(|(_, call)| call).collect();
        doubt_overlapping(&mut calls);
        let left_out = (given - calls.len()) as u64;
        (calls, left_out)
    }

    /// Leaves out the spans that came twice or that a record names, and says who speaks for each.
    fn witnesses(&mut self, rows: &[Row]) -> HashMap<SpanKey, Witness> {
        // Of two copies, a store may have cut one's attributes.
        let fullest = |call: &Record| {
            let line = call.to_string();
            (Reverse(line.len()), line)
        };
        self.calls.sort_unstable_by(|a, b| {
            a.record_id().cmp(&b.record_id()).then_with(|| fullest(a).cmp(&fullest(b)))
        });
        self.calls.dedup_by(|a, b| a.record_id() == b.record_id());

        self.named.sort_by_key(|&(_, row)| !rows[row as usize].open);
        let named = self.named.iter().map(|&(key, row)| (key, Witness::Row(row as usize)));
        let mut witnesses: HashMap<_, _> = named.collect();
        let key = |call: &Record| span_key(call, call.span_id()?);
        self.calls.retain(|call| key(call).is_some_and(|key| !witnesses.contains_key(&key)));
        let spans = self.calls.iter().enumerate();
        witnesses.extend(spans.filter_map(|(at, call)| Some((key(call)?, Witness::Span(at)))));
        witnesses
    }

    /// For each witness, the one around it that tells of the same call.
    fn outer_witnesses(
        &mut self,
        witnesses: &HashMap<SpanKey, Witness>,
        rows: &[Row],
        store: &Store,
    ) -> HashMap<Witness, Witness> {
        let calls = &self.calls;
        let tool = |witness| match witness {
            Witness::Span(at) => calls[at].tool(),
            Witness::Row(at) => store.symbol(rows[at].tool),
        };
        let request = |witness, kind: &str| match witness {
            Witness::Span(at) if calls[at].of_span("kind")? == kind => calls[at].of_span("request"),
            _ => None,
        };
        // A client that passes on no trace context is still known by its request.
        let spans = (0..calls.len()).map(Witness::Span);
        let clients: HashMap<_, _> =
            spans.filter_map(|span| Some((request(span, "client")?, span))).collect();

        let (mut outer_of, mut nested) = (HashMap::default(), Vec::new());
        for (key, &inner) in witnesses {
            let above = std::iter::successors(self.parents.get(key), |key| self.parents.get(*key));
            let outer = (above.take(MAX_ANCESTORS).find_map(|key| witnesses.get(key)))
                .or_else(|| clients.get(&request(inner, "server")?))
                .filter(|&&outer| outer != inner && tool(outer) == tool(inner));
            match (inner, outer.copied()) {
                (Witness::Span(at), Some(Witness::Span(outer)))
                    if !may_be_one_call(&calls[at], &calls[outer]) =>
                {
                    nested.push((at, calls[outer].record_id().unwrap_or_default().to_owned()));
                }
                (_, outer) => outer_of.extend(outer.map(|outer| (inner, outer))),
            }
        }
        // These are judged as any record inside another is.
        for (at, parent) in nested {
            self.calls[at].slots.set(Slot::ParentId, &parent);
        }
        outer_of
    }
}

/// One library makes one span of each kind for a call, and a call makes one id.
fn may_be_one_call(a: &Record, b: &Record) -> bool {
    let has_other_maker = ["library", "kind"].iter().any(|name| a.of_span(name) != b.of_span(name));
    has_other_maker && a.external_id().zip(b.external_id()).is_none_or(|(a, b)| a == b)
}

/// Gives `inner` what only the span around it knows.
fn complete(inner: &mut Record, outer: &Record, is_last: bool) {
    let is_identified = [Slot::Arguments, Slot::IdempotencyKey, Slot::ExternalId]
        .iter()
        .any(|&slot| inner.slots.has(slot));
    let shared = [Slot::Arguments, Slot::IdempotencyKey, Slot::Node, Slot::CallId, Slot::ParentId];
    for slot in shared.into_iter().chain(is_last.then_some(Slot::ExternalId)) {
        match outer.slots.get(slot).filter(|_| !inner.slots.has(slot)) {
            Some(json) if outer.slots.is_json(slot) => inner.slots.set_json(slot, json),
            Some(text) => inner.slots.set(slot, text),
            None => {}
        }
    }
    if outer.run_id() != outer.trace_id() || inner.run_id() == inner.trace_id() {
        inner.slots.set(Slot::RunId, outer.run_id().unwrap_or_default());
    }
    if !is_last {
        // It was an earlier try, or a call for something else that the outer arguments hide.
        if !is_identified && outer.arguments().is_some() {
            doubt(inner);
        }
        return;
    }
    inner.attempt = inner.attempt.or(outer.attempt);
    // An outer error may be only an answer that was lost. Any other word comes from the result.
    if inner.outcome() == Some(SPAN_OK) && outer.outcome() != Some(outcomes::ERROR) {
        inner.slots.set(Slot::Outcome, outer.outcome().unwrap_or_default());
        inner.effect = outer.effect;
    } else if inner.effect() == Effect::None && outer.effect().is_done() {
        inner.effect = Some(Effect::Unknown);
    }
}

/// For a span inside a recorded call that the record does not account for.
fn add_to_action(span: &mut Record, row: &Row, store: &Store) {
    let shared = [
        (Slot::IdempotencyKey, store.text(row, Text::Key)),
        (Slot::RunId, store.text(row, Text::RunId)),
        (Slot::Node, store.symbol(row.node)),
    ];
    for (slot, text) in shared {
        text.into_iter().for_each(|text| span.slots.set(slot, text));
    }
    doubt(span);
}

/// With the span between them dropped, two spans of one call show only by lying at the same time.
fn doubt_overlapping(calls: &mut [Record]) {
    calls.sort_by_key(|call| call.started_at);
    let end = |call: &Record| call.started_at()?.checked_add(call.duration()?);
    let mut latest = HashMap::default();
    for at in 0..calls.len() {
        let call = &calls[at];
        let arguments = call.arguments().and_then(fingerprint::of_json);
        let Some(arguments) = arguments.filter(|_| call.idempotency_key().is_none()) else {
            continue;
        };
        let deed = [call.trace_id(), call.tool()].into_iter().flatten().fold(arguments.get(), hash);
        if let Some(earlier) = latest.insert(deed, at)
            && call.started_at() <= end(&calls[earlier])
            && may_be_one_call(call, &calls[earlier])
        {
            doubt(&mut calls[earlier]);
        }
    }
}

/// Lets a call count toward `at_most` only.
fn doubt(call: &mut Record) {
    if call.effect().is_done() {
        call.effect = Some(Effect::Unknown);
    }
}
