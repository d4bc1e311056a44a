//! A date or a time that keeps the precision it was written with, since an export may give only the
//! minute where a record has seconds.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::temporal::{DateTimeParser, Pieces};
use jiff::tz::Offset;

const DAY: i64 = 24 * 60 * 60;
const DATE_LENGTH: usize = "2026-03-04".len();

#[derive(Clone, Copy)]
pub(super) struct Moment {
    /// On the clock of the place that wrote it.
    local: DateTime,
    offset: Option<Offset>,
    /// How long it lasts, in seconds.
    length: i64,
}

impl Moment {
    /// ISO 8601, in which a date alone may have an offset too, or Unix seconds or milliseconds.
    pub(super) fn parse(text: &str) -> Option<Self> {
        if let (Ok(count), 9..=13) = (text.parse::<i64>(), text.len()) {
            let time =
                Timestamp::from_second(if text.len() > 10 { count / 1000 } else { count }).ok()?;
            return Some(Self {
                local: Offset::UTC.to_datetime(time),
                offset: Some(Offset::UTC),
                length: 1,
            });
        }
        let (date, rest) =
            text.split_at_checked(DATE_LENGTH).filter(|(date, _)| date.contains('-'))?;
        if rest.is_empty() || rest.starts_with(['+', '-']) {
            let offset =
                DateTimeParser::new().parse_time_zone(rest).and_then(|zone| zone.to_fixed_offset());
            let offset = if rest.is_empty() { None } else { Some(offset.ok()?) };
            return Some(Self { local: date.parse().ok()?, offset, length: DAY });
        }
        let pieces = Pieces::parse(text).ok()?;
        let has_seconds = rest.as_bytes().get("T11:02".len()) == Some(&b':');
        Some(Self {
            local: pieces.date().to_datetime(pieces.time()?),
            offset: pieces.to_numeric_offset(),
            length: if has_seconds { 1 } else { 60 },
        })
    }

    /// Whether one lies within the other. One that names no offset is taken to be in the other's.
    pub(super) fn meets(self, other: Self) -> bool {
        let both_are_dates = self.length == DAY && other.length == DAY;
        let offsets = self.offset.zip(other.offset).filter(|_| !both_are_dates);
        let (own_offset, other_offset) = offsets.unwrap_or((Offset::UTC, Offset::UTC));
        let start = |moment: Self, offset: Offset| {
            offset.to_timestamp(moment.local).ok().map(Timestamp::as_second)
        };
        start(self, own_offset)
            .zip(start(other, other_offset))
            .is_some_and(|(own, others)| own < others + other.length && others < own + self.length)
    }
}
