//! Fifty mails in one request, of which three are refused.

mod mails;

use frameworks::{client, print_records, start_mailer};
use mails::Mail;
use tracing_tool_audit::Capture;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let capture = Capture::start();
    let mail = |number| Mail {
        key: format!("reminder-{number}"),
        to: if number % 16 == 0 { "nobody".into() } else { format!("c{number}@example.com") },
    };
    let reminders: Vec<_> = (1..=50).map(mail).collect();
    mails::send_all(&client()?, &start_mailer().await?, &reminders).await?;

    print_records("One record for each mail:", &capture.records());
    Ok(())
}
