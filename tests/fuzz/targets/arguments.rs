//! Arguments, with redaction and cutting.
#![no_main]

use serde_json::Value;
use tracing_tool_audit::tool_call;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let record = fuzz::record_of(|| drop(tool_call!(arguments = text)));
    let kept = record.arguments().unwrap_or("null");
    if let Ok(sent) = text.parse::<Value>()
        && !(kept.contains("[redacted]")
            || kept.contains("$cut")
            || text.matches(['[', '{']).count() > 100)
    {
        assert_eq!(kept.parse::<Value>().unwrap(), sent);
    }

    fuzz::record_of(|| {
        drop(tool_call!(
            tool = text,
            error = text,
            arguments = text,
            arguments.a = text,
            other = text
        ))
    });

    let secret = serde_json::json!({"password": format!("{text}\u{1f511}")});
    let record = fuzz::record_of(|| {
        drop(tool_call!(arguments = %secret, as_text = %secret, as_debug = ?secret))
    });
    assert!(!record.to_string().contains('\u{1f511}'), "{record}");
});
