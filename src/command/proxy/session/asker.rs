//! Sees that each request of the host gets one answer, however the session ends.

use std::cell::RefCell;
use std::rc::Rc;

use crate::command::proxy::wire::{Place, error_line};

/// Dropping it answers with an error.
pub(super) struct Asker {
    /// As JSON.
    pub(super) id: String,
    /// Among the answers to its batch, or else the last. `None` once it is answered or cancelled.
    pub(super) place: Option<Place>,
    pub(super) why_ended: Rc<RefCell<String>>,
}

/// A message of the server on its way to the host. It goes when it is dropped.
pub(super) struct Outgoing {
    pub(super) message: Vec<u8>,
    /// Its id, if it is a call's own result. A task's status has no room for a note of ours.
    pub(super) answers_call: Option<String>,
    place: Option<Place>,
}

impl Outgoing {
    pub(super) fn new(message: Vec<u8>, place: Place) -> Self {
        Self { message, answers_call: None, place: Some(place) }
    }
}

impl Asker {
    pub(super) fn is_waiting(&self) -> bool {
        self.place.is_some()
    }

    pub(super) fn cancel(&mut self) {
        self.place = None;
    }

    pub(super) fn answer(mut self, message: impl FnOnce(&str) -> Vec<u8>) {
        if let Some(place) = self.place.take() {
            place.fill(message(&self.id));
        }
    }

    /// For the server's answer, which came at `came_at`. In a batch, ours may have to join it.
    pub(super) fn pass(mut self, message: Vec<u8>, came_at: Place) -> Option<Outgoing> {
        let place = match (self.place.take()?, came_at) {
            (Place::InBatch(answers, at), Place::InBatch(came_in, _)) => {
                if answers.original.borrow().is_empty() {
                    answers.original.replace(came_in.original.borrow().clone());
                }
                Place::InBatch(answers, at)
            }
            (_, came_at) => came_at,
        };
        Some(Outgoing::new(message, place))
    }
}

impl Drop for Asker {
    fn drop(&mut self) {
        if let Some(place) = self.place.take() {
            let why = format!("tool-audit: no answer, since {}", self.why_ended.borrow());
            place.fill(error_line(&self.id, &why, None));
        }
    }
}

impl Drop for Outgoing {
    fn drop(&mut self) {
        if let Some(place) = self.place.take() {
            place.fill(std::mem::take(&mut self.message));
        }
    }
}
