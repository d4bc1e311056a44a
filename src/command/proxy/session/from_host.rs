//! What the host's messages mean.

use std::rc::Rc;

use super::asker::Asker;
use super::call::{Call, Stage};
use super::requests::Topic;
use super::{Session, too_long};
use crate::agents::mcp::is_refusal;
use crate::command::proxy::audit::{NoResult, ToolCall};
use crate::command::proxy::notes::note;
use crate::command::proxy::wire::{Batch, Id, Message, Object, Outline, Place, error_line};

const CALL: &str = "tools/call";

impl Session {
    pub(super) async fn take_host_line(self: &Rc<Self>, line: &[u8]) {
        let text = String::from_utf8_lossy(line);
        let Some(messages) = Message::of_batch(&text) else {
            let answer_at = Place::Last(self.to_host.clone());
            let message = Message::new(line, &text);
            return self.take_from_host(&message, self.to_server.reserve(), answer_at).await;
        };
        let batch = Batch::passing(&self.to_server, line);
        let answers = Batch::of_answers(&self.to_host);
        batch.send_soon();
        for (at, message) in messages.iter().enumerate() {
            self.take_from_host(message, batch.place(at), answers.place(at)).await;
        }
    }

    async fn take_from_host(
        self: &Rc<Self>,
        message: &Message<'_>,
        place: Place,
        answer_at: Place,
    ) {
        let Some(method) = message.method() else {
            self.read_answer_of_host(message);
            return place.fill(message.bytes.to_vec());
        };
        let asker = message.id().map(|id| {
            let why_ended = Rc::clone(&self.why_ended);
            Asker { id: id.to_owned(), place: Some(answer_at), why_ended }
        });
        let task = || {
            let id = message.params().text("taskId")?;
            self.find_call(|call| call.is_task(&id))
        };
        let topic = match &*method {
            CALL => return self.take_call(message, asker, place).await,
            "notifications/cancelled" => return self.take_cancellation(message, place),
            "initialize" | "server/discover" => Topic::Introduction,
            "tools/list" => Topic::Tools(None),
            "tasks/get" | "tasks/cancel" => task().map_or(Topic::Nothing, Topic::TaskStatus),
            "tasks/result" => task().map_or(Topic::Nothing, Topic::TaskResult),
            "tasks/update" => {
                task().inspect(|call| read_input(call, &message.params()));
                Topic::Nothing
            }
            _ => Topic::Nothing,
        };
        place.fill(self.expect_answer(message, asker, topic).1);
    }

    /// Gives the request's id and bytes for the server.
    fn expect_answer(
        &self,
        message: &Message<'_>,
        asker: Option<Asker>,
        topic: Topic,
    ) -> (Option<Id>, Vec<u8>) {
        let Some((asker, own_id)) = asker.zip(message.id()) else {
            return (None, message.bytes.to_vec());
        };
        let (id, stand_in) = self.requests.borrow_mut().add(asker, topic);
        (Some(id), message.with_id(own_id, stand_in.as_deref()))
    }

    async fn take_call(
        self: &Rc<Self>,
        message: &Message<'_>,
        asker: Option<Asker>,
        mut place: Place,
    ) {
        let params = message.params();
        if self.listing.borrow_mut().repeats_under_old_hints(&params) {
            // Or it would hold up our request.
            place = Place::Last(self.to_server.clone());
            self.list_tools(&params.object("_meta")).await;
        }
        let asked = self.listing.borrow().tool_call(&params, &self.audit);
        if let Some(call) = self.awaiting_this_round(&asked, &params) {
            read_input(&call, &params);
            call.go_on(Stage::AtServer, None);
            return place.fill(self.begin_round(&call, message, &params, asker));
        }
        let Some(room) = self.take_room(message.bytes.len()).await else {
            return self.refuse_call(&asked, asker).await;
        };
        let call = Rc::new(Call::new(asked));
        read_input(&call, &params);
        let request = self.begin_round(&call, message, &params, asker);
        self.give_way_to(&call);
        self.start(call, request, place, room);
    }

    /// Any other round is a call of its own, and so is guarded.
    fn awaiting_this_round(&self, asked: &ToolCall, params: &Object<'_>) -> Option<Rc<Call>> {
        let state = params.text("requestState").map(String::from);
        if state.is_some() || params.raw("inputResponses").is_some() {
            let stage = Stage::AwaitsInput(state);
            return self.find_call(|call| call.is_at(&stage) && call.asked.is_same(asked));
        }
        // The host has dropped the question, and begins again.
        let awaits = |call: &Call| matches!(*call.stage.borrow(), Stage::AwaitsInput(_));
        if let Some(call) = self.find_call(|call| awaits(call) && call.asked.is_same(asked)) {
            call.end(Err(NoResult::input_required()), None);
        }
        None
    }

    fn begin_round(
        &self,
        call: &Rc<Call>,
        message: &Message<'_>,
        params: &Object<'_>,
        asker: Option<Asker>,
    ) -> Vec<u8> {
        let (id, request) = self.expect_answer(message, asker, Topic::Call(Rc::clone(call)));
        call.id.replace(id);
        call.progress_token.replace(params.object("_meta").json("progressToken").map(Id::of));
        request
    }

    fn read_answer_of_host(&self, message: &Message<'_>) {
        let Some(id) = message.id().map(Id::of) else {
            if message.members.0.is_empty() && message.text.contains(CALL) {
                note("a line that names tools/call is no JSON, and was passed on with no record");
            }
            return;
        };
        let action = || message.members.object("result").text("action");
        for call in self.calls.borrow().iter().filter(|call| call.questions.borrow().contains(&id))
        {
            call.questions.borrow_mut().retain(|question| *question != id);
            if action().is_none_or(|action| is_refusal(&action)) {
                call.is_declined.set(true);
            }
        }
    }

    pub(super) fn refuse_host_line(&self, outline: Outline) {
        let why = too_long("host");
        match outline.method.as_deref() {
            Some(CALL) => self.audit.record_unread(&outline.name.unwrap_or(CALL.into()), &why),
            _ => note(&why),
        }
        let error = |id| error_line(id, &format!("tool-audit: {why}"), None);
        match (&outline.id, outline.method) {
            (Some(id), Some(_)) => self.to_host.send(error(id)),
            (Some(id), None) => self.to_server.send(error(id)),
            (None, _) => {}
        }
    }
}

fn read_input(call: &Call, params: &Object<'_>) {
    let responses = params.object("inputResponses");
    let mut actions = responses.0.keys().filter_map(|name| responses.object(name).text("action"));
    if actions.any(|action| is_refusal(&action)) {
        call.is_declined.set(true);
    }
}
