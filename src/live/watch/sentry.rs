//! Judges the actions that records have come for, and decides what is news.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use foldhash::{HashMap, HashSet};

use super::alarm::{Alarm, Place};
use super::holes::Holes;
use super::pool::{Held, Number, Pool};
use crate::Record;
use crate::journal::files::in_flight::{self, CallKey};
use crate::record::Micros;
use crate::verdict::links::Links;
use crate::verdict::{Action, Concern, Damage, Ledger, Report, Resolution, Rules, Subject};

pub(super) struct Sentry {
    pub(super) rules: Rules,
    pub(super) concerns: Vec<Concern>,
    pub(super) wait: Duration,
    pub(super) window: Duration,
    pool: Pool,
    holes: Holes,
    /// The latest time of any record, in microseconds. The window ends there.
    latest: i64,
    /// The records whose actions have to be judged again.
    changed: BTreeSet<Number>,
    /// Open calls that have not waited long enough to be judged.
    opening: BTreeMap<CallKey, (Record, Instant)>,
    /// The actions that are findings, by what their records share.
    findings: HashMap<u64, Standing>,
    /// Those of them that wait, in the order in which they began to.
    waiting: VecDeque<(Instant, Number)>,
    damage: Vec<Damage>,
    resolutions: Vec<Resolution>,
}

struct Standing {
    /// One of its records.
    record: Number,
    since: Instant,
    /// The worst that has been said of it: a concern, and how often it surely happened.
    told: Option<(Concern, u64)>,
}

impl Sentry {
    pub(super) fn new(rules: Rules, wait: Duration, window: Duration) -> Self {
        Self {
            rules,
            concerns: Concern::ALL
                .iter()
                .copied()
                .filter(|concern| concern.needs_attention())
                .collect(),
            wait,
            window,
            pool: Pool::default(),
            holes: Holes::default(),
            latest: i64::MIN,
            changed: BTreeSet::new(),
            opening: BTreeMap::new(),
            findings: HashMap::default(),
            waiting: VecDeque::new(),
            damage: Vec::new(),
            resolutions: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, record: Record) {
        if !self.opening.is_empty() {
            in_flight::key(&record).and_then(|call| self.opening.remove(&call));
        }
        self.hold(record, false);
    }

    /// An in-flight entry is seen again and again, and for a moment after its call has closed.
    pub(super) fn add_in_flight(&mut self, record: Record, is_open: bool) {
        let links = Links::of(&record, &self.rules);
        if self.pool.same_call(&record, links).any(|held| is_open || !held.is_open) {
            return;
        }
        match in_flight::key(&record) {
            Some(call) if is_open => {
                let time = self.time_of(&record);
                self.holes.fill(&record, time);
                let since = self.opening.get(&call).map_or_else(Instant::now, |(_, since)| *since);
                self.opening.insert(call, (record, since));
            }
            _ => self.add(record),
        }
    }

    pub(super) fn add_damage(&mut self, damage: Damage) {
        damage.stand_in().into_iter().for_each(|stand_in| self.hold(stand_in, false));
        self.damage.push(damage);
    }

    pub(super) fn set_resolutions(&mut self, resolutions: Vec<Resolution>) {
        self.resolutions = resolutions;
        self.changed.extend(self.findings.values().map(|standing| standing.record));
    }

    /// What has become news since the last time. A doubt has to have stood for `wait`.
    pub(super) fn alarms(&mut self, wait: Duration) -> Vec<Alarm> {
        let long_open: Vec<_> =
            self.opening.extract_if(.., |_, (_, since)| since.elapsed() >= wait).collect();
        long_open.into_iter().for_each(|(_, (record, _))| self.hold(record, true));
        while let Some((_, record)) =
            self.waiting.pop_front_if(|(since, _)| since.elapsed() >= wait)
        {
            self.changed.insert(record);
        }
        let mut alarms = self.of_actions(wait);
        alarms.extend(self.of_gaps_and_damage(wait));
        self.holes.remove_before(self.window_start());
        alarms
    }

    fn hold(&mut self, record: Record, is_open: bool) {
        let (time, links) = (self.time_of(&record), Links::of(&record, &self.rules));
        self.latest = self.latest.max(time);
        self.holes.fill(&record, time);
        self.changed.insert(self.pool.add(Held { record, is_open, links, time }));
        self.pool.remove_before(self.window_start(), |number, held| {
            self.changed.remove(&number);
            self.findings.remove(&name(number, held));
        });
    }

    /// A record from the future must not push all others out of the window.
    fn time_of(&self, record: &Record) -> i64 {
        let now = Micros::from_system_time(SystemTime::now()).map_or(0, Micros::get);
        let arrival = if self.latest == i64::MIN { now } else { self.latest.max(now) };
        record.started_at.map_or(arrival, |start| start.get().min(now))
    }

    fn window_start(&self) -> i64 {
        self.latest.saturating_sub(self.window.as_micros().try_into().unwrap_or(i64::MAX))
    }

    fn ledger(&self) -> Ledger {
        let mut ledger = Ledger::keeping_records(self.rules.clone());
        self.resolutions.iter().for_each(|resolution| ledger.add_resolution(resolution.clone()));
        ledger
    }

    fn concern_of(&self, report: &Report, subject: Subject<'_>) -> Option<Concern> {
        Some(report.finding(subject, |concern| self.concerns.contains(&concern))?.concern)
    }

    fn of_actions(&mut self, wait: Duration) -> Vec<Alarm> {
        if self.changed.is_empty() {
            return Vec::new();
        }
        let changed = self.pool.with_their_actions(std::mem::take(&mut self.changed));
        let lookalikes = self.pool.with_their_actions(self.pool.lookalikes(&changed));
        let mut numbers: Vec<_> = changed.union(&lookalikes).copied().collect();
        let mut ledger = self.ledger();
        for held in numbers.iter().filter_map(|&number| self.pool.get(number)) {
            if held.is_open { ledger.add_open(&held.record) } else { ledger.add(&held.record) }
        }
        let report = Arc::new(ledger.judge().with_gaps(Vec::new()));
        // A ledger puts spans after the records, once it has left some out.
        numbers.retain(|&number| {
            self.pool.get(number).is_some_and(|held| !held.record.is_from_span())
        });

        let (mut alarms, mut standing) = (Vec::new(), HashSet::default());
        for (at, action) in report.actions().enumerate() {
            let Some(concern) = self.concern_of(&report, Subject::Action(action)) else { continue };
            let record =
                numbers.get(action.place_in_ledger()).copied().or_else(|| self.span_of(action));
            let Some((record, name)) =
                record.and_then(|record| Some((record, self.name_of(record)?)))
            else {
                continue;
            };
            standing.insert(name);
            if self.is_news(name, record, action, concern, wait) {
                alarms.push(Alarm {
                    concern,
                    report: Arc::clone(&report),
                    place: Place::Action(at),
                });
            }
        }
        // Not the mere look-alikes, which were judged without their own.
        for record in changed {
            self.name_of(record)
                .filter(|name| !standing.contains(name))
                .and_then(|name| self.findings.remove(&name));
        }
        alarms
    }

    fn span_of(&self, action: Action<'_>) -> Option<Number> {
        let record = action.recorded_calls().next()?.record()?;
        self.pool.first_with(Links::of(&record, &self.rules).id?)
    }

    fn name_of(&self, record: Number) -> Option<u64> {
        self.pool.get(record).map(|held| name(record, held))
    }

    fn is_news(
        &mut self,
        name: u64,
        record: Number,
        action: Action<'_>,
        concern: Concern,
        wait: Duration,
    ) -> bool {
        // A retry often settles a lone doubt or a refusal. An open call has done its waiting.
        let may_settle =
            matches!(concern, Concern::Unknown | Concern::Never | Concern::MissingAttempts);
        let has_to_wait = may_settle && !action.recorded_calls().any(|call| call.is_open());
        let standing = self.findings.entry(name).or_insert_with(|| {
            let since = Instant::now();
            self.waiting.push_back((since, record));
            Standing { record, since, told: None }
        });
        let times = action.at_least().max(1);
        let is_worse = standing.told.is_none_or(|(worst, most)| concern < worst || times > most);
        let is_news = is_worse && !(has_to_wait && standing.since.elapsed() < wait);
        if is_news {
            standing.told =
                Some(standing.told.map_or((concern, times), |(worst, most)| {
                    (worst.min(concern), most.max(times))
                }));
        }
        is_news
    }

    fn of_gaps_and_damage(&mut self, wait: Duration) -> Vec<Alarm> {
        let gaps = self.holes.take_due(wait);
        if gaps.is_empty() && self.damage.is_empty() {
            return Vec::new();
        }
        let mut ledger = self.ledger();
        self.damage.drain(..).for_each(|damage| ledger.add_damage(damage));
        let report = Arc::new(ledger.judge().with_gaps(gaps));
        let places = (0..report.gaps().len())
            .map(Place::Gap)
            .chain((0..report.damage().len()).map(Place::Damage));
        let alarm = |place: Place| {
            Some(Alarm {
                concern: self.concern_of(&report, place.subject(&report))?,
                report: Arc::clone(&report),
                place,
            })
        };
        places.filter_map(alarm).collect()
    }
}

/// What stays the same as an action gains records.
fn name(number: Number, held: &Held) -> u64 {
    let started_at = held.record.started_at.map_or(0, Micros::get).cast_unsigned();
    held.links.action.or(held.links.id.map(|id| id ^ started_at)).unwrap_or(number)
}
