//! The whole output of one criterion's command.

use maud::html;
use whetstone_core::Result;

use crate::address::{Address, LogPage};
use crate::layout::Page;
use crate::visit::Visit;
use crate::widgets::log::paged;
use crate::widgets::parts::trail;

pub fn page(visit: &Visit, at: LogPage) -> Result<Page> {
    let LogPage { id, attempt, criterion, page } = &at;
    let log = whetstone_tasks::log(&visit.tasks, id, *attempt, criterion)?;
    let address = |page| LogPage { page: Some(page), ..at.clone() }.href();
    let body = html! {
        (trail(id, &format!("attempt {attempt}")))
        .heading { h1 { "Log of " code { (criterion) } } }
        (paged(&log, *page, address)?)
    };
    Ok(Page::fixed(format!("Log of {criterion}"), body))
}
