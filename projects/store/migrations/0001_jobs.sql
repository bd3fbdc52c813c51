-- Work that has yet to end. What came of a job is recorded by the feature that started it.
CREATE TABLE jobs (
  seq BIGSERIAL PRIMARY KEY,
  kind TEXT NOT NULL,
  key TEXT NOT NULL,
  payload TEXT NOT NULL,
  attempts BIGINT NOT NULL DEFAULT 0,
  -- Names the one attempt whose result counts. Null until the first.
  lease TEXT,
  -- Nobody else may take the job before this time.
  leased_until TEXT NOT NULL,
  note TEXT,
  UNIQUE (kind, key)
);
CREATE INDEX jobs_in_order ON jobs (kind, seq);
