
-- Sources ---------------------------------------------------------------------------------------

-- The WHEN clauses of the capture triggers, and the function that those triggers run.
CREATE FUNCTION late_arrival_internal.note_insert(tid) RETURNS boolean
AS 'MODULE_PATHNAME', 'late_arrival_note_insert' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.note_update(tid, tid) RETURNS boolean
AS 'MODULE_PATHNAME', 'late_arrival_note_update' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.note_delete(VARIADIC "any") RETURNS boolean
AS 'MODULE_PATHNAME', 'late_arrival_note_delete' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.write_marks() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_write_marks' LANGUAGE c;

-- The same for the triggers that version 0.1.0 created.  They can outlast an update, and a dump of
-- that version creates them again.
CREATE FUNCTION late_arrival_internal.count_insert(VARIADIC "any") RETURNS boolean
AS 'MODULE_PATHNAME', 'late_arrival_count_insert' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.count_update(VARIADIC "any") RETURNS boolean
AS 'MODULE_PATHNAME', 'late_arrival_count_update' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.count_delete(VARIADIC "any") RETURNS boolean
AS 'MODULE_PATHNAME', 'late_arrival_count_delete' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.capture_row() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_capture_row' LANGUAGE c;

CREATE FUNCTION late_arrival_internal.capture_truncate() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_capture_truncate' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.count_truncated() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_count_truncated' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.stamp_row() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_stamp_row' LANGUAGE c;

CREATE FUNCTION late_arrival.track(
  source regclass, business_date text, arrived_at text = NULL, modified_at text = NULL,
  late_after integer = 2, time_zone text = 'UTC', class_column text = NULL, lag_column text = NULL,
  capture text = 'trigger', overlap interval = '5 minutes', full_scan_every interval = '1 day',
  date_encoding text = 'yyyymmdd', expect_every interval = NULL)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_track' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.track IS
  'classifies every write to a table and records the business dates that it touches';

CREATE FUNCTION late_arrival.untrack(source regclass)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_untrack' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.untrack IS 'stops tracking a table that no mart reads';

CREATE FUNCTION late_arrival.touch(source regclass, from_date date = NULL, to_date date = NULL)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_touch' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.touch IS
  'marks dates as changed, so that marts recompute them; a NULL end is open';

CREATE FUNCTION late_arrival.classify(
  business_date date, arrival_date date, was_modified boolean = false, late_after integer = 2)
RETURNS text AS 'MODULE_PATHNAME', 'late_arrival_classify' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION late_arrival.classify IS 'the class of a row with these dates';

CREATE FUNCTION late_arrival.classified(source anyelement, arrived_since timestamptz = NULL)
RETURNS TABLE (fact anyelement, business_date date, lag_days integer, class text, sequence bigint,
               is_out_of_order boolean)
AS 'MODULE_PATHNAME', 'late_arrival_classified' LANGUAGE c STABLE;
COMMENT ON FUNCTION late_arrival.classified IS
  'the rows of a source with their class, in order of business date and arrival';

CREATE VIEW late_arrival.sources WITH (security_barrier) AS
SELECT t.relation AS source, s.business_date, s.arrived_at, s.modified_at, s.late_after,
       s.time_zone, s.class_column, s.lag_column,
       CASE WHEN s.overlap IS NULL THEN 'trigger' ELSE 'watermark' END AS capture,
       justify_hours(s.overlap * interval '1 microsecond') AS overlap,
       justify_hours(s.full_scan_every * interval '1 microsecond') AS full_scan_every,
       r.retired_before, coalesce(e.encoding, 'yyyymmdd') AS date_encoding, w.expect_every
FROM late_arrival_internal.source s
LEFT JOIN late_arrival_internal.retention r USING (source_id)
LEFT JOIN late_arrival_internal.date_encoding e ON e.table_id = s.source_id
LEFT JOIN late_arrival_internal.write_interval w USING (source_id)
JOIN late_arrival_internal.readable_table t ON t.table_id = s.source_id
WHERE s.business_date IS NOT NULL;
COMMENT ON VIEW late_arrival.sources IS 'tracked tables and their configuration';

CREATE VIEW late_arrival_internal.all_arrivals AS
SELECT source_id, business_date, arrival_date, class, row_count
FROM late_arrival_internal.arrival
UNION ALL
SELECT source_id, first_day, arrival_date, kind, row_count
FROM late_arrival_internal.journal
WHERE arrival_date IS NOT NULL;

CREATE VIEW late_arrival.arrival_stats WITH (security_barrier) AS
SELECT t.relation AS source, a.business_date, a.arrival_date,
       a.arrival_date - a.business_date AS lag_days, a.class, sum(a.row_count)::bigint AS row_count
FROM late_arrival_internal.all_arrivals a
JOIN late_arrival_internal.source s USING (source_id)
JOIN late_arrival_internal.readable_table t ON t.table_id = a.source_id
GROUP BY a.source_id, t.relation, a.business_date, a.arrival_date, a.class;
COMMENT ON VIEW late_arrival.arrival_stats IS
  'exact counts of written rows by business date, arrival date and class';

CREATE FUNCTION late_arrival_internal.unpack_late_rows(columns text, changes text, time_zone text)
RETURNS TABLE (business_date date, arrived_at timestamptz, lag_days integer, class text,
               old_row jsonb, new_row jsonb)
AS 'MODULE_PATHNAME', 'late_arrival_unpack_late_rows' LANGUAGE c STABLE STRICT ROWS 20;

CREATE VIEW late_arrival.late_rows WITH (security_barrier) AS
SELECT t.relation AS source, r.business_date, r.arrived_at, b.processed_at, b.written_by,
       r.lag_days, r.class, r.old_row, r.new_row
FROM late_arrival_internal.late_batch b
JOIN late_arrival_internal.source s USING (source_id)
JOIN late_arrival_internal.readable_table t ON t.table_id = b.source_id,
LATERAL late_arrival_internal.unpack_late_rows(b.columns, b.changes, s.time_zone) r;
COMMENT ON VIEW late_arrival.late_rows IS 'recent inserts, updates and deletes that came late';
