//! The flags of `seal` and `verify`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::values;

#[derive(Args)]
#[command(after_help = "\
The printed seal is the anchor. Keep it off this host, and the key away from the service.

Examples:
  tool-audit seal --new-key seal.key > seal.pub
  tool-audit seal /var/lib/billing/audit --key seal.key --every 1m")]
pub(crate) struct SealArgs {
    /// The journal's directory
    #[arg(required_unless_present = "new_key", requires = "key")]
    pub(crate) dir: Option<PathBuf>,

    /// The file of the private key
    #[arg(long, value_name = "FILE")]
    pub(crate) key: Option<PathBuf>,

    /// Go on sealing, this often
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    pub(crate) every: Option<Duration>,

    /// Write a private key to this new file, and print the public one
    #[arg(long, value_name = "FILE", conflicts_with_all = ["dir", "key", "every"])]
    pub(crate) new_key: Option<PathBuf>,
}

#[derive(Args)]
#[command(after_help = "\
Exit status: 0 if all is intact, 1 if not, 2 if that cannot be told.

Example:
  tool-audit verify audit/ --public-key seal.pub --anchor anchors.txt --retention 90d")]
pub(crate) struct VerifyArgs {
    /// The journal's directory
    pub(crate) dir: PathBuf,

    /// The public key, or a file of them; give each key that has sealed this journal
    #[arg(long, value_name = "KEY", required = true)]
    pub(crate) public_key: Vec<String>,

    /// A file with one or many of the seals that `seal` printed
    #[arg(long, value_name = "FILE")]
    pub(crate) anchor: Vec<PathBuf>,

    /// A segment may be gone if it was older than this [default: none may]
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    pub(crate) retention: Option<Duration>,
}
