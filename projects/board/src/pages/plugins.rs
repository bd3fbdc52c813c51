//! The plugins and their tools. The board loads them in a plugin host of its own.

use maud::{Markup, html};
use whetstone_core::{Cancel, Result};
use whetstone_plugins::{Overview, State, ToolInfo};

use crate::layout::Page;
use crate::visit::Visit;
use crate::widgets::parts::{Text, Tone, badge, count, output};

pub async fn page(visit: &Visit) -> Result<Page> {
    Ok(render(&visit.local()?.plugins.overview(None, &Cancel::new()).await?))
}

fn render(plugins: &[Overview]) -> Page {
    let tools = plugins.iter().map(|plugin| plugin.tools.len() as u64).sum();
    let body = html! {
        .heading {
            h1 { "Plugins" }
            span.muted { (count(plugins.len() as u64, "plugin")) ", " (count(tools, "tool")) }
        }
        @for plugin in plugins { (card(plugin)) }
        @if plugins.is_empty() {
            .empty {
                h2 { "No plugins yet" }
                p { code { "whetstone init" } " installs two starter plugins. Agents add their own with " code { "cordis_define" } "." }
            }
        }
    };
    Page::live("Plugins", body)
}

fn card(Overview { package, tools }: &Overview) -> Markup {
    let tone = match package.state {
        State::Active => Tone::Good,
        State::Waiting => Tone::Waiting,
        State::Failed => Tone::Bad,
        State::Disabled | State::Removed => Tone::Plain,
    };
    html! {
        section.card.group.plugin id={ (package.scope) "-" (package.name) } {
            h2 { code { (Text(&package.name)) } span.total { (package.scope) } (badge(tone, package.state)) }
            @if let Some(error) = &package.error { (output(error)) }
            @for tool in tools { (row(tool)) }
        }
    }
}

fn row(tool: &ToolInfo) -> Markup {
    html! {
        details.tool {
            summary data-row { code { (Text(&tool.name)) } span.muted { (Text(&tool.description)) } }
            (output(&serde_json::to_string_pretty(&tool.input_schema).unwrap_or_default()))
        }
    }
}
