//! The ids that hosts send in a call's `_meta`. MCP names only `traceparent`.

use crate::Attempts;
use crate::command::proxy::wire::Object;
use crate::record::Slot;

const CONVERSATION: [&str; 6] = [
    "vscode.conversationId",
    // Codex
    "threadId",
    // Goose
    "agent-session-id",
    "openai/session",
    "ai.opencode/sessionID",
    "antigravity.google/conversation_id",
];
const MODELS_CALL: [&str; 3] = [
    "claudecode/toolUseId",
    // Codex
    "callId",
    // Goose
    "agent-tool-call-request-id",
];

pub(crate) struct Origin {
    pub(super) conversation: Option<String>,
    call_id: Option<String>,
    traceparent: Option<String>,
}

impl Origin {
    pub(crate) fn read(meta: &Object<'_>) -> Self {
        let first = |names: &[&str]| {
            names
                .iter()
                .filter_map(|name| meta.text(name))
                .find(|id| !id.is_empty())
                .map(String::from)
        };
        Self {
            conversation: first(&CONVERSATION),
            call_id: first(&MODELS_CALL),
            traceparent: first(&["traceparent"]),
        }
    }

    pub(super) fn put_on(&self, mut attempts: Attempts) -> Attempts {
        if let Some(id) = &self.conversation {
            attempts = attempts.run_id(id);
        }
        if let Some(id) = &self.call_id {
            attempts = attempts.with_id(Slot::CallId, id);
        }
        if let Some((trace, span)) = self.traceparent.as_deref().and_then(trace_and_span) {
            attempts = attempts.with_id(Slot::TraceId, trace).with_id(Slot::SpanId, span);
        }
        attempts
    }
}

/// Of W3C's `version-trace-span-flags`, where an id of zeros is none.
fn trace_and_span(traceparent: &str) -> Option<(&str, &str)> {
    let is_id = |id: &str, digits| {
        id.len() == digits
            && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
            && id.bytes().any(|byte| byte != b'0')
    };
    let mut ids = traceparent.split('-').skip(1);
    ids.next().zip(ids.next()).filter(|(trace, span)| is_id(trace, 32) && is_id(span, 16))
}
