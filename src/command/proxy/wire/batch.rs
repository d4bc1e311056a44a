//! Puts a batch together again, after each of its members has been dealt with by itself.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::outbox::PLACE_KEPT_FOR;
use super::{Message, Outbox, Place};

/// It is sent when each of its places has been filled or dropped.
pub(crate) struct Batch {
    outbox: Outbox,
    /// Until it is sent.
    place: Cell<Option<Place>>,
    /// The line that its members came in, which is sent in their place if none has changed.
    pub(crate) original: RefCell<Vec<u8>>,
    members: RefCell<BTreeMap<usize, Vec<u8>>>,
}

impl Batch {
    /// For the members of `original`, on their way on.
    pub(crate) fn passing(outbox: &Outbox, original: &[u8]) -> Rc<Self> {
        Self::new(outbox, outbox.reserve(), original)
    }

    /// It is not due yet, and so holds up no other line.
    pub(crate) fn of_answers(outbox: &Outbox) -> Rc<Self> {
        Self::new(outbox, Place::Last(outbox.clone()), b"")
    }

    fn new(outbox: &Outbox, place: Place, original: &[u8]) -> Rc<Self> {
        let (place, original) = (Cell::new(Some(place)), original.to_vec().into());
        Rc::new(Self { outbox: outbox.clone(), place, original, members: RefCell::default() })
    }

    pub(crate) fn place(self: &Rc<Self>, at: usize) -> Place {
        Place::InBatch(Rc::clone(self), at)
    }

    /// Sends it at the latest when it would lose its place. A member that is late follows alone.
    pub(crate) fn send_soon(self: &Rc<Self>) {
        let batch = Rc::downgrade(self);
        tokio::task::spawn_local(async move {
            tokio::time::sleep(PLACE_KEPT_FOR).await;
            batch.upgrade().inspect(|batch| batch.send());
        });
    }

    pub(super) fn add(&self, at: usize, member: Vec<u8>) {
        let Some(place) = self.place.take() else { return self.outbox.send(member) };
        self.place.set(Some(place));
        self.members.borrow_mut().insert(at, member);
    }

    fn send(&self) {
        let (members, original) = (self.members.take(), self.original.take());
        let Some(place) = self.place.take().filter(|_| !members.is_empty()) else { return };
        let members = Vec::from_iter(members.values().map(|member| member.trim_ascii()));
        let text = String::from_utf8_lossy(&original);
        let came = Message::of_batch(&text).unwrap_or_default();
        if sorted(came.iter().map(|message| message.bytes)) == sorted(members.iter().copied()) {
            place.fill(original.clone());
        } else {
            place.fill([b"[", &members.join(&b',')[..], b"]"].concat());
        }
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.send();
    }
}

fn sorted<'a>(members: impl Iterator<Item = &'a [u8]>) -> Vec<&'a [u8]> {
    let mut members = Vec::from_iter(members);
    members.sort_unstable();
    members
}
