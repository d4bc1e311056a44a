//! The lines on their way to one side.
//!
//! A tool call and its result each wait for the disk. They keep their [`Place`] meanwhile, so that
//! later messages do not overtake them.

use std::rc::Rc;
use std::time::Duration;

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, timeout_at};

use super::Batch;

/// So that reads go on if the disk hangs.
pub(super) const PLACE_KEPT_FOR: Duration = Duration::from_secs(3);
const ROOM_BYTES: usize = 1 << 20;
/// About what a line takes in the queue, besides itself.
const OVERHEAD_BYTES: usize = 128;

enum Queued {
    Line(oneshot::Receiver<Vec<u8>>, Instant),
    Close,
}

#[derive(Clone)]
pub(crate) struct Outbox {
    queue: mpsc::UnboundedSender<Queued>,
    waiting_bytes: watch::Sender<usize>,
}

pub(crate) struct Writer {
    queue: mpsc::UnboundedReceiver<Queued>,
    waiting_bytes: watch::Sender<usize>,
}

/// Where one message will go. Dropping it leaves no trace.
pub(crate) enum Place {
    Line(Outbox, oneshot::Sender<Vec<u8>>),
    InBatch(Rc<Batch>, usize),
    /// After whatever is there by then.
    Last(Outbox),
}

impl Outbox {
    pub(crate) fn new() -> (Self, Writer) {
        let ((queue, receiver), waiting_bytes) = (mpsc::unbounded_channel(), watch::Sender::new(0));
        let writer = Writer { queue: receiver, waiting_bytes: waiting_bytes.clone() };
        (Self { queue, waiting_bytes }, writer)
    }

    pub(crate) fn reserve(&self) -> Place {
        let (sender, line) = oneshot::channel();
        _ = self.queue.send(Queued::Line(line, Instant::now() + PLACE_KEPT_FOR));
        Place::Line(self.clone(), sender)
    }

    pub(crate) fn send(&self, message: Vec<u8>) {
        self.reserve().fill(message);
    }

    /// Whoever reads lines for this side waits for this first, which bounds the memory.
    pub(crate) async fn room(&self) {
        let mut waiting = self.waiting_bytes.subscribe();
        tokio::select! {
            biased;
            _ = waiting.wait_for(|&bytes| bytes < ROOM_BYTES) => {}
            () = self.closed() => {}
        }
    }

    /// After the lines so far.
    pub(crate) fn close(&self) {
        _ = self.queue.send(Queued::Close);
    }

    /// By us, or by that side.
    pub(crate) async fn closed(&self) {
        self.queue.closed().await;
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.queue.is_closed()
    }
}

impl Place {
    pub(crate) fn fill(self, mut message: Vec<u8>) {
        let (outbox, sender) = match self {
            Self::Line(outbox, sender) => (outbox, sender),
            Self::InBatch(batch, at) => return batch.add(at, message),
            Self::Last(outbox) => return outbox.send(message),
        };
        if !message.ends_with(b"\n") {
            message.push(b'\n');
        }
        let bytes = message.len() + OVERHEAD_BYTES;
        match sender.send(message) {
            Ok(()) => outbox.waiting_bytes.send_modify(|waiting| *waiting += bytes),
            Err(message) if !outbox.is_closed() => outbox.send(message),
            Err(_) => {}
        }
    }
}

impl Writer {
    /// `output` has to pass on each whole line by itself, as a pipe and standard output do.
    pub(crate) async fn write_to(mut self, mut output: impl AsyncWrite + Unpin) {
        while let Some(Queued::Line(line, kept_until)) = self.queue.recv().await {
            let Ok(Ok(line)) = timeout_at(kept_until, line).await else { continue };
            if output.write_all(&line).await.is_err() {
                return;
            }
            self.waiting_bytes.send_modify(|waiting| *waiting -= line.len() + OVERHEAD_BYTES);
        }
        _ = output.flush().await;
    }
}
