#[path = "../../examples/batch/mails.rs"]
mod mails;

use anyhow::Result;
use frameworks::{Billing, Turn, client, start_mailer};
use mails::{Mail, send_all};
use serde_json::json;
use tracing_tool_audit::verdict::Verdict::{Never, Once};
use tracing_tool_audit::verdict::{Rules, judge};

use crate::support::{Audit, records_printed_by};

fn mails<const N: usize>(addresses: [&str; N]) -> [Mail; N] {
    addresses.map(|to| Mail { key: to.into(), to: to.into() })
}

#[tokio::test]
async fn each_mail_gets_its_own_receipt_and_one_with_none_is_in_doubt() -> Result<()> {
    let audit = Audit::start();
    send_all(&client()?, &start_mailer().await?, &mails(["a@x", "lost@x", "nobody"])).await?;

    assert_eq!(
        audit.columns("idempotency_key effect external_id error"),
        json!([
            ["a@x", "acted", "m-0", null],
            ["lost@x", "unknown", null, null],
            ["nobody", "none", null, "not an address"],
        ])
    );
    Ok(())
}

#[tokio::test]
async fn a_request_that_fails_ends_every_mail_alike() -> Result<()> {
    for (status, effect) in [(429, "none"), (500, "unknown")] {
        let (audit, service) = (Audit::start(), Billing::start([Turn::Status(status)]).await?);
        send_all(&client()?, service.url(), &mails(["a@x", "b@x"])).await.unwrap_err();

        assert_eq!(audit.columns("effect"), json!([[effect], [effect]]));
    }
    Ok(())
}

#[tokio::test]
async fn the_example_sends_47_mails_and_not_the_other_3() {
    let report = judge(records_printed_by("batch").await, Rules::new());
    let count = |verdict| report.actions().filter(|action| action.verdict() == verdict).count();
    assert_eq!((report.actions().len(), count(Once), count(Never)), (50, 47, 3));
}
