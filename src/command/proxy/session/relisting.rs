//! Asks the server for its tools. Many hosts do not when it says that they have changed, and each of
//! their reads would be guarded from then on.

use std::rc::Rc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::Session;
use super::asker::Asker;
use super::requests::Topic;
use crate::command::proxy::wire::Object;

/// The host's messages wait meanwhile.
const PATIENCE: Duration = Duration::from_secs(3);
const ID: &str = "\"tool-audit-tools\"";

impl Session {
    /// `meta` is that of a call, and names the revision and the client in MCP 2026-07-28.
    pub(super) async fn list_tools(&self, meta: &Object<'_>) {
        let mut meta = meta.0.clone();
        meta.retain(|name, _| name.starts_with("io.modelcontextprotocol/"));
        let meta = serde_json::to_string(&meta).unwrap_or_default();
        let each_page = async {
            let mut cursor = String::new();
            while let Ok(next) = self.ask_for_page(&format!(r#"{{{cursor}"_meta":{meta}}}"#)).await
            {
                cursor = format!(r#""cursor":{next},"#);
            }
        };
        _ = tokio::time::timeout(PATIENCE, each_page).await;
    }

    /// Gives the next page's cursor as JSON, and an error after the last page.
    fn ask_for_page(&self, params: &str) -> oneshot::Receiver<String> {
        let (sender, next) = oneshot::channel();
        let nobody = Asker { id: ID.into(), place: None, why_ended: Rc::clone(&self.why_ended) };
        let (_, stand_in) = self.requests.borrow_mut().add(nobody, Topic::Tools(Some(sender)));
        let id = stand_in.as_deref().unwrap_or(ID);
        let request =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/list","params":{params}}}"#);
        self.to_server.send(request.into_bytes());
        next
    }
}
