//! Sees that a guard's secret is its history's. Under another, that would look empty.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::key::Keys;
use crate::faults::unwind::lock;
use crate::{Error, ErrorKind, Once};

/// Another process may change the secret, and the history has to be reminded of it.
const CHECKED_EVERY: Duration = Duration::from_mins(1);

#[derive(Clone)]
pub(super) struct Secrets {
    pub(super) own: Keys,
    pub(super) former: Vec<Keys>,
    /// The ids of those that it may take the place of.
    replaced: Vec<String>,
    checked_at: Arc<Mutex<Option<Instant>>>,
    /// It is kept with the history, and so cannot be another.
    pub(super) is_the_historys: bool,
}

impl Secrets {
    pub(super) fn new(own: Keys) -> Self {
        let (former, replaced, checked_at) = Default::default();
        Self { own, former, replaced, checked_at, is_the_historys: false }
    }

    pub(super) fn replace(&mut self, id: String, former: Option<Keys>) {
        self.replaced.push(id);
        self.former.extend(former);
    }

    pub(super) async fn check(&self, history: impl FnOnce() -> Once) -> Result<(), Error> {
        let is_checked = lock(&self.checked_at).is_some_and(|at| at.elapsed() < CHECKED_EVERY);
        if is_checked || self.is_the_historys {
            return Ok(());
        }
        if let Some(other) = history().other_secret(&self.own.id(), &self.replaced).await? {
            let why = format!(
                "the guard makes no call, since its history was written under another secret; use \
                 that one, or change it with `Guard::with_former_secret`, or if it is lost with \
                 `Guard::with_lost_secret({other:?})`"
            );
            return Err(Error::new(ErrorKind::Setup, why));
        }
        *lock(&self.checked_at) = Some(Instant::now());
        Ok(())
    }
}
