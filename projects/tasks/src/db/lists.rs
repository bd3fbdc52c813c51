//! Listing and counting tasks.

use whetstone_core::Result;
use whetstone_store::Json;

use super::Db;
use super::stored::StoredTask;
use crate::model::ids::TaskId;
use crate::model::phase::State;
use crate::model::records::Task;

/// Which tasks to list. A field that is not set rules out none.
#[derive(Default)]
pub struct Filter<'a> {
    pub state: Option<State>,
    pub ready: Option<bool>,
    pub label: Option<&'a str>,
    pub query: Option<&'a str>,
}

/// A task's place in every list: its priority, then its age.
pub type Position = (i64, i64);

/// Comes before every task.
pub const START: Position = (i64::MIN, 0);

impl Filter<'_> {
    /// The condition on the parameters `$1` to `$4`. A state or a readiness that is asked for is
    /// compared outright, because only then does the database use the index on it.
    fn condition(&self) -> String {
        let state = if self.state.is_some() { "state = $1" } else { "CAST($1 AS TEXT) IS NULL" };
        let ready = if self.ready.is_some() { "ready = $2" } else { "CAST($2 AS BIGINT) IS NULL" };
        format!(
            "{state} AND {ready}
             AND (id IN (SELECT task FROM task_labels WHERE label = $3) OR $3 IS NULL)
             AND (CAST($4 AS TEXT) IS NULL OR EXISTS (SELECT 1 FROM contracts WHERE task = tasks.id
                  AND contracts.version = tasks.version AND words LIKE $4 ESCAPE '!'))"
        )
    }
}

impl Db<'_> {
    /// Up to `limit` of the tasks that come `after` a position.
    pub fn page(
        &self,
        filter: &Filter,
        after: Position,
        limit: usize,
    ) -> Result<Vec<(Position, Task)>> {
        let sql = format!(
            "SELECT priority, seq, record FROM tasks WHERE {} AND (priority, seq) > ($5, $6)
             ORDER BY priority, seq LIMIT $7",
            filter.condition()
        );
        let (ready, pattern) = (filter.ready.map(u8::from), filter.query.map(like_pattern));
        let params = (filter.state, ready, filter.label, pattern, after.0, after.1, limit);
        let rows: Vec<(i64, i64, Json<StoredTask>)> = self.tx.rows(&sql, params)?;
        Ok(rows
            .into_iter()
            .map(|(priority, seq, Json(task))| ((priority, seq), task.into()))
            .collect())
    }

    /// How many tasks match.
    pub fn total(&self, filter: &Filter) -> Result<u64> {
        let sql = format!("SELECT count(*) FROM tasks WHERE {}", filter.condition());
        let (ready, pattern) = (filter.ready.map(u8::from), filter.query.map(like_pattern));
        Ok(self.tx.value(&sql, (filter.state, ready, filter.label, pattern))?.unwrap_or(0))
    }

    pub fn totals_by_state(&self) -> Result<Vec<(State, u64)>> {
        self.tx.rows("SELECT state, count(*) FROM tasks GROUP BY state", ())
    }

    /// The tasks that have `word` in their current contract, or whose id it begins.
    pub fn tasks_with_word(&self, word: &str) -> Result<Vec<TaskId>> {
        // Ids are random, so a number or a short word would match some by chance.
        let may_be_id = word.len() > 3 && word.parse::<u64>().is_err();
        let id = may_be_id.then(|| format!("t-{}%", escaped(word.trim_start_matches("t-"))));
        let sql =
            "SELECT id FROM tasks JOIN contracts ON task = id AND contracts.version = tasks.version
             WHERE substr(words, length(id) + 1) LIKE $1 ESCAPE '!' OR id LIKE $2 ESCAPE '!'";
        self.tx.values(sql, (like_pattern(word), id.unwrap_or_default()))
    }
}

/// The pattern that finds `query`, letter for letter, among a contract's words.
fn like_pattern(query: &str) -> String {
    format!("%{}%", escaped(query))
}

fn escaped(text: &str) -> String {
    text.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_")
}
