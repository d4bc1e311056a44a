//! What the examples and their tests need around a recipe: a service to call, a process to stop,
//! and ways to wait and to print. The recipes themselves are in `examples`.

mod billing;
mod print;
mod process;
mod span_printer;
mod waiting;

pub use billing::{Billing, Turn};
pub use print::{print_records, print_verdicts};
pub use process::ServiceProcess;
pub use span_printer::SpanPrinter;
pub use waiting::{eventually, open_calls, settled_records};
