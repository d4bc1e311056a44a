//! Puts the guard's answer in the form that the host expects.

use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use crate::agents::mcp::{META_KEY, Noted};
use crate::command::proxy::audit::{Revision, ToolCall, ToolResult};
use crate::command::proxy::wire::{Object, error_line};

/// For the request with this id. What the tool gave keeps its bytes.
pub(super) fn line(id: &str, noted: Noted<ToolResult>, asked: &ToolCall) -> Vec<u8> {
    let answer = noted.answer.showing_its_cause();
    // Its host takes nothing but a task or an error.
    if asked.wants_a_task {
        let data = json!({META_KEY: answer.to_json(), "result": noted.result});
        return error_line(id, &answer.to_string(), Some(data));
    }
    let result = noted.result.as_deref().and_then(|result| Object::parse(result.get()));
    let mut result = result.unwrap_or_default();
    let text = raw(json!({"type": "text", "text": answer.to_string()}));
    let (structured, yes, complete) = (raw(answer.to_json()), raw(true), raw("complete"));

    let content = raw([vec![&*text], result.items("content")].concat());
    let mut meta = result.object("_meta");
    meta.0.insert(META_KEY.into(), &structured);
    let meta = raw(&meta.0);
    let members = [
        ("content", &content, true),
        ("_meta", &meta, true),
        ("isError", &yes, noted.is_error),
        ("structuredContent", &structured, noted.is_structured && asked.revision > Revision::Early),
        ("resultType", &complete, asked.revision == Revision::Stateless),
    ];
    for (name, value, _) in members.into_iter().filter(|&(.., is_wanted)| is_wanted) {
        result.0.insert(name.into(), value);
    }
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{}}}"#, raw(&result.0)).into_bytes()
}

fn raw(value: impl serde::Serialize) -> Box<RawValue> {
    to_raw_value(&value).unwrap_or_default()
}
