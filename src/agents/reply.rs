//! Which answer a guarded call gets, and what goes with it.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::memory::Held;
use super::turn::{SoFar, has_known_end};
use super::{Answer, Status, ToolRules};
use crate::{Detail, Earlier, Effect, Guarded, Next, NoValue};

/// An answer, with whatever the tool gave that an adapter has to put in its framework's form.
pub(crate) enum Reply<T, E> {
    /// The call returned. The answer is needed only if it [adds](Answer::adds_to_own) to that.
    Own(Answer, Result<T, E>),
    /// With the value of the earlier call.
    Earlier(Answer, T),
    Stopped(Answer),
}

pub(super) struct Wording<'a> {
    pub(super) rules: &'a ToolRules,
    pub(super) is_read_only: bool,
    pub(super) key: &'a str,
    pub(super) journal: Option<&'a Path>,
}

impl Wording<'_> {
    pub(super) fn reply<T: DeserializeOwned, E>(
        &self,
        guarded: Guarded<T, E>,
        stop: &SoFar,
    ) -> Reply<T, E> {
        let Guarded { next, retry_after, external_ids: ids, detail } = guarded;
        let doubt = || match next {
            _ if self.rules.is_repeatable => Answer::of_repeatable(),
            Next::DeliverAgain => Answer::until_look_up(retry_after),
            _ => self.for_a_person(),
        };
        let of_own = |effect: Effect, is_answered: bool| match effect {
            _ if self.is_read_only => Answer::new(Status::NotDone),
            Effect::None => Answer::new(Status::NotDone),
            _ if effect.is_done() => Answer::new(Status::Done),
            _ if is_answered && !self.rules.is_at_most_once() => Answer::new(Status::Failed),
            _ => doubt(),
        };
        let repeat = |earlier| Answer::new(Status::Repeat).with("earlier", summary(earlier));
        let (answer, kept) = match detail {
            Detail::Called { result, ending } => {
                let answer = of_own(ending.effect(), has_known_end(ending.outcome()));
                return Reply::Own(answer.with_ids(ids), result);
            }
            Detail::TimedOut => {
                let effect =
                    if next == Next::Acknowledge { Effect::Acted } else { Effect::Unknown };
                (of_own(effect, false).with("timed_out", true), None)
            }
            Detail::Busy(_) => (Answer::new(Status::Busy), None),
            Detail::Failed(error) => (Answer::new(Status::Unchecked).caused_by(&error), None),
            Detail::DoneBefore { ref earlier, value } if stop.is_repeat => {
                (repeat(earlier), value.ok().map(Ok))
            }
            Detail::DoneBefore { earlier, value } => (self.done_before(&earlier), Some(value)),
            Detail::InDoubt(ref earlier)
            | Detail::Undone(ref earlier)
            | Detail::Accepted(ref earlier)
                if stop.is_repeat =>
            {
                (repeat(earlier), None)
            }
            Detail::InDoubt(_) | Detail::Conflict(_) | Detail::Undone(_) | Detail::Accepted(_) => {
                (doubt(), None)
            }
        };
        with_earlier_result(answer.with_ids(ids), stop.held.as_deref(), kept)
    }

    fn done_before(&self, earlier: &Earlier) -> Answer {
        if !self.rules.is_at_most_once() {
            return Answer::of_unseen().with("earlier", summary(earlier));
        }
        let answer = Answer::new(Status::DoneBefore).matched_on(&self.rules.identifying);
        match earlier.external_ids().len() {
            0 | 1 => answer,
            _ => answer.adding("It was done more than once: tell the user."),
        }
    }

    /// The command leaves out the tool's name, which is the model's own text.
    fn for_a_person(&self) -> Answer {
        let history = match self.journal {
            Some(dir) => format!("'{}'", dir.display().to_string().replace('\'', r"'\''")),
            None => "postgres://URL".to_owned(),
        };
        let command =
            format!("tool-audit resolve {history} --key {} --redo --by WHO --note WHY", self.key);
        Answer::new(Status::Unknown)
            .adding("Only the user may run the command in release, which allows the call again.")
            .with("release", command)
    }
}

fn with_earlier_result<T: DeserializeOwned, E>(
    answer: Answer,
    held: Option<&Held>,
    kept: Option<Result<T, NoValue>>,
) -> Reply<T, E> {
    // After a look-up, the call's own error is out of date.
    let is_stale = |held: &&Held| matches!(held, Held::Error(_)) && kept.is_some();
    match (held.filter(|held| !is_stale(held)), kept) {
        (Some(Held::Json(json)), _) if let Ok(value) = serde_json::from_str(json) => {
            Reply::Earlier(answer, value)
        }
        (Some(Held::Error(message)), _) => Reply::Stopped(answer.with_message(message)),
        (_, Some(Ok(value))) => Reply::Earlier(answer, value),
        (_, Some(Err(why))) => Reply::Stopped(answer.without_result(why)),
        (_, None) => Reply::Stopped(answer),
    }
}

/// Without the record's error, which is for operators.
fn summary(earlier: &Earlier) -> Value {
    let action = earlier.action();
    let call = action.made_calls().last();
    let ended = call.and_then(|call| jiff::Timestamp::try_from(call.ended_at()?).ok());
    let outcome =
        if action.at_least() > 0 { Some("done") } else { call.and_then(|call| call.outcome()) };
    json!({"outcome": outcome, "at": ended.map(|at| format!("{at:.0}"))})
}
