//! What is open between the host and the server, and what each of their messages does to that.

mod answers;
mod asker;
mod call;
mod cancelling;
mod from_host;
mod from_server;
mod guarded;
mod listing;
mod relisting;
mod requests;
mod script;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use script::play;
use tokio::io::{AsyncRead, BufReader};
use tokio::sync::Semaphore;

use self::call::{Call, Stage};
use self::listing::Listing;
use self::requests::Requests;
use super::audit::{Audit, NoResult};
use super::wire::{Line, MOST_MIB, Outbox, read_line};

const READ_BYTES: usize = 64 << 10;
/// A call takes one of these for each half MiB of its request.
const MOST_OPEN_CALLS: usize = 512;

pub(super) struct Session {
    pub(super) to_host: Outbox,
    pub(super) to_server: Outbox,
    audit: Audit,
    requests: RefCell<Requests>,
    /// Each tool call, until it has its record.
    calls: RefCell<Vec<Rc<Call>>>,
    room_for_calls: Semaphore,
    /// The last call found no room.
    is_full: Cell<bool>,
    listing: RefCell<Listing>,
    lines_from_host: Cell<u64>,
    has_heard_the_server: Cell<bool>,
    /// What a request is told that the server will never answer.
    why_ended: Rc<RefCell<String>>,
}

impl Session {
    pub(super) fn new(audit: Audit, to_host: Outbox, to_server: Outbox) -> Rc<Self> {
        Rc::new(Self {
            to_host,
            to_server,
            audit,
            requests: RefCell::default(),
            calls: RefCell::default(),
            room_for_calls: Semaphore::new(MOST_OPEN_CALLS),
            is_full: Cell::new(false),
            listing: RefCell::default(),
            lines_from_host: Cell::new(0),
            has_heard_the_server: Cell::new(false),
            why_ended: Rc::new(RefCell::new("the MCP server no longer reads".into())),
        })
    }

    pub(super) async fn listen_to_host(self: Rc<Self>, input: impl AsyncRead + Unpin) {
        let mut input = BufReader::with_capacity(READ_BYTES, input);
        while let Some(line) = read_line(&mut input).await {
            match line {
                Line::Whole(line) => self.take_host_line(&line).await,
                Line::TooLong(outline) => self.refuse_host_line(outline),
            }
            self.lines_from_host.update(|lines| lines + 1);
            self.to_server.room().await;
        }
    }

    pub(super) async fn listen_to_server(self: Rc<Self>, input: impl AsyncRead + Unpin) {
        let mut input = BufReader::with_capacity(READ_BYTES, input);
        while let Some(line) = read_line(&mut input).await {
            self.has_heard_the_server.set(true);
            match line {
                Line::Whole(line) => self.take_server_line(&line),
                Line::TooLong(outline) => self.refuse_server_line(outline),
            }
            self.to_host.room().await;
        }
    }

    pub(super) fn lines_from_host(&self) -> u64 {
        self.lines_from_host.get()
    }

    pub(super) fn has_heard_the_server(&self) -> bool {
        self.has_heard_the_server.get()
    }

    pub(super) fn has_open_requests(&self) -> bool {
        self.requests.borrow().has_open()
    }

    pub(super) fn has_calls(&self) -> bool {
        !self.calls.borrow().is_empty()
    }

    pub(super) fn has_unsent_calls(&self) -> bool {
        self.find_call(|call| call.is_at(&Stage::Unsent)).is_some()
    }

    /// The server has gone.
    pub(super) fn end_calls(&self, why: String) {
        for call in self.calls.borrow().iter() {
            let stage = call.stage.borrow().clone();
            match stage {
                Stage::AwaitsInput(_) => call.end(Err(NoResult::input_required()), None),
                Stage::Completed(_) => call.end(Err(NoResult::completed()), None),
                Stage::AtServer | Stage::Task(_) => call.end(Err(NoResult::no_answer(&why)), None),
                Stage::Unsent | Stage::Ended => {}
            }
        }
        self.why_ended.replace(why);
    }

    fn find_call(&self, is_it: impl Fn(&Call) -> bool) -> Option<Rc<Call>> {
        self.calls.borrow().iter().find(|call| is_it(call)).cloned()
    }
}

fn too_long(side: &str) -> String {
    format!("a message from the {side} was not passed on, since it has over {MOST_MIB} MiB")
}
