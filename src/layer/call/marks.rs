//! What a call's record has to say even after the size limit has cut its `fields`.

use crate::layer::fields::Policy;
use crate::record::Slot;
use crate::record::field_marks::ARGUMENTS_DIGEST;
use crate::{Record, json, privacy};

/// Room for the mark of an unfinished call.
const UNFINISHED_BYTES: usize = r#","unfinished":"interrupted""#.len();

#[derive(Clone, Default)]
pub(crate) struct Marks {
    named: Vec<(&'static str, String)>,
    /// The arguments that make a call the same. With none, all do.
    pub(crate) identifying: Vec<String>,
}

impl Marks {
    /// An empty text takes the mark away.
    pub(crate) fn set(&mut self, name: &'static str, text: &str) {
        self.named.retain(|(other, _)| *other != name);
        self.named.extend((!text.is_empty()).then(|| (name, text.to_owned())));
    }

    pub(crate) fn get(&self, name: &str) -> &str {
        self.named.iter().find(|(other, _)| *other == name).map_or("", |(_, text)| text)
    }

    pub(crate) fn digest_of_arguments(&self, record: &Record, policy: &Policy) -> Option<String> {
        let (arguments, pseudonyms) = (record.arguments()?, policy.pseudonyms.as_ref());
        if self.identifying.is_empty() {
            return privacy::digest_of(arguments, pseudonyms);
        }
        let values = self.identifying.iter().map(|name| json::member(arguments, name));
        let values: Vec<_> = values.map(|value| value.unwrap_or("null")).collect();
        let digest = privacy::digest_of(&format!("[{}]", values.join(",")), pseudonyms)?;
        Some(format!("{}:{digest}", self.identifying.join("+")))
    }

    /// Cuts the record so that it stays under the policy's limit with its marks, and encodes it.
    #[cold]
    pub(super) fn fit(
        &self,
        record: &mut Record,
        line: &mut String,
        late: Late<'_>,
        policy: &Policy,
    ) {
        let room = self.named.iter().map(|(name, text)| Record::room_for_mark(name, text));
        let room = room.sum::<usize>() + late.unfinished.map_or(0, |_| UNFINISHED_BYTES);
        let (limit, whole) = (policy.max_line_bytes.saturating_sub(room), record.clone());
        privacy::encode_within(record, line, limit);
        let is_cut = record.arguments() != whole.arguments();
        let needs_digest = late.is_rewritten
            || !self.identifying.is_empty()
            || (is_cut && record.idempotency_key().is_some());
        if needs_digest
            && let Some(digest) = late.digest.or_else(|| self.digest_of_arguments(&whole, policy))
        {
            *record = whole;
            let room = Record::room_for_mark(ARGUMENTS_DIGEST, &digest);
            privacy::encode_within(record, line, limit.saturating_sub(room));
            record.set_mark(ARGUMENTS_DIGEST, &digest);
        }
        self.named.iter().for_each(|(name, text)| record.set_mark(name, text));
        if let Some(how) = late.unfinished {
            record.mark_unfinished(how);
        }
        record.encode(line);
    }
}

/// Records of these arguments, one for each form in which an earlier record may have the same: as a
/// digest and, unless only some are `identifying`, whole.
pub(crate) fn preview(arguments: &str, identifying: &[String], policy: &Policy) -> Vec<Record> {
    let mut whole = Record::empty();
    if policy.keep_arguments {
        let redact = |out: &mut String| policy.secrets.write_json_or_string(out, arguments);
        whole.slots.write_json(Slot::Arguments, redact);
    }
    let marks = Marks { identifying: identifying.to_vec(), ..Marks::default() };
    let Some(digest) = marks.digest_of_arguments(&whole, policy) else { return Vec::new() };
    policy.apply_pseudonyms(&mut whole);
    let mut with_digest = whole.clone();
    with_digest.set_mark(ARGUMENTS_DIGEST, &digest);
    if identifying.is_empty() { vec![with_digest, whole] } else { vec![with_digest] }
}

/// The marks that are known only as the record is completed.
pub(super) struct Late<'a> {
    pub(super) unfinished: Option<&'a str>,
    pub(super) digest: Option<String>,
    /// A pseudonym has changed the arguments, for a value that only the rest of the record names.
    pub(super) is_rewritten: bool,
}
