//! Random hosts, which reuse a few ids, overlap their calls and give up, before a server that answers
//! in any order. It numbers what it makes, and says for which call.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::proxy::*;

const STEPS: usize = 60;

#[derive(Default)]
struct World {
    /// By the host's id: the tool and text of what it waits for.
    waiting: BTreeMap<u64, Value>,
    /// The requests that the server has, and has not answered.
    at_server: Vec<Value>,
    /// What the server has made for each call, and whether the host has been told of the last.
    effects: BTreeMap<String, Vec<String>>,
    unseen: BTreeSet<String>,
    calls: usize,
}

impl World {
    /// Takes in all that is on its way.
    fn listen(&mut self, proxy: &mut Proxy) {
        proxy.host_says("\"quiet\"");
        loop {
            let (side, line) = proxy.line_at(&[Side::Host, Side::Server]);
            match (side, serde_json::from_slice::<Value>(&line).unwrap()) {
                (Side::Server, Value::String(_)) => proxy.server_says("\"quiet\""),
                (Side::Host, Value::String(_)) => return,
                (Side::Server, request) => self.arrive(request),
                (Side::Host, answer) => self.read(&answer),
            }
        }
    }

    fn arrive(&mut self, request: Value) {
        assert_eq!(request["method"], "tools/call", "only a timeout is ever the reason");
        assert!(self.at_server.iter().all(|other| other["id"] != request["id"]));
        let call = request["params"].to_string();
        assert!(self.unseen.insert(call), "made again before its result was seen: {request}");
        self.at_server.push(request);
    }

    fn read(&mut self, answer: &Value) {
        let call =
            self.waiting.remove(&answer["id"].as_u64().unwrap()).expect("nobody waits").to_string();
        // Its own, or that of an earlier one.
        let id = answer
            .pointer("/result/structuredContent/id")
            .unwrap_or(&note_in(answer)["data"]["ids"][0]);
        assert!(self.effects[&call].iter().any(|own| own == id), "{call}: {answer}");
        assert!(matches!(status(answer), "" | "done_before" | "repeat"), "{answer}");
        if self.effects[&call].last().is_some_and(|last| last == id) {
            self.unseen.remove(&call);
        }
    }

    fn serve(&mut self, proxy: &mut Proxy, at: usize) {
        let request = self.at_server.swap_remove(at);
        let id = format!("id-{}", self.effects.values().map(Vec::len).sum::<usize>());
        proxy.server_says(response(&request["id"], made(&id)));
        self.effects.entry(request["params"].to_string()).or_default().push(id);
    }
}

fn play(seed: u64) {
    let (mut random, mut world, mut proxy) =
        (fastrand::Rng::with_seed(seed), World::default(), Proxy::new());
    for _ in 0..STEPS {
        let id = random.u64(..4);
        match random.u8(..3) {
            0 if !world.at_server.is_empty() => {
                world.serve(&mut proxy, random.usize(..world.at_server.len()))
            }
            1 if world.waiting.contains_key(&id) && !world.at_server.is_empty() => {
                let call = &world.waiting[&id];
                // Otherwise an answer could cross it, and the host could not tell whose that is.
                if world.at_server.iter().any(|request| request["params"] == *call) {
                    world.waiting.remove(&id);
                    proxy.cancel(&id.into(), TIMED_OUT);
                }
            }
            _ if !world.waiting.contains_key(&id) => {
                let call = tool("send", json!({"text": random.u8(..4)}));
                proxy.host_says(request(id, "tools/call", call.clone()));
                world.waiting.insert(id, call);
                world.calls += 1;
            }
            _ => {}
        }
        world.listen(&mut proxy);
    }
    crate::support::eventually("an answer and a record for each call", || {
        world.listen(&mut proxy);
        if !world.at_server.is_empty() {
            world.serve(&mut proxy, 0);
        }
        world.waiting.is_empty() && proxy.folder.records().len() == world.calls
    });

    let report = proxy.folder.json("report audit");
    let actions = report["actions"].as_array().unwrap();
    let count =
        |bound: &str| actions.iter().map(|it| it[bound].as_u64().unwrap() as usize).sum::<usize>();
    let effects = world.effects.values().map(Vec::len).sum::<usize>();
    assert_eq!([count("at_least"), count("at_most")], [effects; 2]);
    assert_eq!(proxy.folder.json("blocked audit")["blocked"], json!([]));
}

#[test]
fn each_request_gets_its_own_answer_and_each_call_its_record_and_none_is_made_again_unseen() {
    let seeds = std::env::var("SEEDS").map_or(4, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        play(seed);
    }
}
