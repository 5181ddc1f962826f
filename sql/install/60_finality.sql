
-- Finality --------------------------------------------------------------------------------------

-- The dates that the last run to recompute them left held, unpublished or complete.  Like the next
-- four tables, it is written only under the mart's lock.
CREATE TABLE late_arrival_internal.date_state (
  mart_id integer,
  business_date date,
  -- Why it is held: closed, horizon or partition.
  hold text,
  is_unpublished boolean NOT NULL,
  is_complete boolean NOT NULL,
  PRIMARY KEY (mart_id, business_date)
);

CREATE TABLE late_arrival_internal.held_row (
  mart_id integer NOT NULL,
  business_date date NOT NULL,
  grain jsonb NOT NULL,
  published jsonb,
  actual jsonb,
  impact jsonb NOT NULL
);
CREATE INDEX held_row_grain_idx
ON late_arrival_internal.held_row (mart_id, business_date, jsonb_hash(grain));

-- The causes of a held or unpublished difference, until a run applies it.
CREATE TABLE late_arrival_internal.deferred_cause (
  mart_id integer NOT NULL,
  business_date date NOT NULL,
  kind text NOT NULL,
  source_id integer NOT NULL,
  written_by text NOT NULL,
  row_count bigint NOT NULL
);
CREATE INDEX ON late_arrival_internal.deferred_cause (mart_id, business_date);

CREATE TABLE late_arrival_internal.checked_total (
  mart_id integer NOT NULL,
  business_date date NOT NULL,
  scope jsonb NOT NULL,
  expected jsonb NOT NULL,
  actual jsonb NOT NULL,
  matches boolean NOT NULL,
  -- How many of the date's rows are in no total's scope.  Version 0.1.0 did not count them.
  rows_outside bigint
);
CREATE INDEX ON late_arrival_internal.checked_total (mart_id, business_date);
CREATE INDEX checked_total_mismatch_idx
ON late_arrival_internal.checked_total (mart_id, business_date) WHERE NOT matches;

-- The final dates with a total that does not match, once an alert has said so.
CREATE TABLE late_arrival_internal.final_mismatch (
  mart_id integer,
  business_date date,
  PRIMARY KEY (mart_id, business_date)
);

-- Runs only read this one, so stating a total never waits for a run.
CREATE TABLE late_arrival_internal.expectation (
  mart_id integer,
  business_date date,
  scope jsonb,
  totals jsonb NOT NULL,
  tolerance jsonb NOT NULL,
  PRIMARY KEY (mart_id, business_date, scope)
);

CREATE FUNCTION late_arrival.close_period(
  mart regclass, through date, reason text = NULL, force boolean = false)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_close_period' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.close_period IS
  'reconciles, then makes the dates through a day final';

CREATE FUNCTION late_arrival.reopen(mart regclass, from_date date, reason text)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_reopen' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.reopen IS 'makes the dates from a day on provisional again';

CREATE FUNCTION late_arrival.release(mart regclass, from_date date, to_date date, reason text)
RETURNS TABLE (mart regclass, run_id bigint, method text, dates integer, inserted bigint,
               updated bigint, deleted bigint, held integer)
AS 'MODULE_PATHNAME', 'late_arrival_release' LANGUAGE c ROWS 1;
COMMENT ON FUNCTION late_arrival.release IS
  'applies the held differences of some dates, which stay final';

CREATE FUNCTION late_arrival.retire(source regclass, before date)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_retire' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.retire IS
  'reconciles, then lets the rows before a day be purged while marts keep their figures';

CREATE FUNCTION late_arrival.expect(
  mart regclass, business_date date, totals jsonb, scope jsonb = '{}', tolerance jsonb = '{}')
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_expect' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.expect IS
  'states the control totals of a date or a part of it; NULL totals remove them';

CREATE FUNCTION late_arrival.as_of(mart anyelement, at timestamptz)
RETURNS SETOF anyelement AS 'MODULE_PATHNAME', 'late_arrival_as_of' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.as_of IS 'a mart as it was after the last run stamped by a time';

CREATE FUNCTION late_arrival.as_of_run(mart anyelement, run_id bigint)
RETURNS SETOF anyelement AS 'MODULE_PATHNAME', 'late_arrival_as_of_run' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.as_of_run IS 'a mart as it was just after one of its runs';

CREATE FUNCTION late_arrival.why_changed(
  mart regclass, from_date date, to_date date, since timestamptz = NULL)
RETURNS TABLE (business_date date, run_id bigint, recorded_at timestamptz, run_by text,
               reason text, rows_changed bigint, impact jsonb, causes jsonb)
AS 'MODULE_PATHNAME', 'late_arrival_why_changed' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.why_changed IS
  'each run that changed some dates, by how much, and the writes behind it';

CREATE FUNCTION late_arrival_internal.date_statuses(mart_id integer)
RETURNS TABLE (business_date date, status text, is_pending boolean, is_held boolean)
AS 'MODULE_PATHNAME', 'late_arrival_date_statuses' LANGUAGE c STRICT;

CREATE FUNCTION late_arrival_internal.checked_totals(mart_id integer)
RETURNS TABLE (business_date date, scope jsonb, expected jsonb, actual jsonb, matches boolean)
AS 'MODULE_PATHNAME', 'late_arrival_checked_totals' LANGUAGE c STRICT;

CREATE VIEW late_arrival.date_status WITH (security_barrier) AS
SELECT t.relation AS mart, s.business_date, s.status, s.is_pending, s.is_held,
       (SELECT count(DISTINCT c.run_id) FROM late_arrival_internal.cause c
        WHERE c.mart_id = m.mart_id AND c.was_published AND c.business_date = s.business_date)
       + (SELECT count(DISTINCT c.run_id) FROM late_arrival_internal.cause c
          WHERE c.mart_id = m.mart_id AND c.was_published AND c.business_date IS NULL
            AND s.business_date IS NULL) AS restatements
FROM late_arrival_internal.mart m
JOIN late_arrival_internal.readable_table t ON t.table_id = m.mart_id
CROSS JOIN LATERAL late_arrival_internal.date_statuses(t.table_id) s;
COMMENT ON VIEW late_arrival.date_status IS 'how far each date of each mart can be relied on';

CREATE VIEW late_arrival.held WITH (security_barrier) AS
SELECT t.relation AS mart, h.business_date, h.grain, h.published, h.actual, h.impact,
       s.hold AS held_because
FROM late_arrival_internal.held_row h
JOIN late_arrival_internal.date_state s USING (mart_id, business_date)
JOIN late_arrival_internal.readable_table t ON t.table_id = h.mart_id;
COMMENT ON VIEW late_arrival.held IS 'the differences that wait for a release';

CREATE VIEW late_arrival.control_totals WITH (security_barrier) AS
SELECT t.relation AS mart, c.business_date, c.scope, c.expected, c.actual, c.matches
FROM late_arrival_internal.mart m
JOIN late_arrival_internal.readable_table t ON t.table_id = m.mart_id
CROSS JOIN LATERAL late_arrival_internal.checked_totals(t.table_id) c;
COMMENT ON VIEW late_arrival.control_totals IS 'each control total, beside what the query gives';

-- A cause shows its table, author and count only to those who can read that table.
CREATE VIEW late_arrival.restatements WITH (security_barrier) AS
SELECT t.relation AS mart, d.business_date, d.run_id, r.started_at AS recorded_at, r.run_by,
       r.reason, d.rows_changed, i.impact, d.causes, NOT d.was_published AS is_first_publication
FROM late_arrival_internal.readable_table t
CROSS JOIN LATERAL (
  SELECT c.business_date, c.run_id, c.was_published, c.rows_changed,
         jsonb_agg(jsonb_build_object(
           'kind', c.kind,
           'source', CASE WHEN c.source_id <> c.mart_id THEN s.table_name END,
           'written_by', CASE WHEN s.table_id IS NOT NULL THEN nullif(c.written_by, '') END,
           'rows', CASE WHEN s.table_id IS NOT NULL THEN nullif(c.row_count, 0) END)
           ORDER BY c.kind, s.table_name, c.written_by) AS causes
  FROM late_arrival_internal.cause c
  LEFT JOIN late_arrival_internal.readable_table s ON s.table_id = c.source_id
  WHERE c.mart_id = t.table_id
  GROUP BY c.business_date, c.run_id, c.was_published, c.rows_changed) d
JOIN late_arrival_internal.run r ON r.run_id = d.run_id
CROSS JOIN LATERAL (
  SELECT coalesce(jsonb_object_agg(measure, total), '{}') AS impact
  FROM (SELECT e.key AS measure, sum(e.value::numeric) AS total
        FROM (SELECT a.impact FROM late_arrival_internal.restatement a
              WHERE a.mart_id = t.table_id AND a.run_id = d.run_id
                AND a.business_date = d.business_date
              UNION ALL
              SELECT a.impact FROM late_arrival_internal.restatement a
              WHERE a.mart_id = t.table_id AND a.run_id = d.run_id
                AND a.business_date IS NULL AND d.business_date IS NULL) rows_of_date,
             jsonb_each_text(rows_of_date.impact) e
        GROUP BY e.key) totals) i;
COMMENT ON VIEW late_arrival.restatements IS
  'each date that a run changed, by how much, and the writes behind it';
