//! Starts a reload when a file is saved, instead of at the next call.
//!
//! Nothing depends on this for being right: every call checks the files for itself.

use std::sync::{Arc, Mutex, PoisonError};

use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::mpsc;
use whetstone_core::Cancel;

use crate::disk::{Disk, View};
use crate::host::protocol::Request;
use crate::supervisor::Supervisor;

#[derive(Default)]
pub struct Watcher(Mutex<Watching>);

#[derive(Default)]
struct Watching {
    generation: u64,
    watcher: Option<RecommendedWatcher>,
}

impl Watcher {
    /// Watches the directories of `view`, which may have come into being since the last one.
    pub fn follow(&self, view: &View, disk: &Arc<Disk>, supervisor: &Arc<Supervisor>) {
        let mut watching = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if view.generation <= watching.generation {
            return;
        }
        watching.generation = view.generation;
        if watching.watcher.is_none() {
            watching.watcher = start(disk.clone(), supervisor.clone());
        }
        let Some(watcher) = &mut watching.watcher else { return };
        let lists = view.lists.iter().filter_map(|list| list.as_ref().as_ref().ok());
        let dirs =
            lists.flat_map(|list| ["", "plugins"].map(|name| list.path.with_file_name(name)));
        for dir in dirs {
            if let Err(error) = watcher.watch(&dir, RecursiveMode::NonRecursive) {
                tracing::debug!("not watching {}: {error}", dir.display());
            }
        }
    }
}

fn start(disk: Arc<Disk>, supervisor: Arc<Supervisor>) -> Option<RecommendedWatcher> {
    // Saves during a reload need only one more reload between them.
    let (saved, mut saves) = mpsc::channel(1);
    tokio::spawn(async move {
        while saves.recv().await.is_some() {
            // Errors are dropped here, since the next call meets and reports them.
            if let Ok(view) = disk.view() {
                let _ = supervisor.ask(&view, Request::Sync, &Cancel::new()).await;
            }
        }
    });
    let notice = move |event: notify::Result<Event>| {
        if event.is_ok_and(|event| is_finished_write(&event)) {
            let _ = saved.try_send(());
        }
    };
    notify::recommended_watcher(notice)
        .inspect_err(|error| tracing::debug!("no watcher: {error}"))
        .ok()
}

/// A file that is still being written is not worth loading, nor is a draft that will be renamed.
fn is_finished_write(event: &Event) -> bool {
    let is_draft = |path: &std::path::PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    let finished = matches!(
        event.kind,
        EventKind::Access(AccessKind::Close(AccessMode::Write))
            | EventKind::Modify(ModifyKind::Name(_))
            | EventKind::Remove(_)
    );
    finished && !event.paths.iter().all(is_draft)
}
