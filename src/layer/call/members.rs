use crate::json;

/// The members of a JSON object that is recorded field by field.
#[derive(Default)]
pub(super) struct Members {
    values: Vec<(&'static str, String)>,
    /// Changed since the object was last written.
    changed: bool,
}

impl Members {
    pub(super) fn set(&mut self, name: &'static str, json: String) {
        self.changed = true;
        match self.values.iter_mut().find(|(existing, _)| *existing == name) {
            Some((_, value)) => *value = json,
            None => self.values.push((name, json)),
        }
    }

    pub(super) fn remove(&mut self, name: &str) {
        let before = self.values.len();
        self.values.retain(|(existing, _)| *existing != name);
        self.changed |= self.values.len() != before;
    }

    pub(super) fn mark_changed(&mut self) {
        self.changed |= !self.values.is_empty();
    }

    pub(super) fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }

    /// Appends these members as an object, after those of `base` that they do not replace.
    /// With no member at all it appends nothing.
    pub(super) fn write(&self, out: &mut String, base: &[(json::Quoted<'_>, &str)]) {
        let mut separator = '{';
        let mut member = |name: &str, value: &str| {
            out.push(std::mem::replace(&mut separator, ','));
            json::quote(out, name);
            out.push(':');
            out.push_str(value);
        };
        for (key, value) in base {
            let name = key.text();
            if self.values.iter().all(|(own, _)| *own != name) {
                member(&name, value);
            }
        }
        self.values.iter().for_each(|(name, value)| member(name, value));
        if separator == ',' {
            out.push('}');
        }
    }
}
