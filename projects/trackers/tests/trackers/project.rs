//! A folder of task files, and a destination in memory to import them into.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;
use whetstone_core::{Error, Result};
use whetstone_trackers::{Destination, ForeignTask, Limits, Origin, SkipList, Standing};

pub struct Project {
    dir: TempDir,
    stored: Vec<Stored>,
}

pub struct Stored {
    pub task: ForeignTask,
    origin: Origin,
    needs: Vec<usize>,
}

/// What one import did.
#[derive(Debug, PartialEq)]
pub struct Import {
    /// The new tasks, in the order of their files, without the fields that have their default.
    pub tasks: Value,
    pub existing: usize,
    pub skipped: Vec<String>,
}

impl Destination for Project {
    type Id = usize;

    const LIMITS: Limits = Limits { title_bytes: 60, label_bytes: 20, dependencies: 4 };

    fn imported_as(&self, name: &str) -> Result<Vec<(usize, Origin)>> {
        let origins = self.stored.iter().map(|stored| stored.origin.clone()).enumerate();
        Ok(origins.filter(|(_, origin)| origin.name == name).collect())
    }

    fn check(&self, task: &ForeignTask) -> Result<()> {
        if task.text.len() > 1_000 { Err(Error::invalid_arguments("too long")) } else { Ok(()) }
    }
}

impl Project {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self { dir: tempfile::tempdir().unwrap(), stored: Vec::new() };
        fs::create_dir(project.dir.path().join(".git")).unwrap();
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn import(&mut self, path: &str) -> Result<Import> {
        let root = self.dir.path().canonicalize().unwrap();
        let mut skipped = SkipList::default();
        let found = whetstone_trackers::read(&root, &root.join(path), |_| false, &mut skipped)?;
        let mut plan = whetstone_trackers::plan(self, &found.files, &mut skipped)?;
        for &index in &plan.order {
            let planned = &plan.tasks[index];
            let needs = planned.needs.iter().map(|need| plan.tasks[*need].id.unwrap());
            let mut needs: Vec<_> = needs.chain(planned.older_needs.iter().copied()).collect();
            needs.dedup();
            let (task, origin) = (planned.task.clone(), planned.origin.clone());
            plan.tasks[index].id = Some(self.stored.len());
            self.stored.push(Stored { task, origin, needs });
        }
        plan.order.sort_unstable();
        let new = plan.order.iter().map(|index| self.describe(plan.tasks[*index].id.unwrap()));
        let skipped = skipped.finish().into_iter().map(|it| format!("{}: {}", it.what, it.reason));
        Ok(Import {
            tasks: new.collect(),
            existing: plan.tasks.len() - plan.order.len(),
            skipped: skipped.collect(),
        })
    }

    /// The sorted titles of the tasks that could be worked on.
    pub fn ready(&self) -> String {
        let is_done = |need: &usize| self.stored[*need].task.standing() == Standing::Done;
        self.titles(|Stored { task, needs, .. }| {
            task.standing() == Standing::Open && task.hold.is_none() && needs.iter().all(is_done)
        })
    }

    pub fn titles(&self, filter: impl Fn(&Stored) -> bool) -> String {
        let chosen = self.stored.iter().filter(|stored| filter(stored));
        let mut titles: Vec<_> = chosen.map(|stored| stored.task.title.as_str()).collect();
        titles.sort_unstable();
        titles.join(" ")
    }

    fn describe(&self, id: usize) -> Value {
        let Stored { task, needs, .. } = &self.stored[id];
        let needs: Vec<_> = needs.iter().map(|need| &self.stored[*need].task.title).collect();
        let mut described = json!({
            "from": task.id, "title": task.title, "standing": format!("{:?}", task.standing()),
            "text": task.text, "criteria": task.criteria, "needs": needs, "labels": task.labels,
            "priority": task.priority, "hold": task.hold,
        });
        let defaults = [json!(null), json!([]), json!(""), json!("Open")];
        described.as_object_mut().unwrap().retain(|_, value| !defaults.contains(value));
        described
    }
}

/// Imports `files` from `path`. It also checks that a second import adds nothing, and that the
/// files read the same when they are saved as Windows does.
pub fn import(files: &[(&str, &str)], path: &str) -> (Project, Import) {
    let mut project = Project::with(files);
    let first = project.import(path).unwrap();
    let second = project.import(path).unwrap();
    assert_eq!((second.tasks, second.existing), (json!([]), project.stored.len()));

    let mut windows = Project::with(&[]);
    for (name, text) in files {
        windows.write(name, &format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")));
    }
    assert_eq!(windows.import(path).unwrap(), first);
    (project, first)
}

pub fn ready_after_import(files: &[(&str, &str)]) -> String {
    import(files, ".").0.ready()
}
