//! Recognises what programs and exports print where they have no value.

/// Such a text names nothing, so two calls that share it as an id may have made two things.
pub(crate) fn is_placeholder(text: &str) -> bool {
    let text = text.trim_ascii();
    ["", "-", "--", "–", "—", "null", "none", "nil", "<nil>", "undefined", "n/a", "nan", "\\N"]
        .iter()
        .any(|placeholder| text.eq_ignore_ascii_case(placeholder))
}
