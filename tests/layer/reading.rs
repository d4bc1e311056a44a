//! Lines back into records.

use std::time::{Duration, UNIX_EPOCH};

use tracing_tool_audit::{Effect, ParseError, Record, Vocabulary};

fn parse(line: &str) -> Result<Record, ParseError> {
    line.parse()
}

#[test]
fn an_unmarked_object_from_any_language_is_a_record() {
    let line = r#"{"level":"info","tool":"t","attempt":"2","outcome":"Sent","external_id":42,
        "duration_ms":12.6,"started_at":"1970-01-01T01:00:01+01:00","arguments":{
            "a": 1.0 }}"#;
    let record = parse(line).unwrap();
    assert_eq!(
        (record.attempt(), record.external_id(), record.effect()),
        (Some(2), Some("42"), Effect::Acted)
    );
    assert_eq!(record.duration(), Some(Duration::from_millis(13)));
    assert_eq!(record.started_at(), Some(UNIX_EPOCH + Duration::from_secs(1)));
    assert_eq!(record.to_string().lines().count(), 1);
}

#[test]
fn other_lines_are_told_from_damaged_ones_and_from_later_versions() {
    for other in
        ["", "hello", "[1]", r#"{"tool":"t","attempt":1,"outcome":"ok"}"#, r#"{"level":"inf"#]
    {
        assert_eq!(parse(other), Err(ParseError::NotARecord), "{other}");
    }
    let whole = Record::builder().tool("t").build().to_string();
    for length in r#"{"run_id":"#.len()..whole.len() {
        assert_eq!(parse(&whole[..length]), Err(ParseError::Damaged), "{}", &whole[..length]);
    }
    assert_eq!(parse(&format!("{whole}{whole}")), Err(ParseError::Damaged));
    assert_eq!(parse(r#"{"tool_audit":2,"tool":[]}"#), Err(ParseError::NewerVersion(2)));
    assert_eq!(parse(r#"{"tool_audit":1,"new_key":{"tool":"x"}}"#).unwrap().tool(), None);
}

#[test]
fn a_reader_takes_its_own_words_then_the_stored_effect_then_the_defaults() {
    let own = Vocabulary::new().with_outcome("parked", Effect::None);
    let effect =
        |rest: &str| own.effect_of(&parse(&format!(r#"{{"tool_audit":1,{rest}}}"#)).unwrap());
    assert_eq!(effect(r#""outcome":"parked","effect":"acted""#), Effect::None);
    assert_eq!(effect(r#""outcome":"ok","effect":"replayed""#), Effect::Replayed);
    assert_eq!(effect(r#""outcome":"ok""#), Effect::Acted);
    assert_eq!(effect(r#""outcome":"ok","effect":"from a later release""#), Effect::Unknown);
}

#[test]
fn times_read_back_equal_on_both_sides_of_the_epoch() {
    for time in [
        UNIX_EPOCH - Duration::from_micros(1),
        UNIX_EPOCH,
        UNIX_EPOCH + Duration::from_micros(1 << 52),
    ] {
        let line = Record::builder().started_at(time).build().to_string();
        assert_eq!(parse(&line).unwrap().started_at(), Some(time), "{line}");
    }
}

#[test]
fn a_record_goes_through_serde_with_its_keys_in_order() {
    let arguments = r#"{"z":[1,-2,2.5,true,null,"a\"b"],"a":{},"id":18446744073709551615}"#;
    let line = format!(r#"{{"tool_audit":1,"tool":"t","attempt":2,"arguments":{arguments}}}"#);
    let record = parse(&line).unwrap().into_builder().outcome("sent").error("e").build();
    assert_eq!(serde_json::to_string(&record).unwrap(), record.to_string());
    let list = serde_json::to_string_pretty(&[&record]).unwrap();
    assert_eq!(serde_json::from_str::<Vec<Record>>(&list).unwrap(), [record]);

    let refusal = |json| serde_json::from_str::<Record>(json).unwrap_err().to_string();
    assert!(refusal(r#"{"level":"info"}"#).contains("not a tool call record"));
    assert!(refusal(r#"{"tool_audit":2}"#).contains("format version 2"));
}

#[test]
fn a_record_becomes_a_builder_whose_effect_follows_a_new_outcome() {
    let record = Record::builder().effect(Effect::Acted).outcome("captured").tool("t").build();
    assert_eq!(record.effect(), Effect::Acted);
    assert_eq!(record.clone().into_builder().build(), record);
    assert_eq!(record.clone().into_builder().run_id("r").build().effect(), Effect::Acted);
    assert_eq!(record.into_builder().outcome("timeout").build().effect(), Effect::Unknown);
}
