//! With no repeat, each side gets the other's own bytes, in their order.

use serde_json::{Value, json};

use crate::proxy::Side::{Host, Server};
use crate::proxy::*;

#[track_caller]
fn passes(proxy: &mut Proxy, from: Side, line: impl AsRef<[u8]>) {
    proxy.write(from, &line);
    let arrived = proxy.line_at(&[if from == Host { Server } else { Host }]).1;
    assert!(arrived == line.as_ref(), "{:.300}", String::from_utf8_lossy(&arrived));
}

#[test]
fn any_line_passes_as_it_is() {
    let deep =
        format!("{{\"method\":\"x\",\"params\":{}{}}}\n", "[".repeat(9000), "]".repeat(9000));
    let lines: [&[u8]; 12] = [
        b"Listening on stdio\n",
        b"\n",
        b"\xff\xfe not text\r\n",
        b"[]\n",
        b"[ 1 , null ]\n",
        b"7\n",
        b"{\"id\":1,\"result\":NaN}\n",
        b"{ \"method\" : \"x/unknown\", \"params\": {\"n\": 1.50, \"s\": \"\\u00e9\\ud83d\"} }\r\n",
        b"{\"id\":null,\"error\":{\"code\":-32700}}\n",
        b"{\"id\":\"nobody's\",\"result\":{}}\n",
        b"{\"method\":\"notifications/cancelled\",\"params\":{\"requestId\":99,\"reason\":\"timeout\"}}\n",
        deep.as_bytes(),
    ];
    let mut proxy = Proxy::new();
    for line in lines {
        passes(&mut proxy, Host, line);
        passes(&mut proxy, Server, line);
    }
    assert_eq!(proxy.folder.records(), [] as [Value; 0]);
}

#[test]
fn a_call_and_its_result_keep_their_bytes_and_still_get_a_record() {
    let mut proxy = Proxy::new();
    let call = b"{ \"params\": {\"_meta\": {\"x\": 1e2}, \"arguments\": {\"t\": \"\xff\"}, \"name\": \"send\"}, \"m\\u0065thod\": \"tools\\/call\", \"id\": 5 }\r\n";
    passes(&mut proxy, Host, call);
    passes(&mut proxy, Server, b"{\"result\": {\"isError\": true, \"content\": [{\"text\": \"cut \\ud83d\"}]}, \"id\": 5.0}\r\n");
    assert_eq!(proxy.folder.records()[0]["error"], r"cut \ud83d");
}

#[test]
fn a_call_that_is_no_json_passes_and_standard_error_says_so() {
    let mut proxy = Proxy::new();
    passes(
        &mut proxy,
        Host,
        "{\"id\":5,\"method\":\"tools/call\",\"params\":{\"name\":\"send\",\"arguments\":{\"n\":NaN}}}\n",
    );
    proxy.close();
    assert!(proxy.folder.stderr().contains("passed on with no record"));
}

#[test]
fn later_messages_do_not_overtake_a_call_or_its_result() {
    let mut proxy = Proxy::new();
    let call = |id: u32, name: &str| request(id, "tools/call", tool(name, json!({"number": id})));
    let asked = [call(11, "send"), call(12, "get_issue"), request(13, "ping", json!({}))];
    proxy.host_says(asked.each_ref().map(Value::to_string).join("\n"));
    assert_eq!([(); 3].map(|()| proxy.server_gets()), asked);
    let told = [
        response(11, made("a")),
        notification("notifications/message", json!({})),
        response(12, made("b")),
    ];
    proxy.server_says(told.each_ref().map(Value::to_string).join("\n"));
    assert_eq!([(); 3].map(|()| proxy.host_gets()), told);
}

#[test]
fn a_character_may_be_split_between_reads() {
    let mut proxy = Proxy::new();
    let line = format!("{}\n", request(5, "tools/call", tool("send", json!({"text": "🧾é"}))));
    for byte in line.bytes() {
        proxy.write(Host, [byte]);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    assert_eq!(proxy.line_at(&[Server]).1, line.as_bytes());
    assert_eq!(proxy.kill().records()[0]["arguments"]["text"], "🧾é");
}

#[test]
fn a_message_of_50_mb_passes() {
    let (mut proxy, long) = (Proxy::new(), "0".repeat(50_000_000));
    let call = format!(
        r#"{{"id":5,"method":"tools/call","params":{{"name":"send","arguments":{{"text":"{long}"}}}}}}"#
    );
    passes(&mut proxy, Host, call + "\n");
    passes(
        &mut proxy,
        Server,
        format!(r#"{{"id":5,"result":{{"content":[{{"text":"{long}"}}]}}}}"#) + "\n",
    );
    assert_eq!(proxy.folder.records()[0]["arguments"]["text"]["$cut"]["bytes"], 50_000_000);
}

#[test]
fn a_message_past_the_limit_gets_an_error_wherever_its_id_is() {
    let (mut proxy, long) = (Proxy::new(), "x".repeat(128 << 20));
    let params = format!(r#""params":{{"name":"send","arguments":{{"text":"{long}","id":1}}}}"#);
    proxy.host_says(format!(r#"{{"method":"tools/call",{params},"jsonrpc":"2.0","id":"last"}}"#));
    let refusal = proxy.host_gets();
    assert_eq!(refusal["id"], "last");
    assert!(refusal["error"]["message"].as_str().unwrap().contains("over 128 MiB"));

    let id = proxy.begin(hi());
    proxy.server_says(format!(r#"{{"id":{id},"result":{{"text":"{long}","id":1}}}}"#));
    let refusal = proxy.host_gets();
    assert!(refusal["id"] == id && refusal["error"].is_object(), "{refusal}");
    proxy.assert_quiet();
    let records = proxy.folder.records();
    let said = Vec::from_iter(records.iter().map(|it| json!([it["tool"], it["effect"]])));
    assert_eq!(said, [json!(["send", "none"]), json!(["send", "unknown"])]);
}

#[test]
fn a_batch_passes_whole_and_each_of_its_calls_gets_a_record() {
    let mut proxy = Proxy::new();
    let [send, read] =
        [request(5, "tools/call", hi()), request(6, "tools/call", tool("get_issue", json!({})))];
    passes(&mut proxy, Host, format!("[ {send}, {}, {read} ]\n", request(7, "ping", json!({}))));
    passes(
        &mut proxy,
        Server,
        format!(
            "[{}, {}, {}]\n",
            response(7, json!({})),
            response(6, made("b")),
            response(5, made("a"))
        ),
    );
    assert_eq!(proxy.folder.outcomes(), ["done", "done"]);
}

#[test]
fn a_repeat_in_a_batch_is_left_out_and_answered_among_the_rest() {
    let mut proxy = Proxy::new();
    let [first, twin] = [5, 6].map(|id| request(id, "tools/call", hi()));
    proxy.host_says(json!([first, twin, request(7, "ping", json!({}))]));
    assert_eq!(proxy.server_gets(), json!([first, request(7, "ping", json!({}))]));
    proxy.server_says(json!([response(5, made("a")), response(7, json!({}))]));
    let answers = proxy.host_gets();
    assert_eq!([&answers[0], &answers[2]], [&response(5, made("a")), &response(7, json!({}))]);
    assert_eq!((&answers[1]["id"], status(&answers[1])), (&json!(6), "done_before"));

    proxy.host_says(json!([first]));
    assert_eq!(status(&proxy.host_gets()[0]), "repeat");
    proxy.assert_quiet();
    assert_eq!(proxy.folder.records().len(), 3);
}

fn send_reads(proxy: &mut Proxy, ids: std::ops::Range<u32>) {
    let calls = ids.map(|id| request(id, "tools/call", tool("get_issue", json!({}))).to_string());
    proxy.host_says(Vec::from_iter(calls).join("\n"));
}

#[test]
fn more_calls_than_may_be_open_wait_their_turn() {
    let mut proxy = Proxy::new();
    send_reads(&mut proxy, 10..610);
    for id in 10..610 {
        assert_eq!(proxy.server_gets()["id"], id);
        proxy.server_says(response(id, text("")));
        assert_eq!(proxy.host_gets(), response(id, text("")));
    }
}

#[test]
fn calls_that_find_no_room_are_refused_and_recorded() {
    let mut proxy = Proxy::new();
    send_reads(&mut proxy, 10..540);
    let began = std::time::Instant::now();
    for id in 522..540 {
        let refusal = proxy.host_gets();
        assert_eq!((&refusal["id"], status(&refusal)), (&json!(id), "unchecked"));
        assert!(began.elapsed().as_secs() < 120, "each one waits by itself");
    }
    assert_eq!(proxy.folder.outcomes(), ["not sent"; 18]);
}
