//! Takes a call through the guard, and gives the host what comes of it.

use std::cell::Cell;
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use super::asker::Asker;
use super::call::{Call, Stage};
use super::{MOST_OPEN_CALLS, Session, answers};
use crate::agents::mcp::Told;
use crate::command::proxy::audit::{NoResult, ToolCall};
use crate::command::proxy::wire::Place;

/// The open calls may be waiting for a message of the host that is behind this one.
const WAIT_FOR_ROOM: Duration = Duration::from_secs(10);
const BYTES_A_PERMIT: usize = 512 << 10;

impl Session {
    /// Gives the number of permits, which [`start`](Self::start) gives back.
    pub(super) async fn take_room(&self, bytes: usize) -> Option<usize> {
        let permits = bytes.div_ceil(BYTES_A_PERMIT);
        let room = self.room_for_calls.acquire_many(permits.try_into().ok()?);
        let wait = if self.is_full.replace(true) { Duration::ZERO } else { WAIT_FOR_ROOM };
        tokio::time::timeout(wait, room).await.ok()?.ok()?.forget();
        self.is_full.set(false);
        Some(permits)
    }

    pub(super) async fn refuse_call(&self, asked: &ToolCall, asker: Option<Asker>) {
        let why = format!("the proxy has no room for more open calls; it takes {MOST_OPEN_CALLS}");
        let noted = self.audit.refuse(asked, &why);
        if let Some(asker) = asker {
            asker.answer(|id| answers::line(id, noted, asked));
        }
        self.to_host.room().await;
    }

    pub(super) fn start(
        self: &Rc<Self>,
        call: Rc<Call>,
        request: Vec<u8>,
        place: Place,
        room: usize,
    ) {
        self.calls.borrow_mut().push(Rc::clone(&call));
        let session = Rc::clone(self);
        tokio::task::spawn_local(async move {
            session.guard(&call, request, place).await;
            session.calls.borrow_mut().retain(|other| !Rc::ptr_eq(other, &call));
            drop(call);
            // Or our own answers would pile up for a host that does not read.
            session.to_host.room().await;
            session.room_for_calls.add_permits(room);
        });
    }

    async fn guard(&self, call: &Rc<Call>, request: Vec<u8>, place: Place) {
        let (mut outgoing, mut is_sent) = (None, false);
        let last = || Place::Last(self.to_server.clone());
        let place = Cell::new(place);
        let making = async {
            if call.has_given_up() || self.to_server.is_closed() {
                return Err(NoResult::not_sent());
            }
            place.replace(last()).fill(request);
            is_sent = true;
            if call.id.borrow().is_none() {
                return Err(NoResult::no_answer("it was sent as a notification"));
            }
            call.go_on(Stage::AtServer, None);
            let came;
            (came, outgoing) = call.until_it_ends().await;
            came
        };
        let steps_aside = async {
            call.host.has_to_wait.notified().await;
            place.set(last());
            pending().await
        };
        let told = tokio::select! {
            told = self.audit.run(&call.asked, &call.host, &call.is_declined, making) => told,
            never = steps_aside => never,
        };
        drop(place);
        call.stage.replace(Stage::Ended);

        if let Some(cancellation) = call.cancellation.take() {
            self.to_server.send(cancellation);
        }
        let Some(id) = call.id.take() else { return };
        let mut requests = self.requests.borrow_mut();
        if is_sent {
            requests.forget_topic(&id, call);
            if let (Told::Noted(noted), Some(outgoing)) = (told, &mut outgoing)
                && let Some(id) = &outgoing.answers_call
            {
                outgoing.message = answers::line(id, noted, &call.asked);
            }
        } else if let (Some(request), Told::Noted(noted)) = (requests.remove(&id), told) {
            request.asker.answer(|id| answers::line(id, noted, &call.asked));
        }
    }
}
