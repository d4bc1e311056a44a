//! The `tool-audit` command.

fn main() -> std::process::ExitCode {
    tracing_tool_audit::command::main()
}
