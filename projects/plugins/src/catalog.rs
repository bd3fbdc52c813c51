//! Looking at plugins and their tools.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use whetstone_core::{Cancel, Code, Result, files, page, text};

use crate::disk::View;
use crate::host::protocol::{Catalog, Request, Status};
use crate::names::{Scope, State};
use crate::plugins::Plugins;

const ERROR_BYTES: usize = 1500;
const LOG_BYTES: usize = 6000;
const TOOLS_BYTES: usize = 12_000;

/// Which plugins to list.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "a doc comment here would be sent to every model")]
pub struct ListRequest {
    pub scope: Option<Scope>,
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

/// A page of plugins.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ListReply {
    /// The project's first, each scope in the order of its list.
    pub packages: Vec<Package>,
    /// Null on the last page.
    pub next_cursor: Option<String>,
}

/// A plugin and its state.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Package {
    /// Where it lives.
    pub scope: Scope,
    /// The id of its entry.
    pub name: String,
    /// Whether its tools can be called.
    pub state: State,
    /// Why it failed, or which service it waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A plugin with its tools.
#[derive(Debug, Serialize)]
pub struct Overview {
    /// Its state.
    #[serde(flatten)]
    pub package: Package,
    /// Empty unless it is active.
    pub tools: Vec<ToolInfo>,
}

/// Which tools to list.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "a doc comment here would be sent to every model")]
pub struct ListToolsRequest {
    pub scope: Option<Scope>,
    pub package: Option<String>,
    /// Words to find in names and descriptions.
    pub query: Option<String>,
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

/// A page of tools.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ListToolsReply {
    /// Of active plugins only.
    pub tools: Vec<ToolInfo>,
    /// Changes with any tool, or the plugin file behind it.
    pub catalog_version: String,
    /// Null on the last page.
    pub next_cursor: Option<String>,
}

/// A plugin's tool.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ToolInfo {
    /// Where its plugin lives.
    pub scope: Scope,
    /// Its plugin.
    pub package: String,
    /// What to give as `tool`.
    pub name: String,
    /// As its author wrote it.
    pub description: String,
    /// The JSON Schema of its arguments.
    #[serde(rename = "inputSchema")]
    pub input_schema: Map<String, Value>,
}

/// Which plugin to look at.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "a doc comment here would be sent to every model")]
pub struct InspectRequest {
    pub name: String,
    pub scope: Option<Scope>,
    #[serde(default)]
    pub include_source: bool,
}

/// The details of one plugin.
#[derive(Debug, Serialize, JsonSchema)]
pub struct InspectReply {
    /// Its state.
    #[serde(flatten)]
    pub package: Package,
    /// Its file, from the top of the workspace, or the package that it names.
    pub module: String,
    /// As many of its tools as fit; `cordis_list_tools` pages through all.
    pub tools: Vec<ToolInfo>,
    /// How many tools it has.
    pub tool_count: usize,
    /// The last lines that it printed.
    pub log: Vec<String>,
    /// Its file's text, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl Plugins {
    /// Every plugin of `scope`, or of both, with its tools.
    pub async fn overview(&self, scope: Option<Scope>, cancel: &Cancel) -> Result<Vec<Overview>> {
        Ok(self.catalog(&self.disk.view()?, scope, cancel).await?.0)
    }

    /// Lists plugins with their states.
    pub async fn list(&self, request: ListRequest, cancel: &Cancel) -> Result<ListReply> {
        let all = self.overview(request.scope, cancel).await?;
        let packages = all.into_iter().map(|plugin| plugin.package).collect();
        let (packages, next_cursor) = page::of(packages, request.limit, request.cursor.as_deref())?;
        Ok(ListReply { packages, next_cursor })
    }

    /// Lists the tools of active plugins.
    pub async fn list_tools(
        &self,
        request: ListToolsRequest,
        cancel: &Cancel,
    ) -> Result<ListToolsReply> {
        let view = self.disk.view()?;
        if let Some(Err(error)) =
            request.package.as_ref().map(|name| view.find(name, request.scope))
            && error.code != Code::AmbiguousScope
        {
            return Err(error);
        }
        let (all, catalog_version) = self.catalog(&view, request.scope, cancel).await?;
        let query = request.query.unwrap_or_default().to_lowercase();
        let wanted = |tool: &ToolInfo| {
            let words =
                format!("{} {} {}", tool.package, tool.name, tool.description).to_lowercase();
            request.package.as_ref().is_none_or(|package| *package == tool.package)
                && query.split_whitespace().all(|word| words.contains(word))
        };
        let tools = all.into_iter().flat_map(|plugin| plugin.tools).filter(wanted).collect();
        let (tools, next_cursor) = page::of(tools, request.limit, request.cursor.as_deref())?;
        Ok(ListToolsReply { tools, catalog_version, next_cursor })
    }

    /// Gives one plugin's state, tools, log and source.
    pub async fn inspect(&self, request: InspectRequest, cancel: &Cancel) -> Result<InspectReply> {
        let view = self.disk.view()?;
        let (scope, entry) = view.find(&request.name, request.scope)?;
        let Overview { package, mut tools } =
            self.status(&view, scope, &entry.id, false, cancel).await?;
        let tool_count = tools.len();
        tools.truncate(page::fitting(&tools, TOOLS_BYTES));
        let mut log = self.supervisor.records().log_of(&scope.key(&entry.id));
        log.reverse();
        log.truncate(page::fitting(&log, LOG_BYTES));
        log.reverse();
        let file = self.dir(&view, scope).file_of(entry);
        let source =
            file.as_deref().filter(|_| request.include_source).map(files::read).transpose()?;
        let source = source.flatten().map(|bytes| text::decode(&bytes).into_owned());
        let module = file.map_or(entry.name.clone(), |file| {
            self.workspace.relative(&file).display().to_string()
        });
        Ok(InspectReply { package, module, tools, tool_count, log, source })
    }

    /// One plugin's state, once the host has applied all changes. With `reload`, it is reloaded first.
    pub(crate) async fn status(
        &self,
        view: &View,
        scope: Scope,
        id: &str,
        reload: bool,
        cancel: &Cancel,
    ) -> Result<Overview> {
        let request = Request::Status { plugin: Some(&scope.key(id)), reload };
        Ok(self.describe(scope, id, self.ask(view, request, cancel).await?))
    }

    async fn catalog(
        &self,
        view: &View,
        scope: Option<Scope>,
        cancel: &Cancel,
    ) -> Result<(Vec<Overview>, String)> {
        let lists = view.lists(scope)?;
        let found: Catalog =
            self.ask(view, Request::Status { plugin: None, reload: false }, cancel).await?;
        let mut statuses: HashMap<_, _> =
            found.plugins.into_iter().map(|status| (status.plugin.clone(), status)).collect();
        let mut plugins = Vec::new();
        for (scope, list) in lists {
            for id in list.plugins().map(|entry| &entry.id) {
                let status = statuses.remove(&scope.key(id));
                plugins.extend(status.map(|status| self.describe(scope, id, status)));
            }
        }
        Ok((plugins, found.catalog))
    }

    fn describe(&self, scope: Scope, id: &str, status: Status) -> Overview {
        let error =
            status.error.map(|error| self.supervisor.with_hint(text::clip(&error, ERROR_BYTES)));
        let tools = status.tools.into_iter().map(|tool| ToolInfo {
            scope,
            package: id.to_owned(),
            name: tool.name,
            description: tool.description,
            input_schema: tool.input_schema,
        });
        let package = Package { scope, name: id.to_owned(), state: status.state, error };
        Overview { package, tools: tools.collect() }
    }
}
