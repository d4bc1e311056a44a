//! Reads a line, or of one that is too long as much as is needed to refuse it.

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use super::Object;
use crate::json::Scanner;

pub(crate) const MOST_MIB: u64 = 128;
/// An id is among a message's first members or its last.
const END_BYTES: usize = 4096;

pub(crate) enum Line {
    /// With its line end, if it had one.
    Whole(Vec<u8>),
    TooLong(Outline),
}

/// What the two ends of a line show.
#[derive(Default)]
pub(crate) struct Outline {
    /// As JSON.
    pub(crate) id: Option<String>,
    pub(crate) method: Option<String>,
    /// In `params`.
    pub(crate) name: Option<String>,
}

/// `None` at the end, or after an error.
pub(crate) async fn read_line(input: &mut (impl AsyncBufRead + Unpin)) -> Option<Line> {
    let (mut line, limit) = (Vec::new(), MOST_MIB << 20);
    let mut read = input.take(limit).read_until(b'\n', &mut line).await.ok()?;
    if line.ends_with(b"\n") || (read as u64) < limit {
        return (read > 0).then_some(Line::Whole(line));
    }
    let head = line[..END_BYTES].to_vec();
    while read > 0 && !line.ends_with(b"\n") {
        line = line.split_off(line.len() - END_BYTES);
        read = input.take(1 << 20).read_until(b'\n', &mut line).await.ok()?;
    }
    Some(Line::TooLong(Outline::of(&head, &line[line.len() - END_BYTES..])))
}

impl Outline {
    pub(crate) fn of(head: &[u8], tail: &[u8]) -> Self {
        let (head, tail) = (String::from_utf8_lossy(head), String::from_utf8_lossy(tail));
        let mut outline = Self::default();
        Scanner::new(&head).object(|scanner, key| outline.read_member(&key.text(), scanner));

        // The members after a comma are the message's own if they close just one object.
        let mut endings = tail.match_indices(',').map(|(at, _)| format!("{{{}", &tail[at + 1..]));
        let ending = endings.find(|ending| Object::parse(ending).is_some()).unwrap_or_default();
        Scanner::new(&ending).object(|scanner, key| outline.read_member(&key.text(), scanner));
        outline
    }

    fn read_member(&mut self, key: &str, scanner: &mut Scanner<'_>) -> Option<()> {
        match key {
            "id" => self.id = Some(scanner.value()?.to_owned()),
            "method" => self.method = Some(scanner.string()?.text().into_owned()),
            "params" => scanner.object(|scanner, key| match &*key.text() {
                "name" => scanner.string().map(|name| self.name = Some(name.text().into_owned())),
                _ => scanner.value().map(drop),
            })?,
            _ => drop(scanner.value()?),
        }
        Some(())
    }
}
