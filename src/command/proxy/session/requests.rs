//! The host's requests that the server may yet answer.
//!
//! A host may use an id again while the server is still at work on it, as after a cancellation. Only
//! such a request goes to the server under an id of ours, so that no answer can be taken for another's.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use tokio::sync::oneshot;

use super::asker::Asker;
use super::call::{Call, Stage};
use crate::command::proxy::wire::Id;

/// Most servers never answer a cancelled request.
const MOST_CANCELLED: usize = 4096;

#[derive(Default)]
pub(super) struct Requests {
    /// By the id that the server knows.
    open: HashMap<Id, Request>,
    /// Oldest first.
    cancelled: VecDeque<Id>,
    count: u64,
}

pub(super) struct Request {
    pub(super) asker: Asker,
    pub(super) topic: Topic,
    /// Our id for it as JSON, if its own was in use.
    pub(super) stand_in: Option<String>,
    own_id: Id,
    number: u64,
}

/// What its answer has to be read for.
pub(super) enum Topic {
    Nothing,
    Introduction,
    /// If the request is our own, with where its `nextCursor` goes.
    Tools(Option<oneshot::Sender<String>>),
    Call(Rc<Call>),
    TaskStatus(Rc<Call>),
    TaskResult(Rc<Call>),
}

impl Requests {
    /// Gives the id that the server will know.
    pub(super) fn add(&mut self, asker: Asker, topic: Topic) -> (Id, Option<String>) {
        let own_id = Id::of(&asker.id);
        let (mut id, mut stand_in) = (own_id.clone(), None);
        self.count += 1;
        while self.open.contains_key(&id) {
            self.count += 1;
            id = Id::of(stand_in.insert(format!("\"tool-audit-{}\"", self.count)));
        }
        let (number, copy) = (self.count, stand_in.clone());
        self.open.insert(id.clone(), Request { asker, topic, stand_in, own_id, number });
        (id, copy)
    }

    pub(super) fn remove(&mut self, id: &Id) -> Option<Request> {
        self.open.remove(id)
    }

    /// `None` unless the server has been sent it.
    pub(super) fn answered(&mut self, id: &Id) -> Option<Request> {
        match &self.open.get(id)?.topic {
            Topic::Call(call) if call.is_at(&Stage::Unsent) => None,
            _ => self.open.remove(id),
        }
    }

    /// Takes the host's last request with this id as cancelled. It is kept, since an answer may come.
    pub(super) fn cancel(&mut self, own_id: &Id) -> Option<&Request> {
        let id = self.waiting_under(own_id)?.clone();
        if self.cancelled.len() == MOST_CANCELLED
            && let Some(oldest) = self.cancelled.pop_front()
            && self.open.get(&oldest).is_some_and(|request| !request.asker.is_waiting())
        {
            self.open.remove(&oldest);
        }
        self.cancelled.push_back(id.clone());
        let request = self.open.get_mut(&id)?;
        request.asker.cancel();
        Some(request)
    }

    /// The server's id for the last request with this one that the host waits for.
    pub(super) fn waiting_under(&self, own_id: &Id) -> Option<&Id> {
        let is_it = |request: &Request| request.own_id == *own_id && request.asker.is_waiting();
        let requests = self.open.iter().filter(|(_, request)| is_it(request));
        requests.max_by_key(|(_, request)| request.number).map(|(id, _)| id)
    }

    /// Lets go of a call that has ended with no answer.
    pub(super) fn forget_topic(&mut self, id: &Id, call: &Rc<Call>) {
        if let Some(request) = self.open.get_mut(id)
            && matches!(&request.topic, Topic::Call(own) if Rc::ptr_eq(own, call))
        {
            request.topic = Topic::Nothing;
        }
    }

    pub(super) fn has_open(&self) -> bool {
        let is_open = |it: &Request| it.asker.is_waiting() || matches!(it.topic, Topic::Call(_));
        self.open.values().any(is_open)
    }
}
