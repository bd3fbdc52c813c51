-- Each `body` is a record in JSON. The columns beside it repeat what queries need.
CREATE TABLE tasks (
  seq BIGSERIAL PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  state TEXT NOT NULL,
  ready BIGINT NOT NULL,
  priority BIGINT NOT NULL,
  version BIGINT NOT NULL,
  body TEXT NOT NULL
);
CREATE INDEX tasks_in_order ON tasks (priority, seq);
CREATE INDEX tasks_by_state ON tasks (state, priority, seq);
CREATE INDEX tasks_by_readiness ON tasks (ready, priority, seq);

-- Totals, so that a list need not count. Writers pick a shard at random, and so seldom queue.
CREATE TABLE task_counts (
  state TEXT NOT NULL,
  ready BIGINT NOT NULL,
  shard BIGINT NOT NULL,
  total BIGINT NOT NULL,
  PRIMARY KEY (state, ready, shard)
);

CREATE TABLE task_labels (
  label TEXT NOT NULL,
  task TEXT NOT NULL REFERENCES tasks (id),
  PRIMARY KEY (label, task)
);

CREATE TABLE task_dependencies (
  task TEXT NOT NULL REFERENCES tasks (id),
  needs TEXT NOT NULL REFERENCES tasks (id),
  PRIMARY KEY (task, needs)
);
CREATE INDEX task_dependents ON task_dependencies (needs);

-- Where imported tasks came from, so that a second import adds nothing.
CREATE TABLE task_origins (
  name TEXT NOT NULL,
  title TEXT NOT NULL,
  file TEXT NOT NULL,
  task TEXT NOT NULL UNIQUE REFERENCES tasks (id),
  PRIMARY KEY (name, title)
);

-- Rows are added and never changed. `body` is the RFC 8785 form, which `digest` covers.
CREATE TABLE contracts (
  task TEXT NOT NULL REFERENCES tasks (id),
  version BIGINT NOT NULL,
  digest TEXT NOT NULL,
  -- Its text in lower case, for searching.
  words TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (task, version)
);

-- Every set of frozen settings that a task has been claimed under.
CREATE TABLE gates (
  digest TEXT PRIMARY KEY,
  body TEXT NOT NULL
);

-- The gate in force for a team: one row at most.
CREATE TABLE team_gate (
  single BIGINT PRIMARY KEY CHECK (single = 1),
  digest TEXT NOT NULL REFERENCES gates (digest)
);

CREATE TABLE executions (
  seq BIGSERIAL PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  task TEXT NOT NULL REFERENCES tasks (id),
  version BIGINT NOT NULL,
  holder TEXT NOT NULL,
  lease_s BIGINT NOT NULL,
  -- Both are null unless the lease is running. A renewal changes them alone, and not `body`.
  lease_expires_at TEXT,
  renew_after TEXT,
  body TEXT NOT NULL
);
CREATE INDEX executions_of_task ON executions (task, seq);
CREATE INDEX leases_by_end ON executions (lease_expires_at) WHERE lease_expires_at IS NOT NULL;
CREATE INDEX leases_by_holder ON executions (holder, renew_after) WHERE renew_after IS NOT NULL;

CREATE TABLE attempts (
  task TEXT NOT NULL REFERENCES tasks (id),
  number BIGINT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (task, number)
);

-- The logs of commands that ran on another machine than their reader's. `body` is a JSON string.
CREATE TABLE task_logs (
  sha256 TEXT PRIMARY KEY,
  stored_at TEXT NOT NULL,
  body TEXT NOT NULL
);

CREATE TABLE task_events (
  task TEXT NOT NULL REFERENCES tasks (id),
  number BIGINT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (task, number)
);
