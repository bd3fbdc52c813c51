//! What is remembered of plugins from one host to the next: their logs, and which are quarantined.

use std::collections::{BTreeMap, HashMap, VecDeque};

use whetstone_core::text;

use super::protocol::Quarantined;

const LOG_LINES: usize = 100;
const LOG_LINE_BYTES: usize = 500;

#[derive(Default)]
pub struct Records {
    logs: HashMap<String, VecDeque<String>>,
    /// What each plugin was made of when it was last imported. One with an `error` is kept out.
    imported: HashMap<String, Quarantined>,
    /// The plugin that was loading when the last host died.
    suspect: Option<String>,
    /// How many times a plugin has been quarantined.
    pub quarantines: usize,
    /// The last host hung outside any call or load, so the next must trace every callback.
    pub must_trace: bool,
}

impl Records {
    pub fn log(&mut self, plugin: &str, lines: &[String]) {
        let log = self.logs.entry(plugin.to_owned()).or_default();
        let recent = &lines[lines.len().saturating_sub(LOG_LINES)..];
        log.extend(recent.iter().map(|line| text::clip(line, LOG_LINE_BYTES)));
        log.drain(..log.len().saturating_sub(LOG_LINES));
    }

    pub fn log_of(&self, plugin: &str) -> Vec<String> {
        self.logs.get(plugin).into_iter().flatten().cloned().collect()
    }

    pub fn forget(&mut self, plugin: &str) {
        self.logs.remove(plugin);
        self.imported.remove(plugin);
    }

    /// With `entry`, the host is trying the plugin afresh, which also ends its quarantine.
    pub fn importing(
        &mut self,
        plugin: String,
        entry: Option<String>,
        files: BTreeMap<String, String>,
    ) {
        let record = self.imported.entry(plugin.clone()).or_default();
        if let Some(entry) = entry {
            *record = Quarantined { plugin, entry, ..Quarantined::default() };
        }
        record.files.extend(files);
    }

    pub fn quarantine(&mut self, plugin: &str, cause: &str) {
        if let Some(record) = self.imported.get_mut(plugin) {
            record.error = format!(
                "{cause}, so it will not be loaded until its source changes or cordis_reload is called"
            );
            self.quarantines += 1;
        }
    }

    /// The host may have been killed from outside, so a plugin is blamed only the second time.
    pub fn suspect(&mut self, plugin: String, cause: &str) {
        match self.suspect.take() {
            Some(earlier) if earlier == plugin => self.quarantine(&plugin, cause),
            _ => self.suspect = Some(plugin),
        }
    }

    /// A host has answered, so the plugin under suspicion did not kill it.
    pub fn clear_suspect(&mut self) {
        self.suspect = None;
    }

    pub fn quarantined(&self) -> Vec<Quarantined> {
        self.imported.values().filter(|record| !record.error.is_empty()).cloned().collect()
    }
}
