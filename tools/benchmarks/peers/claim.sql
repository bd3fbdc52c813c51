-- For pgbench: the statements that one task_claim over HTTP sends, in their order and round trips.
\set token random(0, 49)

-- The token.
\startpipeline
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SELECT to_char(now() AT TIME ZONE 'UTC', 'YYYY-MM-DD');
\endpipeline
SELECT name, role, created_at, revoked_at FROM tokens WHERE digest = :token AND revoked_at IS NULL;
COMMIT;

-- Leases to end or to renew.
\startpipeline
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SELECT to_char(now() AT TIME ZONE 'UTC', 'YYYY-MM-DD');
\endpipeline
SELECT task FROM executions WHERE lease_expires_at <= '2000';
SELECT DISTINCT lease_s FROM executions WHERE holder = :client_id AND renew_after <= '2000';
COMMIT;

-- The claim.
\startpipeline
BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL idle_in_transaction_session_timeout = '60s';
SELECT to_char(now() AT TIME ZONE 'UTC', 'YYYY-MM-DD');
\endpipeline
SELECT id, record FROM tasks WHERE ready = 1 ORDER BY priority, seq LIMIT 1 FOR UPDATE SKIP LOCKED \gset
SELECT digest FROM team_gate;
INSERT INTO executions (id, task, version, holder, lease_s, lease_expires_at, renew_after, record)
  VALUES (:id, :id, 1, :client_id, 1000000, NULL, NULL, :record)
  ON CONFLICT (id) DO UPDATE SET holder = :client_id, record = :record;
SELECT record, lease_expires_at FROM executions WHERE id = :id FOR UPDATE;
INSERT INTO task_events VALUES (:id, 2, left(:record, 130));
INSERT INTO executions (id, task, version, holder, lease_s, lease_expires_at, renew_after, record)
  VALUES (:id, :id, 1, :client_id, 1000000, '9999', '9999', :record)
  ON CONFLICT (id) DO UPDATE SET lease_expires_at = '9999', renew_after = '9999', record = :record;
UPDATE tasks SET state = 'claimed', ready = 0, priority = 2, version = 1, record = :record WHERE id = :id;
SELECT record, lease_expires_at FROM executions WHERE task = :id ORDER BY seq;
SELECT record FROM attempts WHERE task = :id ORDER BY number;
SELECT digest, body FROM contracts WHERE task = :id AND version = 1;
COMMIT;
