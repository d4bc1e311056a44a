//! Standard output as services really have it, and workers that are forked.

use std::collections::HashSet;
use std::io::Read;
use std::os::fd::AsRawFd;
use std::time::Duration;

use tracing_subscriber::prelude::*;
use tracing_tool_audit::{Record, layer, tool_call};

use crate::support::*;

fn records_in(output: &str) -> Vec<Record> {
    let ours = output.lines().filter(|line| line.contains(['{', '}']));
    ours.map(|line| line.parse().expect(line)).collect()
}

#[test]
fn a_full_pipe_that_does_not_block_is_waited_for() {
    if let Some(role) = role() {
        let layer = match role.as_str() {
            "default" => layer(),
            _ => layer().with_writer(std::io::stdout),
        };
        tracing_subscriber::registry().with(layer).init();
        // Lines over 4 KiB go into a pipe in parts, between which no other thread may write.
        let calls = |n: usize| drop(tool_call!(arguments = "a".repeat(n % 3 * 5000)));
        std::thread::scope(|threads| {
            (0..3).for_each(|_| drop(threads.spawn(|| (0..300).for_each(calls))));
        });
        std::process::exit(0);
    }
    for role in ["default", "chosen"] {
        let (mut reader, writer) = std::io::pipe().unwrap();
        // SAFETY: the descriptor is open, and the call only sets a flag on it.
        assert_eq!(unsafe { libc::fcntl(writer.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) }, 0);
        let _service = Running(child(role).stdout(writer).spawn().unwrap());
        std::thread::sleep(Duration::from_millis(300));
        let mut output = String::new();
        reader.read_to_string(&mut output).unwrap();
        assert_eq!(records_in(&output).len(), 900, "{role}");
    }
}

#[test]
fn forked_workers_give_their_records_different_ids() {
    fn in_a_fork(work: impl FnOnce()) {
        // SAFETY: the only other thread waits for this one and holds no lock.
        unsafe {
            match libc::fork() {
                0 => {
                    work();
                    libc::_exit(0)
                }
                worker => assert_eq!(libc::waitpid(worker, &mut 0, 0), worker),
            }
        }
    }
    if role().is_some() {
        tracing_subscriber::registry().with(layer()).init();
        let calls = || (0..2).for_each(|_| drop(tool_call!()));
        calls();
        in_a_fork(calls);
        in_a_fork(|| {
            in_a_fork(calls);
            calls();
        });
        return calls();
    }
    let records = records_in(&succeed(&mut child("service")).0);
    let ids: HashSet<_> = records.iter().map(|record| record.record_id().unwrap()).collect();
    let writers: HashSet<_> = ids.iter().map(|id| id.split_once('-').unwrap().0).collect();
    assert_eq!((records.len(), ids.len(), writers.len()), (10, 10, 4), "{ids:?}");
}
