//! One tool call, through its rounds of input or its task, until it is seen to end.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::asker::Outgoing;
use crate::agents::Caller;
use crate::command::proxy::audit::{Came, NoResult, ToolCall};
use crate::command::proxy::wire::Id;

pub(super) struct Call {
    pub(super) asked: ToolCall,
    pub(super) stage: RefCell<Stage>,
    /// The id under which the server has its latest round.
    pub(super) id: RefCell<Option<Id>>,
    pub(super) progress_token: RefCell<Option<Id>>,
    /// The ids of the server's questions to a person that were asked while it ran.
    pub(super) questions: RefCell<Vec<Id>>,
    pub(super) is_declined: Cell<bool>,
    pub(super) host: Host,
    /// The host's cancellation, while the server is given time to answer.
    pub(super) cancellation: Cell<Option<Vec<u8>>>,
    /// With the message that showed it, which waits until the call has its record.
    end: Cell<Option<(Came, Option<Outgoing>)>>,
    /// When and how it ends if nothing more is heard.
    limit: RefCell<Option<(Instant, NoResult)>>,
    changed: Notify,
}

/// The caller, as the guard sees it.
#[derive(Default)]
pub(super) struct Host {
    pub(super) has_given_up: AtomicBool,
    pub(super) has_to_wait: Notify,
}

impl Caller for Host {
    fn has_given_up(&self) -> bool {
        self.has_given_up.load(Relaxed)
    }

    fn has_to_wait(&self) {
        self.has_to_wait.notify_one();
    }
}

#[derive(Clone, PartialEq)]
pub(super) enum Stage {
    Unsent,
    AtServer,
    /// With the `requestState` that its next round will have.
    AwaitsInput(Option<String>),
    /// With the task's id.
    Task(String),
    /// The task has, and the host has yet to fetch its result.
    Completed(String),
    Ended,
}

impl Call {
    pub(super) fn new(asked: ToolCall) -> Self {
        let (id, progress_token, questions, is_declined, host) = Default::default();
        let (cancellation, end, limit, changed) = Default::default();
        let stage = RefCell::new(Stage::Unsent);
        Self {
            asked,
            stage,
            id,
            progress_token,
            questions,
            is_declined,
            host,
            cancellation,
            end,
            limit,
            changed,
        }
    }

    pub(super) fn is_at(&self, stage: &Stage) -> bool {
        *self.stage.borrow() == *stage
    }

    pub(super) fn is_task(&self, id: &str) -> bool {
        matches!(&*self.stage.borrow(), Stage::Task(own) | Stage::Completed(own) if own == id)
    }

    pub(super) fn has_given_up(&self) -> bool {
        self.host.has_given_up()
    }

    /// It ends as `otherwise` unless it goes on within `limit`.
    pub(super) fn go_on(&self, stage: Stage, limit: Option<(Duration, NoResult)>) {
        if !self.is_at(&Stage::Ended) {
            self.stage.replace(stage);
            self.limit.replace(limit.map(|(limit, otherwise)| (Instant::now() + limit, otherwise)));
            self.changed.notify_one();
        }
    }

    /// The first end counts.
    pub(super) fn end(&self, came: Came, shown_by: Option<Outgoing>) {
        if self.stage.replace(Stage::Ended) != Stage::Ended {
            self.end.set(Some((came, shown_by)));
            self.changed.notify_one();
        }
    }

    pub(super) async fn until_it_ends(&self) -> (Came, Option<Outgoing>) {
        loop {
            if let Some(end) = self.end.take() {
                return end;
            }
            let limit = self.limit.borrow().clone();
            let runs_out = async {
                let Some((at, otherwise)) = limit else { return pending().await };
                sleep_until(at).await;
                otherwise
            };
            tokio::select! {
                biased;
                () = self.changed.notified() => {}
                otherwise = runs_out => self.end(Err(otherwise), None),
            }
        }
    }
}
