//! No answer goes to the wrong request.

use serde_json::json;

use crate::proxy::*;

fn call(id: &str, text: &str) -> String {
    format!(
        r#"{{"id":{id},"method":"tools/call","params":{}}}"#,
        tool("send", json!({"text": text}))
    )
}

/// As it was written.
fn id_of(line: &str) -> &str {
    line.strip_prefix(r#"{"id":"#).unwrap().split_once(',').unwrap().0
}

fn answer(id: &str, made_id: &str) -> String {
    format!(r#"{{"id":{id},"result":{}}}"#, made(made_id))
}

#[track_caller]
fn assert_each_record_has_its_own_id(proxy: &Proxy, count: usize) {
    let records = proxy.folder.records();
    assert_eq!(records.len(), count);
    records
        .iter()
        .for_each(|record| assert_eq!(record["external_id"], record["arguments"]["text"]));
}

#[test]
fn ids_of_any_kind_are_told_apart_even_by_a_server_that_rounds() {
    let ids = [
        "1",
        r#""1""#,
        r#""""#,
        "-1",
        "0.5",
        "9007199254740992",
        "9007199254740993",
        "123456789012345678901234567890",
    ];
    let mut proxy = Proxy::new();
    let mut at_server = Vec::new();
    for (number, id) in ids.iter().enumerate() {
        proxy.host_says(call(id, &number.to_string()));
        let id = id_of(&proxy.text_at(Side::Server)).to_owned();
        at_server.push(id.parse::<f64>().map_or(id, |rounded| rounded.to_string()));
    }
    for (number, id) in at_server.iter().enumerate().rev() {
        proxy.server_says(answer(id, &number.to_string()));
        let got = proxy.text_at(Side::Host);
        assert!(got == answer(ids[number], &number.to_string()) || number == 7, "{got}");
    }
    assert_each_record_has_its_own_id(&proxy, ids.len());
}

#[test]
fn an_id_that_is_free_again_passes_as_it_is() {
    let mut proxy = Proxy::new();
    for text in ["a", "b"] {
        proxy.host_says(call("7", text));
        assert_eq!(proxy.text_at(Side::Server), call("7", text));
        proxy.server_says(answer("7", text));
        assert_eq!(proxy.text_at(Side::Host), answer("7", text));
    }
    assert_each_record_has_its_own_id(&proxy, 2);
}

#[test]
fn a_late_answer_is_not_given_to_the_next_request_with_its_id() {
    for reason in [TIMED_OUT, "user cancelled"] {
        let mut proxy = Proxy::new();
        proxy.host_says(call("7", "old"));
        proxy.server_gets();
        proxy.cancel(&7.into(), reason);
        if reason != TIMED_OUT {
            proxy.server_gets();
        }
        proxy.host_says(call("7", "new"));
        let stand_in = id_of(&proxy.text_at(Side::Server)).to_owned();
        proxy.server_says(answer("7", "old"));
        proxy.server_says(answer(&stand_in, "new"));
        assert_eq!(proxy.text_at(Side::Host), answer("7", "new"));
        proxy.assert_quiet();
        assert_eq!(proxy.folder.records()[1]["external_id"], "new");
    }
}

#[test]
fn a_cancellation_names_the_id_that_the_server_knows() {
    let mut proxy = Proxy::new();
    let mut ids = Vec::new();
    for _ in 0..2 {
        proxy.host_says(request(7, "resources/read", json!({})));
        let id = proxy.server_gets()["id"].clone();
        proxy.cancel(&7.into(), TIMED_OUT);
        assert_eq!(proxy.server_gets(), cancellation(&id, TIMED_OUT));
        ids.push(id);
    }
    assert_ne!(ids[0], ids[1]);
    // The host waits for nothing under that id, and sees what it would without us.
    proxy.server_says(response(7, json!({})));
    assert_eq!(proxy.host_gets(), response(7, json!({})));
}

#[test]
fn the_server_s_requests_have_ids_of_their_own() {
    let mut proxy = Proxy::new();
    let id = proxy.begin(hi());
    let question = request(&id, "sampling/createMessage", json!({}));
    for message in [&question, &cancellation(&id, TIMED_OUT), &question] {
        proxy.server_says(message);
        assert_eq!(proxy.host_gets(), *message);
    }
    proxy.host_says(response(&id, made("the host's")));
    assert_eq!(proxy.server_gets(), response(&id, made("the host's")));
    assert!(proxy.folder.records().is_empty());
    proxy.finish(&id);
    assert_eq!(proxy.host_gets(), response(&id, made("id-1")));
    assert_eq!(proxy.folder.records()[0]["external_id"], "id-1");
}
