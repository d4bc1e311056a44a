//! What the server's messages mean.

use std::rc::Rc;
use std::time::Duration;

use super::asker::Outgoing;
use super::call::{Call, Stage};
use super::requests::Topic;
use super::{Session, too_long};
use crate::command::proxy::audit::{Came, NoResult};
use crate::command::proxy::notes::note;
use crate::command::proxy::wire::{Batch, Id, Message, Object, Outline, Place, error_line};

/// A host need not send the next round, nor ask after a task.
const FOR_INPUT: Duration = Duration::from_mins(30);
const FOR_A_TASK: Duration = Duration::from_mins(90);
/// In MCP 2025-11-25 the result of a completed task is fetched by itself, and it has the id.
const FOR_ITS_RESULT: Duration = Duration::from_secs(10);
/// What a server says of a task that it no longer has.
const INVALID_PARAMS: &str = "-32602";

impl Session {
    pub(super) fn take_server_line(&self, line: &[u8]) {
        let text = String::from_utf8_lossy(line);
        let Some(messages) = Message::of_batch(&text) else {
            return self.take_from_server(&Message::new(line, &text), self.to_host.reserve());
        };
        let batch = Batch::passing(&self.to_host, line);
        for (at, message) in messages.iter().enumerate() {
            self.take_from_server(message, batch.place(at));
        }
    }

    fn take_from_server(&self, message: &Message<'_>, place: Place) {
        match message.method().as_deref() {
            None => return self.take_answer(message, place),
            Some("notifications/tools/list_changed") => self.listing.borrow_mut().forget_tools(),
            Some("notifications/progress") if self.is_for_nobody(message) => return,
            Some("notifications/tasks" | "notifications/tasks/status") => {
                let task = message.params();
                let id = task.text("taskId").unwrap_or_default();
                if let Some(call) = self.find_call(|call| call.is_task(&id)) {
                    let outgoing = Outgoing::new(message.bytes.to_vec(), place);
                    return read_task(&call, &task, Some(outgoing));
                }
            }
            // Nothing says which call it is for.
            Some("elicitation/create") => {
                let is_running = |call: &&Rc<Call>| {
                    matches!(*call.stage.borrow(), Stage::AtServer | Stage::Task(_))
                };
                for call in self.calls.borrow().iter().filter(is_running) {
                    call.questions.borrow_mut().extend(message.id().map(Id::of));
                }
            }
            Some(_) => {}
        }
        place.fill(message.bytes.to_vec());
    }

    /// Progress of a call that the host has cancelled, and that goes on only because of us.
    fn is_for_nobody(&self, progress: &Message<'_>) -> bool {
        let token = progress.params().json("progressToken").map(Id::of);
        let has_token = |call: &Call| token.is_some() && *call.progress_token.borrow() == token;
        self.find_call(|call| has_token(call) && call.has_given_up()).is_some()
            && self.find_call(|call| has_token(call) && !call.has_given_up()).is_none()
    }

    fn take_answer(&self, message: &Message<'_>, place: Place) {
        let is_answer =
            ["result", "error"].iter().any(|name| message.members.0.contains_key(*name));
        let remove = |id| Some((id, self.requests.borrow_mut().answered(&Id::of(id))?));
        let Some((id, request)) = message.id().filter(|_| is_answer).and_then(remove) else {
            return place.fill(message.bytes.to_vec());
        };
        let own_id = request.asker.id.clone();
        let answer = message.with_id(id, request.stand_in.as_ref().map(|_| &*own_id));
        // A server may answer in spite of a cancellation. The host copes, unless it has reused the id.
        let is_unasked = !request.asker.is_waiting() && matches!(request.topic, Topic::Nothing);
        if is_unasked && self.requests.borrow().waiting_under(&Id::of(&own_id)).is_none() {
            return place.fill(answer);
        }
        let outgoing = request.asker.pass(answer, place);
        let (answer, result) = (&message.members, || message.members.object("result"));
        match request.topic {
            Topic::Nothing => {}
            Topic::Introduction => self.listing.borrow_mut().read_introduction(&result()),
            Topic::Tools(next_cursor) => {
                let page = result();
                self.listing.borrow_mut().read_tools(&page, &self.audit);
                if let Some((sender, cursor)) = next_cursor.zip(page.json("nextCursor")) {
                    _ = sender.send(cursor.to_owned());
                }
            }
            Topic::Call(call) => read_result(&call, own_id, answer, outgoing),
            Topic::TaskStatus(call) | Topic::TaskResult(call)
                if answer.object("error").json("code") == Some(INVALID_PARAMS)
                    && matches!(*call.stage.borrow(), Stage::Task(_)) =>
            {
                call.end(Err(NoResult::no_answer("the server has lost its task")), None);
            }
            Topic::TaskStatus(call) => read_task(&call, &result(), outgoing),
            Topic::TaskResult(call) => call.end(came_in(answer), outgoing),
        }
    }

    pub(super) fn refuse_server_line(&self, outline: Outline) {
        let why = too_long("server");
        note(&why);
        let Some(id) = outline.id else { return };
        let error = error_line(&id, &format!("tool-audit: {why}"), None);
        match outline.method {
            Some(_) => self.to_server.send(error),
            None => self.take_server_line(&error),
        }
    }
}

fn read_result(call: &Call, id: String, answer: &Object<'_>, mut outgoing: Option<Outgoing>) {
    call.cancellation.take();
    let result = answer.object("result");
    let task = match result.text("resultType").as_deref() {
        Some("input_required") if call.has_given_up() => {
            return call.end(Err(NoResult::input_required()), None);
        }
        Some("input_required") => {
            let stage = Stage::AwaitsInput(result.text("requestState").map(String::from));
            return call.go_on(stage, Some((FOR_INPUT, NoResult::input_required())));
        }
        Some("task") => result,
        _ if call.asked.wants_a_task => result.object("task"),
        _ => Object::default(),
    };
    if let Some(task_id) = task.text("taskId") {
        if call.has_given_up() {
            let why = format!("it goes on as task {task_id}, which nobody asks after");
            return call.end(Err(NoResult::no_answer(&why)), None);
        }
        call.go_on(Stage::Task(task_id.into_owned()), None);
        return read_task(call, &task, outgoing);
    }
    if let Some(outgoing) = &mut outgoing {
        outgoing.answers_call = Some(id);
    }
    call.end(came_in(answer), outgoing);
}

fn read_task(call: &Call, task: &Object<'_>, outgoing: Option<Outgoing>) {
    let Stage::Task(id) = call.stage.borrow().clone() else { return };
    let has_its_end = task.raw("result").or(task.raw("error")).is_some();
    let why = task.text("statusMessage").unwrap_or_default();
    match task.text("status").as_deref() {
        Some("completed" | "failed") if has_its_end => call.end(came_in(task), outgoing),
        Some("completed") => {
            call.go_on(Stage::Completed(id), Some((FOR_ITS_RESULT, NoResult::completed())));
        }
        Some("failed") => call.end(Err(NoResult::error(0, &why)), outgoing),
        Some("cancelled") => call.end(Err(NoResult::cancelled()), outgoing),
        _ => {
            let otherwise = NoResult::no_answer(&format!("its task {id} was not seen to end"));
            call.go_on(Stage::Task(id), Some((FOR_A_TASK, otherwise)));
        }
    }
}

/// From an object with `result` or `error`.
fn came_in(answer: &Object<'_>) -> Came {
    if let (Some(result), None) = (answer.raw("result"), answer.raw("error")) {
        return Ok(result.to_owned());
    }
    let error = answer.object("error");
    let code = error.json("code").and_then(|code| code.parse().ok()).unwrap_or_default();
    Err(NoResult::error(code, &error.text("message").unwrap_or_default()))
}
