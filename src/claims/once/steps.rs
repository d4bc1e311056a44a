//! A guarded call from top to bottom, on any store.
//!
//! | Step | If the process dies here |
//! |---|---|
//! | 1. Read the action's records and resolutions | Nothing happened |
//! | 2. Judge them | Nothing happened |
//! | 3. If nothing is known to be done, and any doubt is past its grace, look in the other system | Nothing happened, or it is resolved |
//! | 4. Add the open call, durably, if nothing was added since step 1. Or else go back there | A doubt, though nothing was sent |
//! | 5. Make the call, under its timeout | A doubt |
//! | 6. Write its record, and add that to the store, durably | A doubt until the store has it |

use std::collections::BTreeSet;
use std::fmt::Display;
use std::pin::pin;
use std::time::{Duration, Instant, SystemTime};

use futures_timer::Delay;

use super::flight::{Flight, Origin, Place};
use super::rule::{Course, LastCall, Rule};
use super::waits;
use crate::claims::answer::{Detail, Guarded};
use crate::claims::clock::within;
use crate::claims::earlier::Earlier;
use crate::claims::judge::{Judge, tell_captures};
use crate::claims::kept::Codec;
use crate::claims::question;
use crate::claims::store::Snapshot;
use crate::layer::{Stop, Tracker};
use crate::record::field_marks::{guards, reasons};
use crate::verdict::case::Question;
use crate::{Attempts, Effect, Ending, Error, ErrorKind, Record};

/// How long a look-up may take where there is no timeout.
const USUAL_LOOK_UP: Duration = Duration::from_secs(30);

/// All that a guarded call was given, but the call itself.
pub(super) struct Plan<L> {
    pub(super) judge: Judge,
    pub(super) attempts: Attempts,
    pub(super) timeout: Option<Duration>,
    pub(super) looks_first: bool,
    /// If it was given a look-up.
    pub(super) grace: Option<Duration>,
    /// Until it has been used.
    pub(super) look_up: Option<L>,
}

/// How steps 1 to 4 end.
enum Claimed {
    /// After these calls, if there are any.
    Open(Option<Earlier>),
    StoppedBy(Earlier),
}

impl<L> Plan<L> {
    pub(super) fn with_look_up<M>(self, grace: Option<Duration>, look_up: Option<M>) -> Plan<M> {
        let Self { judge, attempts, timeout, looks_first, .. } = self;
        Plan { judge, attempts, timeout, looks_first, grace, look_up }
    }
}

impl<L, G, X> Plan<L>
where
    L: FnOnce() -> G,
    G: IntoFuture<Output = Result<Vec<String>, X>>,
    X: Display,
{
    pub(super) async fn run<F, T, E: Display>(
        mut self,
        origin: Origin,
        rule: Option<&dyn Rule>,
        codec: Option<Codec<T>>,
        call: impl FnOnce() -> F,
        on_ok: impl FnOnce(&T) -> Ending,
        on_err: impl FnOnce(&E) -> Ending,
    ) -> Guarded<T, E>
    where
        F: IntoFuture<Output = Result<T, E>>,
    {
        let mut flight = Flight::new(&self.judge.store, &self.attempts, &origin);
        let earlier = match self.claim(&mut flight, &origin, rule).await {
            Ok(Claimed::Open(earlier)) => earlier,
            Ok(Claimed::StoppedBy(earlier)) => {
                return self.stop(flight, Detail::stopped_by(earlier, codec.as_ref())).await;
            }
            Err(error) => return self.stop(flight, Detail::Failed(error)).await,
        };

        // Step 5.
        // Past its lease, another replica's look-up could find nothing and make the call too.
        let may_go_on = flight.limit().is_none() || self.grace.is_none();
        let goes_on = || may_go_on && rule.is_some_and(Rule::has_waited_for_a_person);
        let (limit, clock) = (flight.limit().or(self.timeout), &self.judge.test_clock);
        let timed = async {
            let mut call = pin!(call().into_future());
            loop {
                let result = match clock {
                    Some(clock) => Box::pin(clock.within(limit, call.as_mut())).await,
                    None => within(limit, call.as_mut()).await,
                };
                if result.is_some() || !goes_on() {
                    return result;
                }
            }
        };
        let running = flight.run();
        let result = running.drive(timed).await;
        let said = match &result {
            Some(result) => running.ending_of(result, on_ok, on_err),
            None => Ending::timeout(),
        };

        // Step 6.
        flight.call.say(Stop::Returned(&said));
        if let Some(rule) = rule.filter(|rule| rule.lets_repeats_through() && result.is_some())
            && flight.call.record().is_some_and(|record| {
                record.effect() == Effect::Unknown && rule.is_answered(&record)
            })
        {
            flight.note_guard(guards::ANSWERED);
        }
        if let (Some(codec), Some(Ok(value))) = (&codec, &result) {
            flight.keep(codec.write(value)).await;
        }
        let record = flight.end().await;
        self.answer(result, said, record, earlier.as_ref())
    }

    async fn claim(
        &mut self,
        flight: &mut Flight,
        origin: &Origin,
        rule: Option<&dyn Rule>,
    ) -> Result<Claimed, Error> {
        let (store, layer) = (self.judge.store.clone(), self.layer(flight, origin)?);
        if self.attempts.read_only || layer.policy.is_read_only(&self.attempts.tool) {
            flight.open_unclaimed(self.attempts.next_number());
            return Ok(Claimed::Open(None));
        }
        let mut question = question::about(&self.attempts, Some(layer))?;
        if rule.is_some() {
            question.previews.clear();
        }
        flight.note_guard(self.guard(rule));
        let (asked, asked_at) = (Instant::now(), self.judge.now());
        store.serve(layer, &self.judge.rules);
        let mut unknown_ids = BTreeSet::new();
        // Nearly all of a model's calls are new, and step 4 finds out if one is not.
        let is_likely_new = rule.is_some() && self.look_up.is_none();
        let mut blank = if is_likely_new { store.blank(&question.name) } else { None };
        loop {
            // Steps 1 and 2.
            let seen = match blank.take() {
                Some(blank) => blank,
                None => store.read(&question.name).await?,
            };
            let earlier = self.judge.earlier(&seen, &question)?;
            let place = match &earlier {
                None => Place::first_in(1),
                Some(earlier) if self.judge.allows_a_call(earlier) => place_after(earlier),
                Some(earlier) => match course(rule, earlier, asked_at) {
                    Course::NewRound => Place::first_in(earlier.action().round().saturating_add(1)),
                    Course::Repeat => {
                        let why = "it repeats an earlier call, and is made if it is sent again";
                        let (round, ending) =
                            (earlier.action().round(), Ending::not_sent().with_error(why));
                        flight.end_as_note(earlier.name(), round, reasons::REPEAT, ending).await;
                        return Ok(Claimed::StoppedBy(earlier.clone()));
                    }
                    Course::Wait => {
                        match waits::while_busy(asked.elapsed(), self.timeout) {
                            Some(pause) => Delay::new(pause).await,
                            None => return Ok(Claimed::StoppedBy(earlier.clone())),
                        }
                        continue;
                    }
                    Course::AsUsual => {
                        // Step 3, for a doubt.
                        let Some(look_up) = self.look_up_if_due(earlier) else {
                            return Ok(Claimed::StoppedBy(earlier.clone()));
                        };
                        let found = look(look_up, self.timeout, &question, layer).await?;
                        let old = earlier.ruling.ids_before(earlier.action().round());
                        let settled = earlier.settlement(Vec::from_iter(&found - &old))?;
                        if store.add_resolution(&seen, &settled).await? {
                            tell_captures(&origin.dispatch, &settled);
                        }
                        continue;
                    }
                },
            };

            // Step 3, for any other. The history may not know of all that was done.
            let is_due = self.looks_first && (place.attempt == 1 || place.earlier_did_nothing);
            if let Some(look_up) = self.look_up.take_if(|_| is_due) {
                let found = look(look_up, self.timeout, &question, layer).await?;
                let old = earlier.as_ref().map(|earlier| earlier.ruling.ids_before(place.round));
                unknown_ids = &found - &old.unwrap_or_default();
                if !unknown_ids.is_empty() {
                    // Another worker may have made them meanwhile.
                    continue;
                }
            }
            // A new round is wanted, whatever the other system has.
            let begins_a_round = place.round > 1 && place.attempt == 1;
            if !unknown_ids.is_empty() && !begins_a_round {
                return self.adopt(unknown_ids, place.round, seen, &question, flight, origin).await;
            }

            // Step 4.
            let place = Place { earlier_ids: unknown_ids.clone(), ..place };
            if flight.open(&seen, &place, self.timeout).await? {
                if let Some(rule) = rule {
                    rule.begins((place.round, place.attempt));
                }
                return Ok(Claimed::Open(earlier.filter(|it| it.action().round() == place.round)));
            }
        }
    }

    fn guard(&self, rule: Option<&dyn Rule>) -> &'static str {
        if rule.is_some_and(Rule::lets_repeats_through) {
            guards::AGENT
        } else if self.grace.is_some() || self.is_key_trusted() {
            guards::LOOK_UP
        } else {
            guards::ONCE
        }
    }

    /// The one whose records the store keeps.
    fn layer<'a>(&self, flight: &Flight, origin: &'a Origin) -> Result<&'a Tracker, Error> {
        let journal = self.judge.store.journal();
        let why = match (question::layer_for(&origin.dispatch, journal), journal) {
            (Some(layer), _) if flight.call.handle().is_some() => return Ok(layer),
            (Some(_), _) => {
                "the layer has not taken the call; it must have no filter of its own".into()
            }
            (None, Some(dir)) => format!(
                "no audit layer of this thread's subscriber writes to {}; add one with `layer().with_journal(…)`",
                dir.display()
            ),
            (None, None) => "this thread's subscriber has no audit layer; add `layer()`".into(),
        };
        Err(question::refusal(&self.attempts, &why))
    }

    fn look_up_if_due(&mut self, earlier: &Earlier) -> Option<L> {
        let wait = waits::before_look_up(self.grace?, earlier, self.judge.now())?;
        self.look_up.take_if(|_| earlier.ruling.is_in_doubt() && wait.is_zero())
    }

    /// Gives each thing that the other system has already a record, so that the action is done.
    async fn adopt(
        &mut self,
        found: BTreeSet<String>,
        round: u32,
        mut seen: Snapshot,
        question: &Question,
        flight: &mut Flight,
        origin: &Origin,
    ) -> Result<Claimed, Error> {
        for (at, id) in found.iter().enumerate() {
            if at > 0 {
                *flight = Flight::new(&self.judge.store, &self.attempts, origin);
                flight.note_guard(guards::LOOK_UP);
            }
            let record = flight.end_as_found(&question.name, round, id).await;
            seen.case.records.extend(record.map(|record| (record, false)));
        }
        let earlier = self.judge.earlier(&seen, question)?;
        let lost =
            || question::refusal(&self.attempts, "the layer has not recorded what was found");
        earlier.map(Claimed::StoppedBy).ok_or_else(lost)
    }

    async fn stop<T, E>(self, mut flight: Flight, detail: Detail<T, E>) -> Guarded<T, E> {
        let retry_after = waits::after_stop(&detail, self.grace, self.timeout, self.judge.now());
        let answer = Guarded::stopped(detail, retry_after);
        if flight.record_stop(&answer) {
            flight.wait_for_store().await;
        }
        answer
    }

    /// It goes by the `record`, as the next claim will. That may say more than the closures `said`.
    fn answer<T, E>(
        &self,
        result: Option<Result<T, E>>,
        said: Ending,
        record: Option<Record>,
        earlier: Option<&Earlier>,
    ) -> Guarded<T, E> {
        let attempt = record.as_ref().and_then(Record::attempt).unwrap_or(1);
        let Some(record) = record.filter(|record| !record.is_read_only()) else {
            let retry_after = waits::after_call(&said, attempt, None, true);
            return Guarded::called(result, said, retry_after);
        };
        let mut ending = Ending::recorded(&record, self.judge.rules.effect_of(&record));
        ending.is_refusal = said.is_refusal || ending.outcome() == Ending::rejected().outcome();
        let grace = self.grace.map(|grace| waits::grace_after(grace, earlier));
        let retry_after = waits::after_call(&ending, attempt, grace, self.is_key_trusted());
        Guarded::called(result, ending, retry_after)
    }

    fn is_key_trusted(&self) -> bool {
        self.attempts.is_key_sent && self.judge.rules.key_lifetime(&self.attempts.tool).is_some()
    }
}

fn course(rule: Option<&dyn Rule>, earlier: &Earlier, asked_at: SystemTime) -> Course {
    let Some(rule) = rule else { return Course::AsUsual };
    let (ruling, action) = (&earlier.ruling, earlier.action());
    let since = |time: Option<SystemTime>| asked_at.duration_since(time?).ok();
    rule.course(&LastCall {
        position: (action.round(), ruling.next_attempt() - 1),
        is_under_way: ruling.is_busy(),
        is_done: ruling.is_done() && !action.is_all_undone(),
        has_no_known_end: ruling.is_in_doubt() && !action.is_answered(),
        age: since(earlier.quiet_since()),
        since_repeat: since(ruling.last_repeat()),
    })
}

fn place_after(earlier: &Earlier) -> Place {
    let (ruling, round) = (&earlier.ruling, earlier.action().round());
    if earlier.action().is_redone() {
        return Place::first_in(round.saturating_add(1));
    }
    let (attempt, earlier_did_nothing) = (ruling.next_attempt(), ruling.did_nothing());
    Place { attempt, earlier_did_nothing, ..Place::first_in(round) }
}

/// The ids that the other system has under the key.
async fn look<G, X: Display>(
    look_up: impl FnOnce() -> G,
    timeout: Option<Duration>,
    question: &Question,
    layer: &Tracker,
) -> Result<BTreeSet<String>, Error>
where
    G: IntoFuture<Output = Result<Vec<String>, X>>,
{
    let limit = timeout.unwrap_or(USUAL_LOOK_UP);
    let (kind, why) = match within(Some(limit), async { look_up().await }).await {
        Some(Ok(ids)) if ids.iter().any(|id| id.trim().is_empty()) => {
            (ErrorKind::Decision, "gave an empty id".to_owned())
        }
        Some(Ok(ids)) => return Ok(BTreeSet::from_iter(ids)),
        Some(Err(error)) => (ErrorKind::LookUp, format!("failed: {error:#}")),
        None => (ErrorKind::LookUp, format!("took over {limit:?}")),
    };
    let why = format!("cannot tell whether {} was done, since the look-up {why}", question.name);
    Err(Error::new(kind, layer.policy.secrets.redact_text(&why)))
}
