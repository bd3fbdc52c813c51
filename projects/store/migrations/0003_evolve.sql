-- The improvement loop. Each body is JSON, and the other columns are what is looked up by.

-- One row: the Parent, its baseline, and whether a person has stopped the loop.
CREATE TABLE evolve_ledger (
  id BIGINT PRIMARY KEY,
  body TEXT NOT NULL
);

CREATE TABLE evolve_runs (
  number BIGINT PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  -- How many times the loop had been restarted.
  era BIGINT NOT NULL,
  gene TEXT NOT NULL,
  verdict TEXT,
  body TEXT NOT NULL
);
CREATE INDEX evolve_runs_by_era ON evolve_runs (era, number);
CREATE INDEX evolve_runs_by_gene ON evolve_runs (gene, verdict);

-- Imported genes, capsules and events.
CREATE TABLE evolve_assets (
  seq BIGSERIAL PRIMARY KEY,
  kind TEXT NOT NULL,
  id TEXT NOT NULL,
  body TEXT NOT NULL,
  UNIQUE (kind, id)
);
