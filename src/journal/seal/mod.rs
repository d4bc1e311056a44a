//! Seals: signed statements of what a journal held, each bound to the one before.
//!
//! A seal covers only the lines that are new, and no seal is ever rewritten, so sealing again
//! cannot make a change look right. So the sealer need not check what was sealed before: `verify`
//! checks every seal and every line from the start.

mod chain;
mod fault;
mod keys;
mod note;
mod sealer;
mod state;
mod statement;
mod stretch;
mod verify;

pub use fault::{Doubt, Fault, Harm};
pub(crate) use keys::random;
pub use keys::{PrivateKey, PublicKey};
pub use sealer::{Sealed, Sealer};
pub use statement::{Seal, Seals};
pub use verify::{Verification, verify};
