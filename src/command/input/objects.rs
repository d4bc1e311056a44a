//! Cuts JSON objects out of lines: behind a prefix, several to a line, or spread over many.

use std::borrow::Cow;

use anyhow::Result;

use super::bytes::MAX_LINE_BYTES;
use super::signs::check_long_text;

/// The text from a `{` to its `}`, or to where it broke off.
pub(super) struct Object<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) line: u64,
    pub(super) last_line: u64,
}

pub(super) struct Pieces<'a> {
    pub(super) objects: Vec<Object<'a>>,
    /// The text before, between and after them.
    pub(super) around: Vec<&'a str>,
}

#[derive(Default)]
pub(super) struct Objects {
    open: Option<Open>,
}

/// An object whose end has not come yet.
struct Open {
    object: Object<'static>,
    brackets: Vec<u8>,
    /// What stood before its `{`, which a log viewer may put before each of its lines.
    prefix: String,
}

enum End {
    At(usize),
    LaterLine,
    /// The line ends inside a string, so the object is torn.
    Never,
}

impl Objects {
    pub(super) fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Gives up on the open object, and gives what there is of it.
    pub(super) fn abandon(&mut self) -> Option<Object<'static>> {
        self.open.take().map(|open| open.object)
    }

    /// The objects that end in this line or that it shows to be broken off, and the rest of it.
    pub(super) fn in_line<'a>(&mut self, line: &'a str, number: u64) -> Result<Pieces<'a>> {
        let mut pieces = Pieces { objects: Vec::new(), around: Vec::new() };
        let mut rest = line;
        if let Some(open) = &mut self.open {
            if let Some(next) = open.continuation(line) {
                let end = scan(next, &mut open.brackets, &mut 0);
                let (part, after) =
                    next.split_at(if let End::At(end) = end { end } else { next.len() });
                let text = open.object.text.to_mut();
                // With no white space between lines, the last sign is always at the end.
                text.push_str(part.trim_ascii());
                open.object.last_line = number;
                if text.len() > MAX_LINE_BYTES {
                    check_long_text(
                        text.as_bytes(),
                        &format!("the object from line {}", open.object.line),
                    )?;
                } else if matches!(end, End::LaterLine) {
                    return Ok(pieces);
                }
                rest = after;
            }
            pieces.objects.extend(self.abandon());
        }

        while let Some(start) = find_start(rest) {
            let (prefix, text) = rest.split_at(start);
            pieces.around.push(prefix);
            let object = |text| Object { text, line: number, last_line: number };
            let mut brackets = Vec::new();
            rest = "";
            match scan(text, &mut brackets, &mut 0) {
                End::At(end) => {
                    pieces.objects.push(object(Cow::Borrowed(&text[..end])));
                    rest = &text[end..];
                }
                End::Never => pieces.objects.push(object(Cow::Borrowed(text))),
                End::LaterLine => {
                    let object = Object {
                        text: Cow::Owned(text.trim_ascii_end().to_owned()),
                        line: number,
                        last_line: number,
                    };
                    self.open =
                        Some(Open { object, brackets, prefix: prefix.trim_end().to_owned() });
                }
            }
        }
        pieces.around.push(rest);
        Ok(pieces)
    }
}

impl Open {
    /// The line without its prefix, if JSON could go on that way.
    fn continuation<'a>(&self, line: &'a str) -> Option<&'a str> {
        let has_prefix = self.prefix.contains(char::is_alphanumeric)
            && line.bytes().next() == self.prefix.bytes().next();
        let line = if has_prefix { line.get(self.prefix.len()..)? } else { line };
        let takes_value = match self.object.text.bytes().next_back()? {
            b':' | b'[' => true,
            last => last == b',' && self.brackets.last() == Some(&b'['),
        };
        let goes_on = match line.trim_ascii_start().bytes().next() {
            None | Some(b'"' | b'}' | b']' | b',' | b':') => true,
            Some(first) => {
                takes_value
                    && matches!(first, b'{' | b'[' | b'-' | b'0'..=b'9' | b't' | b'f' | b'n')
            }
        };
        goes_on.then_some(line)
    }
}

/// A `{` that a key or the line's end follows, unlike the one in `span{field=1}`.
fn find_start(text: &str) -> Option<usize> {
    let is_start = |&start: &usize| {
        matches!(text[start + 1..].trim_ascii_start().bytes().next(), None | Some(b'"'))
    };
    memchr::memchr_iter(b'{', text.as_bytes()).find(is_start)
}

pub(super) fn depth(object: &str) -> usize {
    let mut deepest = 0;
    scan(object, &mut Vec::new(), &mut deepest);
    deepest
}

fn scan(text: &str, brackets: &mut Vec<u8>, deepest: &mut usize) -> End {
    let mut bytes = text.bytes().enumerate();
    let mut in_string = false;
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => _ = bytes.next(),
            _ if in_string => {}
            b'{' | b'[' => {
                brackets.push(byte);
                *deepest = brackets.len().max(*deepest);
            }
            b'}' | b']' => {
                brackets.pop();
                if brackets.is_empty() {
                    return End::At(at + 1);
                }
            }
            _ => {}
        }
    }
    if in_string { End::Never } else { End::LaterLine }
}
