//! A page that says that more follows is not a complete export.

use serde_json::{Value, json};

use crate::run::*;

/// The page has one row under `list`, beside `signs`.
fn reconcile(list: &str, mut signs: Value) -> Ran {
    signs[list] = json!([{"id": "inv-1", "key": "run-1:send"}]);
    let flags = "--id-column id --key-column key --complete --until 2026-12-26";
    Folder::with_log(NIGHT)
        .with("export", signs.to_string())
        .run(&format!("reconcile --json --against export {flags}"))
}

#[test]
fn each_usual_way_of_saying_so_is_refused() {
    for (list, signs) in [
        ("data", json!({"next_page_url": "/v2?page=2"})),
        ("data", json!({"links": {"next": {"href": "/?page=2"}}})),
        ("data", json!({"links": [{"rel": "next", "href": "/?page=2"}]})),
        ("data", json!({"paging": {"cursors": {"after": "QVFI"}}})),
        ("data", json!({"meta": {"current_page": 1, "last_page": 3}})),
        ("data", json!({"has_more": false, "total_count": 2})),
        ("data", json!({"pageInfo": {"hasNextPage": true}})),
        ("issues", json!({"startAt": 0, "maxResults": 1, "total": 63})),
        ("issues", json!({"isLast": false})),
        ("items", json!({"nextPageToken": "t"})),
        ("value", json!({"@odata.nextLink": "https://example.com/?skip=1"})),
        ("records", json!({"offset": "itr7/rec7"})),
        ("records", json!({"done": false})),
        ("results", json!({"count": 2, "next": null})),
        ("Items", json!({"LastEvaluatedKey": {"pk": "7"}})),
        ("payments", json!({"cursor": "c"})),
        ("Contents", json!({"IsTruncated": "true"})),
        ("data", json!({"next": "/p2", "truncated": false, "has_more": false})),
        ("data", json!({"nbPages": 5})),
        ("data", json!({"page": 3, "total_pages": 3})),
        ("data", json!({"num_results": 50})),
        ("data", json!({"total": "1,200"})),
        ("data", json!({"starting_after": "1700000"})),
        ("data", json!({"more": 1})),
        ("data", json!({"is_last_page": 0})),
        ("data", json!({"error": "unauthorized"})),
        ("messages", json!({"continuation_token": "t"})),
    ] {
        reconcile(list, signs).assert_refused("says that more follows");
    }
}

#[test]
fn a_last_page_settles_a_timeout() {
    for (list, signs) in [
        ("data", json!({"next_page_url": null, "prev_page_url": "/?page=1"})),
        ("data", json!({"has_more": false, "cursor": "c", "total_amount": 12000})),
        (
            "data",
            json!({"pageInfo": {"hasNextPage": false, "hasPreviousPage": true, "endCursor": "c"}}),
        ),
        ("data", json!({"response_metadata": {"next_cursor": ""}, "offset": 0, "limit": 100})),
        ("data", json!({"account": 12345, "discount": 10, "total_tax": 300, "nextSyncToken": "t"})),
        ("data", json!({"next": null, "cursor": "c"})),
        ("issues", json!({"isLast": true, "total": 1, "maxResults": 50})),
    ] {
        assert_eq!(
            reconcile(list, signs.clone()).json()["actions"][3]["verdict"],
            "never",
            "{signs}"
        );
    }
}
