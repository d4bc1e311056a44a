//! How a subcommand that did its work came out, which decides the exit status.

pub(crate) enum Status {
    Clear,
    NeedsAttention,
    /// The proxy ends as its server did.
    OfServer(u8),
}
