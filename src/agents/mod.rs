//! Stops an agent's blind retry, lets its deliberate call through, and tells the model why.
//!
//! A model has no idempotency key, and calls a tool again when it reads "error". A [`Guard`] makes
//! a key from the call itself, runs the call through [`Once`](crate::Once), and words whatever is
//! not a plain result as an [`Answer`]. The features `rig-0-44` and `rmcp-3` add adapters.

mod answer;
mod guard;
mod key;
#[cfg(any(feature = "cli", feature = "rmcp-3"))]
pub(crate) mod mcp;
mod memory;
mod reply;
#[cfg(feature = "rig-0-44")]
pub mod rig_0_44;
#[cfg(feature = "rmcp-3")]
pub mod rmcp_3;
mod rules;
mod scope;
mod secret;
mod steps;
mod turn;

pub use answer::{Answer, Status};
pub use guard::Guard;
pub use rules::ToolRules;
#[cfg(feature = "cli")]
pub(crate) use {
    steps::{Request, declined, record_unmade},
    turn::{Caller, NO_ANSWER},
};
