-- Each record says which version of its format it has, and a task says which phase it is in.
-- A quote inside a JSON string is escaped, so these patterns match only a record's own fields.
UPDATE tasks SET body = '{"format":"V2","phase":"' || CASE
  WHEN state = 'open' AND body LIKE '%"needs_person":{%' THEN 'set_aside'
  WHEN state = 'claimed' THEN 'working'
  WHEN state = 'verifying' AND EXISTS (
    SELECT 1 FROM jobs WHERE key LIKE tasks.id || '/%' AND payload LIKE '%"lands_on":"%'
  ) THEN 'landing'
  WHEN state = 'verifying' THEN 'judging'
  WHEN state = 'closed_unverified' THEN 'imported_as_done'
  ELSE state
END || '",' || substr(body, 2);
UPDATE executions SET body = '{"format":"V1",' || substr(body, 2);
UPDATE attempts SET body = '{"format":"V1",' || substr(body, 2);
UPDATE task_events SET body = '{"format":"V1",' || substr(body, 2);

-- An older Whetstone may still have the store open. It would write records without those fields,
-- so the new name makes its statements fail.
ALTER TABLE tasks RENAME COLUMN body TO record;
ALTER TABLE executions RENAME COLUMN body TO record;
ALTER TABLE attempts RENAME COLUMN body TO record;
ALTER TABLE task_events RENAME COLUMN body TO record;

-- Tasks are counted when a total is asked for.
DROP TABLE task_counts;
