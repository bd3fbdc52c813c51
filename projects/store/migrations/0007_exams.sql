-- The tests that examiners have written for tasks.
CREATE TABLE exams (
  task TEXT NOT NULL REFERENCES tasks (id),
  number BIGINT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (task, number)
);
