
-- Finality --------------------------------------------------------------------------------------

-- The dates that are held, unpublished or complete, as of the last run that worked on them.  Like
-- the next six tables, it is written only under the mart's lock.
CREATE TABLE late_arrival_internal.date_state (
  mart_id integer,
  business_date date,
  -- Why it is held: closed, horizon or partition.
  hold text,
  is_unpublished boolean NOT NULL,
  is_complete boolean NOT NULL,
  PRIMARY KEY (mart_id, business_date)
);

-- The rows of held dates in which the table and the query differ, including rows whose difference
-- has been waived or carried forward.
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

-- Each row of held_row as it was when it was last waived or carried forward.
CREATE TABLE late_arrival_internal.settled_row (
  mart_id integer NOT NULL,
  business_date date NOT NULL,
  grain jsonb NOT NULL,
  published jsonb,
  actual jsonb,
  impact jsonb NOT NULL,
  hold text NOT NULL,
  -- For each floating-point column, the share by which it may move and still count as the same.
  tolerance jsonb NOT NULL
);
CREATE INDEX settled_row_grain_idx
ON late_arrival_internal.settled_row (mart_id, business_date, jsonb_hash(grain));

-- The source rows behind differences on final dates.  run_id is NULL while they are held.
CREATE TABLE late_arrival_internal.evidence (
  mart_id integer NOT NULL,
  business_date date NOT NULL,
  run_id bigint,
  source_id integer NOT NULL,
  class text NOT NULL,
  written_by text,
  processed_at timestamptz,
  old_row jsonb,
  new_row jsonb,
  row_count bigint
);
CREATE INDEX ON late_arrival_internal.evidence (mart_id, business_date, run_id);

-- Keeps the planner using the indexes when one mart has nearly all the rows, as in 40_audit.sql.
ALTER TABLE late_arrival_internal.held_row ALTER mart_id SET (n_distinct = 1000);
ALTER TABLE late_arrival_internal.settled_row ALTER mart_id SET (n_distinct = 1000);
ALTER TABLE late_arrival_internal.evidence ALTER mart_id SET (n_distinct = 1000);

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

-- Each control total beside the sums that the last run found for it.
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

-- The control totals given to expect().  Runs only read this table, so adding a total never waits
-- for a run.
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

CREATE FUNCTION late_arrival.close_all(
  marts regclass[], through date, reason text = NULL, force boolean = false)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_close_all' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.close_all IS 'closes several marts on one snapshot, so that they agree';

CREATE FUNCTION late_arrival.reopen(mart regclass, from_date date, reason text, to_date date = NULL)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_reopen' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.reopen IS 'makes final dates provisional again';

CREATE FUNCTION late_arrival.release(
  mart regclass, from_date date, to_date date, reason text,
  scope jsonb = '{}', expected_impact jsonb = NULL, cascade boolean = false)
RETURNS TABLE (mart regclass, run_id bigint, method text, dates integer, inserted bigint,
               updated bigint, deleted bigint, held integer)
AS 'MODULE_PATHNAME', 'late_arrival_release' LANGUAGE c ROWS 1;
COMMENT ON FUNCTION late_arrival.release IS
  'applies the held differences of some dates, which stay final';

CREATE FUNCTION late_arrival.waive(
  mart regclass, from_date date, to_date date, reason text,
  scope jsonb = '{}', expected_impact jsonb = NULL)
RETURNS bigint AS 'MODULE_PATHNAME', 'late_arrival_waive' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.waive IS 'ends the holds of some dates, and publishes nothing';

CREATE FUNCTION late_arrival.carry_forward(
  mart regclass, from_date date, to_date date, post_on date, reason text,
  scope jsonb = '{}', expected_impact jsonb = NULL)
RETURNS bigint AS 'MODULE_PATHNAME', 'late_arrival_carry_forward' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.carry_forward IS
  'ends the holds of some dates by booking their differences on an open one';

CREATE FUNCTION late_arrival.reported(mart anyelement)
RETURNS SETOF anyelement AS 'MODULE_PATHNAME', 'late_arrival_reported' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.reported IS 'a mart with the differences that were carried forward';

CREATE FUNCTION late_arrival.set_approvers(mart regclass, approvers regrole[])
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_set_approvers' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.set_approvers IS
  'names the roles that close, reopen and decide in place of a mart''s owner';

CREATE FUNCTION late_arrival.changed_rows(mart regclass, from_date date, to_date date)
RETURNS TABLE (business_date date, run_id bigint, source regclass, class text, written_by text,
               processed_at timestamptz, old_row jsonb, new_row jsonb, row_count bigint)
AS 'MODULE_PATHNAME', 'late_arrival_changed_rows' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.changed_rows IS 'the source rows behind the differences on final dates';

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

-- date_statuses() gives rows only to those who may read the mart, so this needs no barrier.
CREATE VIEW late_arrival.date_status AS
SELECT t.relation AS mart, s.business_date, s.status, s.is_pending, s.is_held,
       (SELECT count(DISTINCT c.run_id) FROM late_arrival_internal.cause c
        WHERE c.mart_id = t.mart_id AND coalesce(c.is_restatement, c.was_published)
          AND c.business_date = s.business_date)
       + (SELECT count(DISTINCT c.run_id) FROM late_arrival_internal.cause c
          WHERE c.mart_id = t.mart_id AND coalesce(c.is_restatement, c.was_published)
            AND c.business_date IS NULL AND s.business_date IS NULL) AS restatements
FROM late_arrival_internal.named_mart t
CROSS JOIN LATERAL late_arrival_internal.date_statuses(t.mart_id) s;
COMMENT ON VIEW late_arrival.date_status IS 'how far each date of each mart can be relied on';

-- What is held and has not been decided on.  If 100 is published, 125 was waived and the query now
-- gives 130, the impact is 5.  If it gives 100 again, held_row has no row and the impact is -25.
CREATE VIEW late_arrival_internal.undecided_row AS
SELECT h.mart_id, h.business_date, h.grain, h.published, h.actual, h.impact, d.hold,
       h.impact AS whole_impact
FROM late_arrival_internal.held_row h
JOIN late_arrival_internal.date_state d USING (mart_id, business_date)
WHERE NOT EXISTS (SELECT FROM late_arrival_internal.settled_row s
                  WHERE (s.mart_id, s.business_date, jsonb_hash(s.grain), s.grain)
                      = (h.mart_id, h.business_date, jsonb_hash(h.grain), h.grain))
UNION ALL
SELECT s.mart_id, s.business_date, s.grain, now.published, now.actual, rest.impact, s.hold,
       coalesce(h.impact, '{}')
FROM late_arrival_internal.settled_row s
JOIN late_arrival_internal.mart m ON m.mart_id = s.mart_id
LEFT JOIN late_arrival_internal.held_row h
  ON (s.mart_id, s.business_date, jsonb_hash(s.grain), s.grain)
   = (h.mart_id, h.business_date, jsonb_hash(h.grain), h.grain),
LATERAL (SELECT CASE WHEN h.grain IS NULL THEN s.published ELSE h.published END AS published,
                CASE WHEN h.grain IS NULL THEN s.published ELSE h.actual END AS actual) now,
LATERAL (SELECT coalesce(jsonb_object_agg(key, net), '{}') AS impact,
                bool_or(h.impact -> key IS DISTINCT FROM s.impact -> key
                        AND (net = 'NaN' OR abs(net) > CASE WHEN jsonb_typeof(s.actual -> key) = 'number'
                              THEN coalesce(abs((s.actual -> key)::numeric) * (s.tolerance -> key)::numeric, 0)
                              ELSE 0 END)) AS has_moved
         FROM jsonb_object_keys(coalesce(h.impact, s.impact)) key,
         LATERAL (SELECT coalesce((h.impact ->> key)::numeric, 0)
                         - coalesce((s.impact ->> key)::numeric, 0)) AS difference (net)) rest
WHERE rest.has_moved OR (now.actual IS NULL) <> (s.actual IS NULL)
   OR EXISTS (SELECT FROM jsonb_each(now.actual) e,
                          coalesce(s.actual -> e.key, now.published -> e.key, 'null') was
              WHERE e.value <> was AND (jsonb_typeof(e.value), jsonb_typeof(was)) <> ('number', 'number'));

CREATE VIEW late_arrival_internal.readable_hold WITH (security_barrier) AS
SELECT h.mart_id, h.business_date, h.grain, h.published, h.actual, h.impact, h.hold
FROM late_arrival_internal.undecided_row h
JOIN late_arrival_internal.readable_table t ON t.table_id = h.mart_id;

CREATE VIEW late_arrival.held AS
SELECT t.relation AS mart, h.business_date, h.grain, h.published, h.actual, h.impact,
       h.hold AS held_because
FROM late_arrival_internal.named_mart t,
LATERAL (SELECT * FROM late_arrival_internal.readable_hold WHERE mart_id = t.mart_id ORDER BY mart_id) h;
COMMENT ON VIEW late_arrival.held IS 'the differences that wait for a decision';

-- Each mart's last drop_mart(forget => true), or 0.  Only later closes and adjustments count.
CREATE VIEW late_arrival_internal.remembered_mart AS
SELECT p.mart_id, (SELECT coalesce(max(r.run_id), 0) FROM late_arrival_internal.run r
                   WHERE r.mart_id = p.mart_id AND r.action = 'forget') AS forgotten_through
FROM late_arrival_internal.policy p;

-- The adjustments that still count, with the mart's current column names.
CREATE VIEW late_arrival_internal.current_adjustment AS
SELECT a.mart_id, a.run_id, a.business_date, a.post_on,
       late_arrival_internal.renamed(a.grain, since.renames) AS grain,
       late_arrival_internal.renamed(a.impact, since.renames) AS impact
FROM late_arrival_internal.remembered_mart m
JOIN late_arrival_internal.adjustment a ON a.mart_id = m.mart_id AND a.run_id > m.forgotten_through,
LATERAL (SELECT ARRAY(SELECT n.renames FROM late_arrival_internal.renaming n
                      WHERE n.mart_id = a.mart_id AND n.run_id > a.run_id ORDER BY n.run_id)
        ) AS since (renames);

CREATE VIEW late_arrival_internal.readable_adjustment WITH (security_barrier) AS
SELECT a.mart_id, a.run_id, a.business_date, a.post_on, a.grain, a.impact
FROM late_arrival_internal.current_adjustment a
JOIN late_arrival_internal.readable_table t ON t.table_id = a.mart_id;

CREATE VIEW late_arrival.adjustments AS
SELECT t.relation AS mart, a.run_id, a.business_date, a.post_on, a.grain, a.impact
FROM late_arrival_internal.named_mart t,
LATERAL (SELECT * FROM late_arrival_internal.readable_adjustment WHERE mart_id = t.mart_id ORDER BY mart_id) a;
COMMENT ON VIEW late_arrival.adjustments IS
  'the differences that were waived or carried forward, and their reversals';

CREATE VIEW late_arrival.closes WITH (security_barrier) AS
SELECT t.relation AS mart, r.run_id, r.to_date AS through, r.started_at AS closed_at,
       r.run_by AS closed_by, r.reason, encode(c.digest, 'hex') AS digest
FROM late_arrival_internal.remembered_mart m
JOIN late_arrival_internal.readable_table t ON t.table_id = m.mart_id
JOIN late_arrival_internal.run r ON r.mart_id = m.mart_id AND r.run_id > m.forgotten_through
LEFT JOIN late_arrival_internal.chain c ON c.mart_id = r.mart_id AND c.run_id = r.run_id
WHERE r.action = 'close';
COMMENT ON VIEW late_arrival.closes IS 'each close, who signed it, and the audit''s digest at that point';

CREATE VIEW late_arrival.control_totals WITH (security_barrier) AS
SELECT t.relation AS mart, c.business_date, c.scope, c.expected, c.actual, c.matches
FROM late_arrival_internal.mart m
JOIN late_arrival_internal.readable_table t ON t.table_id = m.mart_id
CROSS JOIN LATERAL late_arrival_internal.checked_totals(t.table_id) c;
COMMENT ON VIEW late_arrival.control_totals IS 'each control total, beside what the query gives';

-- A row for each date that a run changed.  The impact is normally stored in "cause".  It is summed
-- from the audit rows only for runs that were restored from a dump of version 0.1.0.
CREATE VIEW late_arrival_internal.changed_date AS
SELECT d.mart_id, d.business_date, d.run_id, d.rows_changed, d.was_published, d.is_restatement,
       d.kinds, d.source_ids, d.writers, d.row_counts,
       coalesce(d.impact, (
         SELECT coalesce(jsonb_object_agg(measure, total), '{}')
         FROM (SELECT e.key AS measure, sum(e.value::numeric) AS total
               FROM (SELECT a.impact FROM late_arrival_internal.restatement a
                     WHERE a.mart_id = d.mart_id AND a.run_id = d.run_id
                       AND a.business_date = d.business_date
                     UNION ALL
                     SELECT a.impact FROM late_arrival_internal.restatement a
                     WHERE a.mart_id = d.mart_id AND a.run_id = d.run_id
                       AND a.business_date IS NULL AND d.business_date IS NULL) rows_of_date,
                    jsonb_each_text(rows_of_date.impact) e
               GROUP BY e.key) totals)) AS impact
FROM (SELECT mart_id, business_date, run_id, rows_changed, was_published,
             coalesce(is_restatement, was_published) AS is_restatement, impact,
             array_agg(kind) AS kinds, array_agg(source_id) AS source_ids,
             array_agg(written_by) AS writers, array_agg(row_count) AS row_counts
      FROM late_arrival_internal.cause
      GROUP BY 1, 2, 3, 4, 5, 6, 7) d;

-- A cause shows its table, author and count only to those who can read that table.
CREATE VIEW late_arrival_internal.readable_change WITH (security_barrier) AS
SELECT d.mart_id, d.business_date, d.run_id, d.rows_changed, d.was_published, d.is_restatement,
       (SELECT r.started_at FROM late_arrival_internal.run r WHERE r.run_id = d.run_id) AS recorded_at,
       (SELECT r.run_by FROM late_arrival_internal.run r WHERE r.run_id = d.run_id) AS run_by,
       (SELECT r.reason FROM late_arrival_internal.run r WHERE r.run_id = d.run_id) AS reason,
       late_arrival_internal.renamed(d.impact, ARRAY(
         SELECT n.renames FROM late_arrival_internal.renaming n
         WHERE n.mart_id = d.mart_id AND n.run_id > d.run_id ORDER BY n.run_id)) AS impact,
       (SELECT jsonb_agg(jsonb_build_object(
                 'kind', c.kind,
                 'source', CASE WHEN c.source_id <> d.mart_id THEN s.table_name END,
                 'written_by', CASE WHEN s.table_id IS NOT NULL THEN nullif(c.written_by, '') END,
                 'rows', CASE WHEN s.table_id IS NOT NULL THEN nullif(c.row_count, 0) END)
                 ORDER BY c.kind, s.table_name, c.written_by)
        FROM unnest(d.kinds, d.source_ids, d.writers, d.row_counts)
             AS c (kind, source_id, written_by, row_count)
        LEFT JOIN LATERAL (SELECT table_id, table_name FROM late_arrival_internal.readable_table
                           WHERE table_id = c.source_id OFFSET 0) s ON true) AS causes
FROM late_arrival_internal.changed_date d
JOIN late_arrival_internal.readable_table t ON t.table_id = d.mart_id;

CREATE VIEW late_arrival.restatements AS
SELECT t.relation AS mart, d.business_date, d.run_id, d.recorded_at, d.run_by, d.reason,
       d.rows_changed, d.impact, d.causes, NOT d.was_published AS is_first_publication,
       d.is_restatement
FROM late_arrival_internal.named_mart t,
LATERAL (SELECT * FROM late_arrival_internal.readable_change WHERE mart_id = t.mart_id ORDER BY mart_id) d;
COMMENT ON VIEW late_arrival.restatements IS
  'each date that a run changed, by how much, and the writes behind it';
