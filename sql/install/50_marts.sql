
-- Marts -----------------------------------------------------------------------------------------

CREATE FUNCTION late_arrival_internal.guard_mart() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_guard_mart' LANGUAGE c;

CREATE FUNCTION late_arrival.create_mart(
  mart text, query text, date_column text = NULL, grain text[] = NULL,
  every interval = '1 minute', refreshed_column text = NULL,
  horizon integer = NULL, past_horizon text = 'hold', closed_through date = NULL,
  publish text = 'always', expected_scopes integer = 1, period interval = NULL,
  timeout interval = NULL, renames jsonb = '{}')
RETURNS regclass AS 'MODULE_PATHNAME', 'late_arrival_create_mart' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.create_mart IS
  'creates, adopts or redefines a table that is kept equal to a query';

CREATE FUNCTION late_arrival.drop_mart(mart regclass, keep_table boolean = false, forget boolean = false)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_drop_mart' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.drop_mart IS 'stops maintaining a mart; its audit stays';

CREATE FUNCTION late_arrival.reconcile(mart regclass = NULL, reason text = NULL)
RETURNS TABLE (mart regclass, run_id bigint, method text, dates integer, inserted bigint,
               updated bigint, deleted bigint, held integer)
AS 'MODULE_PATHNAME', 'late_arrival_reconcile' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION late_arrival.reconcile IS
  'brings a mart and those under it up to date; with NULL, every mart that the caller owns';

CREATE FUNCTION late_arrival.verify(mart regclass)
RETURNS TABLE (business_date date, grain jsonb, published jsonb, actual jsonb)
AS 'MODULE_PATHNAME', 'late_arrival_verify' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.verify IS
  'recomputes a mart and lists the rows that differ without reason; any row is a fault';

CREATE FUNCTION late_arrival.explain_mart(mart regclass)
RETURNS TABLE (relation regclass, cost text, reason text, suggested_index text)
AS 'MODULE_PATHNAME', 'late_arrival_explain_mart' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION late_arrival.explain_mart IS
  'what a change to each table of a mart costs, and the index that would make it cheaper';

CREATE FUNCTION late_arrival.live(mart anyelement)
RETURNS SETOF anyelement AS 'MODULE_PATHNAME', 'late_arrival_live' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.live IS 'the result of a mart''s query now, without writing';

CREATE FUNCTION late_arrival_internal.mart_status(mart_id integer)
RETURNS TABLE (state text, strategy text, strategy_reason text, pending_dates integer, problem text)
AS 'MODULE_PATHNAME', 'late_arrival_mart_status' LANGUAGE c STRICT ROWS 1;

CREATE FUNCTION late_arrival_internal.pending_dates(mart_id integer)
RETURNS TABLE (business_date date, first_touched_at timestamptz)
AS 'MODULE_PATHNAME', 'late_arrival_pending_dates' LANGUAGE c STRICT ROWS 10;

CREATE FUNCTION late_arrival_internal.running()
RETURNS TABLE (pid integer, mart_id integer, phase text, rows_done bigint, started_at timestamptz)
AS 'MODULE_PATHNAME', 'late_arrival_running' LANGUAGE c ROWS 10;

-- A run's error can quote a source's values, so only the mart's owner reads it.
CREATE VIEW late_arrival.marts WITH (security_barrier) AS
SELECT t.relation AS mart, m.query, m.date_column, m.grain, m.every, m.refreshed_column,
       p.horizon, p.past_horizon, nullif(p.closed_through, '-infinity') AS closed_through,
       p.publish, p.expected_scopes,
       m.time_zone, s.strategy, s.strategy_reason, s.state, s.pending_dates, c.last_run_at,
       coalesce(s.problem,
                CASE WHEN pg_has_role(t.owner_oid, 'USAGE') THEN c.last_error
                     WHEN c.failures > 0 THEN 'the last run failed; the mart''s owner can see why'
                END) AS last_error,
       p.period, l.timeout, p.not_closed AS reopened,
       (SELECT array_agg(a.role::oid::regrole ORDER BY a.role::oid::regrole::text)
        FROM late_arrival_internal.approver a WHERE a.mart_id = m.mart_id) AS approvers
FROM late_arrival_internal.mart m
JOIN late_arrival_internal.policy p USING (mart_id)
LEFT JOIN late_arrival_internal.mart_timeout l USING (mart_id)
JOIN late_arrival_internal.consumer c ON c.consumer_id = m.mart_id
JOIN late_arrival_internal.readable_table t ON t.table_id = m.mart_id
CROSS JOIN LATERAL late_arrival_internal.mart_status(t.table_id) s;
COMMENT ON VIEW late_arrival.marts IS 'marts, their configuration and their health';

CREATE VIEW late_arrival.pending WITH (security_barrier) AS
SELECT t.relation AS mart, p.business_date, p.first_touched_at
FROM late_arrival_internal.mart m
JOIN late_arrival_internal.readable_table t ON t.table_id = m.mart_id
CROSS JOIN LATERAL late_arrival_internal.pending_dates(t.table_id) p;
COMMENT ON VIEW late_arrival.pending IS 'the dates that the next run of each mart will recompute';

CREATE VIEW late_arrival.progress WITH (security_barrier) AS
SELECT r.pid, t.relation AS mart, r.phase, r.rows_done, r.started_at
FROM late_arrival_internal.running() r
JOIN late_arrival_internal.readable_table t ON t.table_id = r.mart_id;
COMMENT ON VIEW late_arrival.progress IS 'runs under way';
