//! A record's time, in microseconds and as RFC 3339 text.

use std::cell::Cell;
use std::io::Write;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::Timestamp;

/// Microseconds since the Unix epoch, within the years 0000 to 9999 that RFC 3339 can write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Micros(i64);

const SECOND: i64 = 1_000_000;
const FIRST: i64 = -62_167_219_200 * SECOND;
const LAST: i64 = 253_402_207_200 * SECOND;
const TEMPLATE: [u8; 27] = *b"1970-01-01T00:00:00.000000Z";

thread_local! {
    /// The last second written, since working out a date costs more than the rest of a record.
    static LAST_SECOND: Cell<(i64, [u8; 27])> = const { Cell::new((0, TEMPLATE)) };
}

impl Micros {
    pub(crate) fn new(micros: i64) -> Option<Self> {
        (FIRST..=LAST).contains(&micros).then_some(Self(micros))
    }

    pub(crate) fn get(self) -> i64 {
        self.0
    }

    pub(crate) fn from_system_time(time: SystemTime) -> Option<Self> {
        Self::new(match time.duration_since(UNIX_EPOCH) {
            Ok(after) => i64::try_from(after.as_micros()).ok()?,
            Err(before) => -i64::try_from(before.duration().as_micros()).ok()?,
        })
    }

    pub(crate) fn to_system_time(self) -> Option<SystemTime> {
        let distance = Duration::from_micros(self.0.unsigned_abs());
        if self.0 < 0 { UNIX_EPOCH.checked_sub(distance) } else { UNIX_EPOCH.checked_add(distance) }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        Self::new(text.parse::<Timestamp>().ok()?.as_microsecond())
    }

    /// Appends the time in UTC, always with six decimals so that the texts sort.
    pub(crate) fn write(self, out: &mut String) {
        let second = self.0.div_euclid(SECOND);
        let (cached, mut text) = LAST_SECOND.get();
        if cached != second {
            text = date_and_time(second);
            LAST_SECOND.set((second, text));
        }
        let mut fraction = self.0.rem_euclid(SECOND) as u32;
        for digit in text[20..26].iter_mut().rev() {
            *digit = b'0' + (fraction % 10) as u8;
            fraction /= 10;
        }
        out.push_str(str::from_utf8(&text).unwrap_or_default());
    }
}

#[cold]
fn date_and_time(second: i64) -> [u8; 27] {
    let time = Timestamp::from_second(second).unwrap_or_default();
    let mut text = TEMPLATE;
    write!(&mut text[..], "{time:.6}").map_or(TEMPLATE, |()| text)
}
