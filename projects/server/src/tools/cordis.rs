//! The `plugins` toolset.

use super::tool::Effect::{Destroys, Records, RunsCode};
use super::tool::Tool;

/// A tool that is the method of `Plugins` of the given name.
macro_rules! tool {
    ($name:literal, $method:ident, $effect:expr, $description:literal) => {
        Tool::new($name, $effect, $description, |app, caller, request| async move {
            app.plugins.$method(request, &caller.cancel).await
        })
    };
}

/// Even listing runs code, since only a plugin that is loaded can say what tools it has.
pub fn tools() -> Vec<Tool> {
    vec![
        tool!(
            "cordis_define",
            define,
            RunsCode,
            "Write or update a plugin, then call it with cordis_invoke. Source: export function \
             apply(ctx) { ctx.tool({name, description, inputSchema, examples: [{arguments, \
             expect}]}, async (args, {signal}) => result) }. ctx also has workspaceRoot, \
             readText(path) and exec(file, args, {cwd, env, timeoutMs}), which gives {code, \
             stdout, stderr}. After activation \"pending\", the next call runs the new source."
        ),
        tool!(
            "cordis_invoke",
            invoke,
            RunsCode,
            "Call a plugin's tool, always on the source that is on disk now. A large result is \
             written to a file."
        ),
        tool!(
            "cordis_list_tools",
            list_tools,
            RunsCode,
            "Find plugins' tools, with their input schemas."
        ),
        tool!("cordis_list", list, RunsCode, "List plugins, with their states and errors."),
        tool!(
            "cordis_inspect",
            inspect,
            RunsCode,
            "Show one plugin's state, tools, recent log and source."
        ),
        tool!("cordis_run", run, RunsCode, "Enable and start a plugin."),
        tool!("cordis_stop", stop, Records, "Stop and disable a plugin. Its file stays."),
        tool!(
            "cordis_reload",
            reload,
            RunsCode,
            "Restart a plugin, resetting its state. Not needed after an edit."
        ),
        tool!("cordis_remove", remove, Destroys, "Delete a plugin's entry and file."),
        tool!(
            "cordis_promote",
            promote,
            RunsCode,
            "Copy a scratch plugin to the project scope, which is in git, if it loads there and \
             its examples pass. The original stays."
        ),
    ]
}
