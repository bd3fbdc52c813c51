use schemars::JsonSchema;
use serde::Serialize;
use whetstone_core::{Result, Workspace};

use super::tool::Effect;
use super::*;

#[derive(serde::Deserialize, Serialize, JsonSchema)]
struct Nothing {}

#[tokio::test]
async fn a_panic_becomes_a_reply() {
    let tool = Tool::blocking("boom", Effect::Reads, "", |_, _, _: Nothing| -> Result<Nothing> {
        panic!("out of cheese")
    });
    let app = App::new(Workspace::at(&std::env::temp_dir()).unwrap());
    let caller = Caller::new(crate::actor::of_command());
    let reply = Tools(vec![tool]).call(&app, caller, "boom", JsonObject::new()).await;
    assert!(reply.is_error());
    assert!(reply.0["error"]["message"].as_str().unwrap().contains("out of cheese"));
}
