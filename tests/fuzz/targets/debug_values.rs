//! Values that come as `Debug` or `Display` text.
#![no_main]

use tracing_tool_audit::tool_call;

libfuzzer_sys::fuzz_target!(|text: &str| {
    fuzz::record_of(|| {
        drop(tool_call!(external_id = %text, attempt = %text, other = %text, arguments = ?(text,)))
    });
    if text.len() < 100 {
        let record = fuzz::record_of(|| drop(tool_call!(external_id = ?Some(text), node = ?text)));
        assert_eq!([record.external_id(), record.node()].map(Option::unwrap_or_default), [text; 2]);
    }
});
