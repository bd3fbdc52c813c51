-- The attempts that a reviewer has failed, so that no other task can carry their changes in unseen.
CREATE TABLE task_refusals (
  seq BIGSERIAL PRIMARY KEY,
  task TEXT NOT NULL REFERENCES tasks (id),
  attempt BIGINT NOT NULL,
  UNIQUE (task, attempt)
);

-- This may take in a few attempts too many. Whoever reads one looks at its evidence.
INSERT INTO task_refusals (task, attempt)
SELECT task, number FROM attempts WHERE body LIKE '%"verdict":"fail"%"reviewer":%';
