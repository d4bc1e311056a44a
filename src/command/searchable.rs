//! The values of a record that `show` and the page's search both look in.

use crate::Record;
use crate::command::input::leaves;

pub(crate) fn for_each_value(record: &Record, mut visit: impl FnMut(&str)) {
    let texts = [
        record.run_id(),
        record.node(),
        record.tool(),
        record.idempotency_key(),
        record.external_id(),
        record.record_id(),
        record.parent_id(),
        record.call_id(),
        record.trace_id(),
        record.span_id(),
        record.outcome(),
        record.error(),
    ];
    texts.into_iter().flatten().for_each(&mut visit);
    for json in [record.arguments(), record.fields()].into_iter().flatten() {
        if leaves(json, &mut |_, leaf| visit(&leaf.text)).is_err() {
            visit(json);
        }
    }
}
