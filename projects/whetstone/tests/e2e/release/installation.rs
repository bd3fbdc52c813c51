//! Putting back a repository, its state and its stores as the release left them.

use std::fs::{self, File};
use std::ops::Deref;
use std::path::PathBuf;

use serde_json::Value;

use super::fixtures::{Release, Store, V0_1, V0_2, json_lines};
use crate::support::{Repo, installed, stdout};
use crate::tasks::{Project, text};

/// The folder in which the fixtures were made.
const MADE_IN: &str = "/tmp/whetstone-release";

pub struct Installation {
    project: Project,
    pub release: Release,
    /// Its folder among the release's fixtures.
    folder: &'static str,
    names: Value,
}

impl Deref for Installation {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

pub fn v0_1_sqlite() -> Installation {
    Installation::of(V0_1, Store::Sqlite)
}

pub fn v0_1_postgres() -> Installation {
    Installation::of(V0_1, Store::Postgres)
}

pub fn v0_2_sqlite() -> Installation {
    Installation::of(V0_2, Store::Sqlite)
}

pub fn v0_2_postgres() -> Installation {
    Installation::of(V0_2, Store::Postgres)
}

impl Installation {
    fn of(release: Release, store: Store) -> Self {
        let database = store.database();
        let folder = if database.is_some() { "team" } else { "solo" };
        let names =
            serde_json::from_str(&release.fixture(&format!("{folder}/names.json"))).unwrap();
        let mut repo = Repo::without_git();
        repo.env.extend(database.clone().map(|url| ("WHETSTONE_DATABASE_URL", url)));
        let installation = Self { project: Project::around(repo), release, folder, names };
        installation.restore_repository();
        installation.restore_files();
        installation.restore_sqlite();
        if let Some(url) = database {
            installation.restore_postgres(&url);
        }
        installation
    }

    pub fn task_count(&self) -> usize {
        self.names["tasks"].as_object().unwrap().len()
    }

    pub fn has_task(&self, name: &str) -> bool {
        self.names["tasks"].get(name).is_some()
    }

    /// The id of the task that is named for how it stands.
    #[track_caller]
    pub fn task(&self, name: &str) -> String {
        text(&self.names["tasks"][name]["id"])
    }

    /// The id of that task's last execution.
    #[track_caller]
    pub fn execution(&self, name: &str) -> String {
        text(&self.names["tasks"][name]["execution"])
    }

    #[track_caller]
    pub fn token(&self, name: &str) -> String {
        text(&self.names["tokens"][name])
    }

    #[track_caller]
    pub fn shift(&self, name: &str) -> String {
        text(&self.names["shifts"][name])
    }

    /// One of its fixtures, with the paths of this copy.
    pub fn fixture(&self, name: &str) -> String {
        self.release
            .fixture(&format!("{}/{name}", self.folder))
            .replace(&format!("{MADE_IN}/repo"), self.root.to_str().unwrap())
            .replace(MADE_IN, self.outer.to_str().unwrap())
    }

    fn restore_repository(&self) {
        self.git(["init", "-b", "main"]);
        let stream = self.as_input("repository.fast-import");
        stdout(self.command("git").arg("fast-import").stdin(stream));
        self.git(["reset", "--hard"]);
    }

    fn restore_files(&self) {
        for entry in json_lines(&self.fixture("files.jsonl")) {
            let path = PathBuf::from(text(&entry["path"]));
            match (entry["text"].as_str(), entry["hex"].as_str()) {
                (Some(text), _) => self.write(path, text),
                (_, Some(digits)) => self.write(path, hex::decode(digits).unwrap()),
                (None, None) => fs::create_dir_all(path).unwrap(),
            }
        }
    }

    fn restore_sqlite(&self) {
        let state = self.outer.join("state").join(self.read(".git/whetstone-id").trim());
        let store = rusqlite::Connection::open(state.join("store.sqlite")).unwrap();
        store.execute_batch(&self.fixture("sqlite.sql")).unwrap();
        // A dump leaves the journal's mode out.
        store.pragma_update(None, "journal_mode", "WAL").unwrap();
    }

    fn restore_postgres(&self, url: &str) {
        let mut psql = self.command(installed("postgres/bin/psql"));
        psql.args(["-Xq", "--set=ON_ERROR_STOP=1", url]).stdin(self.as_input("postgres.sql"));
        stdout(&mut psql);
    }

    fn as_input(&self, name: &str) -> File {
        let path = self.outer.join(name);
        fs::write(&path, self.fixture(name)).unwrap();
        File::open(path).unwrap()
    }
}
