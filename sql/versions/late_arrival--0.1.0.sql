\echo Use "CREATE EXTENSION late_arrival" to load this file. \quit

-- Whoever owns the schema could replace the functions that superusers call.
DO $$
BEGIN
  IF NOT (SELECT r.rolsuper
          FROM pg_catalog.pg_namespace n
          JOIN pg_catalog.pg_roles r ON r.oid OPERATOR(pg_catalog.=) n.nspowner
          WHERE n.nspname OPERATOR(pg_catalog.=) 'late_arrival') THEN
    RAISE EXCEPTION 'schema "late_arrival" must belong to a superuser'
      USING ERRCODE = 'insufficient_privilege', HINT = 'Drop the schema, or change its owner.';
  END IF;
END
$$;

SET LOCAL search_path = pg_catalog, pg_temp;

GRANT USAGE ON SCHEMA late_arrival TO PUBLIC;

-- Nobody is granted USAGE: users reach these objects through the interface's views and triggers.
-- The tables have no foreign keys, so that a restore may load them in any order.
CREATE SCHEMA late_arrival_internal;
COMMENT ON SCHEMA late_arrival_internal IS 'state of the late_arrival extension; not an interface';

-- Catalog ---------------------------------------------------------------------------------------

CREATE SEQUENCE late_arrival_internal.table_id_seq AS integer;

-- Sources, marts and their partitions.  Event triggers keep the names current.
CREATE TABLE late_arrival_internal.known_table (
  table_id integer PRIMARY KEY DEFAULT nextval('late_arrival_internal.table_id_seq'),
  schema_name text COLLATE "C" NOT NULL,
  table_name text COLLATE "C" NOT NULL,
  dropped boolean NOT NULL DEFAULT false,
  -- The name at the last set-up call, which a replacement inherits by.  NULL for a partition.
  declared_schema text COLLATE "C",
  declared_name text COLLATE "C",
  -- Who may read and inherit the history once the table is gone.
  owner_name text COLLATE "C" NOT NULL
);
CREATE INDEX ON late_arrival_internal.known_table (table_name);
CREATE INDEX ON late_arrival_internal.known_table (declared_name);

-- A table whose writes are captured.  Without a business date, it is only joined by some mart.
CREATE TABLE late_arrival_internal.source (
  source_id integer PRIMARY KEY,
  business_date text,
  arrived_at text,
  modified_at text,
  late_after integer NOT NULL,
  time_zone text NOT NULL,
  class_column text,
  lag_column text,
  -- In microseconds.  With an overlap, the table is polled and has no triggers.
  overlap bigint,
  full_scan_every bigint
);

-- The partitions of a source or mart when last seen, with the business dates that each can hold.
CREATE TABLE late_arrival_internal.partition (
  root_id integer,
  partition_id integer,
  first_day date NOT NULL,
  last_day date NOT NULL,
  has_undated boolean NOT NULL,
  PRIMARY KEY (root_id, partition_id)
);

CREATE TABLE late_arrival_internal.mart (
  mart_id integer PRIMARY KEY,
  -- The view definition_<mart_id> is what runs.  This is its text, for when a table is replaced.
  query text NOT NULL,
  date_column text,
  grain text[] NOT NULL,
  every interval,
  refreshed_column text,
  time_zone text NOT NULL
);

-- What makes a mart's dates final.  The row outlives the mart, as its audit does.
CREATE TABLE late_arrival_internal.policy (
  mart_id integer PRIMARY KEY,
  horizon integer,
  past_horizon text NOT NULL,
  publish text NOT NULL,
  expected_scopes integer NOT NULL,
  -- As create_mart was last given it.  Repeating that call does not undo a reopening.
  declared_close date,
  closed_through date NOT NULL,
  aged_through date NOT NULL,
  reopened_from date[] NOT NULL,
  reopened_on date[] NOT NULL
);

-- Rows before the date may be purged.
CREATE TABLE late_arrival_internal.retention (
  source_id integer PRIMARY KEY,
  retired_before date NOT NULL
);

-- The tables that a consumer reads.
CREATE TABLE late_arrival_internal.subscription (
  consumer_id integer,
  source_id integer,
  PRIMARY KEY (consumer_id, source_id)
);
CREATE INDEX ON late_arrival_internal.subscription (source_id);

-- How far a mart has got.  Only the holder of the mart's lock writes its row.
CREATE TABLE late_arrival_internal.consumer (
  consumer_id integer PRIMARY KEY,
  acknowledged int8multirange NOT NULL DEFAULT '{}',
  last_run_at timestamptz,
  failures integer NOT NULL DEFAULT 0,
  retry_at timestamptz,
  last_error text
);

-- Has a row once the extension is in use.  pg_dump leaves the row behind, which is how a restored
-- database knows that it is paused.
CREATE TABLE late_arrival_internal.activation (activated_at timestamptz NOT NULL);

CREATE VIEW late_arrival_internal.located_table AS
SELECT k.*, c.oid AS table_oid, c.relnamespace AS schema_oid, c.relowner AS owner_oid
FROM late_arrival_internal.known_table k
LEFT JOIN (pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace)
  ON c.relname = k.table_name::name AND n.nspname = k.schema_name::name AND NOT k.dropped;

-- The tables of which the current role may see every row.  Each view of the interface is a
-- security barrier over a join with this one.
CREATE VIEW late_arrival_internal.readable_table AS
SELECT t.table_id, t.table_oid::regclass AS relation, t.schema_name, t.table_name, t.owner_oid
FROM late_arrival_internal.located_table t
WHERE CASE
  WHEN t.table_oid IS NOT NULL THEN
    has_schema_privilege(t.schema_oid, 'USAGE') AND has_table_privilege(t.table_oid, 'SELECT')
    AND NOT row_security_active(t.table_oid)
  ELSE pg_has_role('pg_read_all_data', 'USAGE')
    OR pg_has_role(to_regrole(quote_ident(t.owner_name)), 'USAGE')
  END;

-- Journal ---------------------------------------------------------------------------------------

CREATE SEQUENCE late_arrival_internal.mark_id_seq;

-- A mark says that some dates of a table changed.  Writers only append; only tidying deletes.
-- The library writes this table and late_batch by position.
CREATE TABLE late_arrival_internal.journal (
  mark_id bigint NOT NULL,
  source_id integer NOT NULL,
  -- The only consumer that the mark is for, or NULL for all.  A mart's own id on both sides
  -- makes the dates the mart's.
  consumer_id integer,
  -- Both NULL for undated rows.  Either may be infinite; if both are, undated rows are meant too.
  first_day date,
  last_day date,
  row_count bigint NOT NULL,
  first_written_at timestamptz NOT NULL,
  last_written_at timestamptz NOT NULL,
  -- Set when the rows count in the arrival statistics.
  arrival_date date,
  kind text NOT NULL,
  written_by text NOT NULL,
  -- The dimension on whose account the rows changed.
  via_id integer,
  -- Where to look for the rows themselves, in late_batch or member_change.
  batch_id bigint
);
CREATE INDEX ON late_arrival_internal.journal (source_id);

-- The counts of the marks that have left the journal.
CREATE TABLE late_arrival_internal.arrival (
  source_id integer NOT NULL,
  business_date date,
  arrival_date date NOT NULL,
  class text NOT NULL,
  row_count bigint NOT NULL,
  UNIQUE NULLS NOT DISTINCT (source_id, business_date, arrival_date, class)
);

-- How often marks have left the journal.  A new consumer asks whether any did since its snapshot.
CREATE TABLE late_arrival_internal.tidied (source_id integer PRIMARY KEY, rounds bigint NOT NULL);

-- The late rows of a statement, in one or more parts.  src/capture/late_batch.hpp has the format.
CREATE TABLE late_arrival_internal.late_batch (
  source_id integer NOT NULL,
  batch_id bigint NOT NULL,
  processed_at timestamptz NOT NULL,
  written_by text NOT NULL,
  row_count integer NOT NULL,
  columns text NOT NULL,
  changes text NOT NULL
) WITH (toast_tuple_target = 8160);
CREATE INDEX ON late_arrival_internal.late_batch (source_id, batch_id);

-- The newest batch that a source had when its late rows were last cut down to their cap.
CREATE TABLE late_arrival_internal.capped (source_id integer PRIMARY KEY, batch_id bigint NOT NULL);

-- How far a mart has read a polled source.  Consumer 0 is the arrival statistics.
CREATE TABLE late_arrival_internal.watermark (
  source_id integer,
  consumer_id integer,
  watermark timestamptz NOT NULL,
  scanned_at timestamptz NOT NULL,
  PRIMARY KEY (source_id, consumer_id)
);

-- The rows that the next poll will read again.  Undated ones go under -infinity.
CREATE TABLE late_arrival_internal.seen (
  source_id integer NOT NULL,
  consumer_id integer NOT NULL,
  slice timestamptz NOT NULL,
  business_date date NOT NULL,
  arrival_date date NOT NULL,
  kind text NOT NULL,
  row_count bigint NOT NULL,
  hash bigint NOT NULL
);
CREATE INDEX ON late_arrival_internal.seen (source_id, consumer_id);

CREATE FUNCTION late_arrival_internal.is_own_transaction(xid) RETURNS boolean
AS 'MODULE_PATHNAME', 'late_arrival_is_own_transaction' LANGUAGE c STABLE STRICT;

CREATE FUNCTION late_arrival_internal.touched_set()
RETURNS TABLE (source_id integer, business_date date, first_touched_at timestamptz,
               row_count bigint)
AS 'MODULE_PATHNAME', 'late_arrival_touched_set' LANGUAGE c;

CREATE VIEW late_arrival.touched WITH (security_barrier) AS
SELECT t.relation AS source, s.business_date, s.first_touched_at, s.row_count
FROM late_arrival_internal.touched_set() s
JOIN late_arrival_internal.readable_table t ON t.table_id = s.source_id;
COMMENT ON VIEW late_arrival.touched IS
  'dates written since the background worker last looked, from shared memory';

-- Sources ---------------------------------------------------------------------------------------

-- The WHEN clauses of the capture triggers.  They are not STRICT, so that they see undated rows.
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
CREATE FUNCTION late_arrival_internal.stamp_row() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_stamp_row' LANGUAGE c;

CREATE FUNCTION late_arrival.track(
  source regclass, business_date text, arrived_at text = NULL, modified_at text = NULL,
  late_after integer = 2, time_zone text = 'UTC', class_column text = NULL, lag_column text = NULL,
  capture text = 'trigger', overlap interval = '5 minutes', full_scan_every interval = '1 day')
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
       r.retired_before
FROM late_arrival_internal.source s
LEFT JOIN late_arrival_internal.retention r USING (source_id)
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

-- Audit -----------------------------------------------------------------------------------------

CREATE SEQUENCE late_arrival_internal.run_id_seq;
CREATE SEQUENCE late_arrival_internal.audit_id_seq;
CREATE SEQUENCE late_arrival_internal.alert_id_seq;

CREATE TABLE late_arrival_internal.run (
  run_id bigint PRIMARY KEY,
  mart_id integer NOT NULL,
  started_at timestamptz NOT NULL,
  finished_at timestamptz NOT NULL,
  run_by text NOT NULL,
  reason text,
  method text NOT NULL,
  dates integer NOT NULL,
  inserted bigint NOT NULL,
  updated bigint NOT NULL,
  deleted bigint NOT NULL,
  -- reconcile, close, reopen, release; or fill, the first run on a new table, with no audit rows.
  action text NOT NULL,
  from_date date,
  to_date date
);
CREATE INDEX ON late_arrival_internal.run (mart_id, started_at);

CREATE TABLE late_arrival_internal.restatement (
  audit_id bigint NOT NULL DEFAULT nextval('late_arrival_internal.audit_id_seq'),
  run_id bigint NOT NULL,
  recorded_at timestamptz NOT NULL,
  mart_id integer NOT NULL,
  business_date date,
  change text NOT NULL,
  grain jsonb NOT NULL,
  before jsonb,
  after jsonb,
  impact jsonb NOT NULL
);
CREATE INDEX ON late_arrival_internal.restatement (mart_id, business_date, run_id);
CREATE INDEX ON late_arrival_internal.restatement (mart_id, run_id, business_date);

-- What made a run change a date.  The last two columns are the same for all the date's causes.
CREATE TABLE late_arrival_internal.cause (
  run_id bigint NOT NULL,
  mart_id integer NOT NULL,
  business_date date,
  kind text NOT NULL,
  source_id integer NOT NULL,
  written_by text NOT NULL,
  row_count bigint NOT NULL,
  rows_changed bigint NOT NULL,
  was_published boolean NOT NULL
);
CREATE INDEX ON late_arrival_internal.cause (mart_id, business_date);

CREATE TABLE late_arrival_internal.alert (
  alert_id bigint PRIMARY KEY DEFAULT nextval('late_arrival_internal.alert_id_seq'),
  raised_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  kind text NOT NULL,
  table_id integer NOT NULL,
  business_date date,
  row_count bigint,
  message text NOT NULL
);
CREATE INDEX ON late_arrival_internal.alert (table_id, raised_at);

CREATE VIEW late_arrival.runs WITH (security_barrier) AS
SELECT r.run_id, t.relation AS mart, r.started_at, r.finished_at, r.run_by, r.reason, r.method,
       r.dates, r.inserted, r.updated, r.deleted,
       t.table_name AS mart_name, t.schema_name AS mart_schema, r.action, r.from_date, r.to_date
FROM late_arrival_internal.run r
JOIN late_arrival_internal.readable_table t ON t.table_id = r.mart_id;
COMMENT ON VIEW late_arrival.runs IS 'every run that had work to do; append-only';

CREATE VIEW late_arrival.audit WITH (security_barrier) AS
SELECT a.audit_id, a.run_id, t.relation AS mart, a.business_date, a.grain, a.change, a.before,
       a.after, a.impact, a.recorded_at, t.table_name AS mart_name, t.schema_name AS mart_schema
FROM late_arrival_internal.restatement a
JOIN late_arrival_internal.readable_table t ON t.table_id = a.mart_id;
COMMENT ON VIEW late_arrival.audit IS 'every mart row that a run changed; append-only';

CREATE VIEW late_arrival.alerts WITH (security_barrier) AS
SELECT a.alert_id, a.raised_at, a.kind, t.relation, a.business_date, a.row_count, a.message
FROM late_arrival_internal.alert a
JOIN late_arrival_internal.readable_table t USING (table_id);
COMMENT ON VIEW late_arrival.alerts IS
  'what needs a person''s attention; also announced on the channel late_arrival';

CREATE FUNCTION late_arrival_internal.refuse_change() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_refuse_change' LANGUAGE c;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON late_arrival_internal.run
EXECUTE FUNCTION late_arrival_internal.refuse_change();
ALTER TABLE late_arrival_internal.run ENABLE ALWAYS TRIGGER append_only;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON late_arrival_internal.restatement
EXECUTE FUNCTION late_arrival_internal.refuse_change();
ALTER TABLE late_arrival_internal.restatement ENABLE ALWAYS TRIGGER append_only;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON late_arrival_internal.cause
EXECUTE FUNCTION late_arrival_internal.refuse_change();
ALTER TABLE late_arrival_internal.cause ENABLE ALWAYS TRIGGER append_only;

CREATE TRIGGER append_only INSTEAD OF INSERT OR UPDATE OR DELETE ON late_arrival.runs
FOR EACH ROW EXECUTE FUNCTION late_arrival_internal.refuse_change();
CREATE TRIGGER append_only INSTEAD OF INSERT OR UPDATE OR DELETE ON late_arrival.audit
FOR EACH ROW EXECUTE FUNCTION late_arrival_internal.refuse_change();

-- Marts -----------------------------------------------------------------------------------------

CREATE FUNCTION late_arrival_internal.guard_mart() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_guard_mart' LANGUAGE c;

CREATE FUNCTION late_arrival.create_mart(
  mart text, query text, date_column text = NULL, grain text[] = NULL,
  every interval = '1 minute', refreshed_column text = NULL,
  horizon integer = NULL, past_horizon text = 'hold', closed_through date = NULL,
  publish text = 'always', expected_scopes integer = 1)
RETURNS regclass AS 'MODULE_PATHNAME', 'late_arrival_create_mart' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.create_mart IS
  'creates, adopts or redefines a table that is kept equal to a query';

CREATE FUNCTION late_arrival.drop_mart(mart regclass, keep_table boolean = false)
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
                END) AS last_error
FROM late_arrival_internal.mart m
JOIN late_arrival_internal.policy p USING (mart_id)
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

-- Subtotals -------------------------------------------------------------------------------------

-- A mart has a row here while its subtotals are those of its query as of its last run.
CREATE TABLE late_arrival_internal.subtotal_layout (
  mart_id integer PRIMARY KEY,
  layout text NOT NULL
);

-- The groups of a date, in one or more parts: their keys and subtotals, packed.
CREATE TABLE late_arrival_internal.subtotal (
  mart_id integer NOT NULL,
  business_date date,
  groups text NOT NULL
) WITH (toast_tuple_target = 8160);
CREATE INDEX ON late_arrival_internal.subtotal (mart_id, business_date);

-- Consumers that do their own MERGE --------------------------------------------------------------

-- Its id comes from the tables' sequence, and has rows in "consumer" and "subscription" too.
CREATE TABLE late_arrival_internal.claimant (
  consumer_id integer PRIMARY KEY,
  source_id integer NOT NULL,
  name text NOT NULL,
  owner_name text NOT NULL,
  -- Every date that it was ever given, since it may hold rows of a date that the source has lost.
  given datemultirange NOT NULL DEFAULT '{}',
  given_undated boolean NOT NULL DEFAULT false,
  UNIQUE (source_id, name)
);

CREATE FUNCTION late_arrival.claim_dates(source regclass, consumer text)
RETURNS SETOF date AS 'MODULE_PATHNAME', 'late_arrival_claim_dates' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION late_arrival.claim_dates IS
  'the dates touched since a consumer''s last committed claim, with a NULL for undated rows';

CREATE FUNCTION late_arrival.drop_consumer(source regclass, consumer text)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_drop_consumer' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.drop_consumer IS
  'forgets a consumer, so that its next claim gives all dates';

CREATE VIEW late_arrival.consumers WITH (security_barrier) AS
SELECT t.relation AS source, n.name AS consumer, n.owner_name AS owner,
       c.last_run_at AS last_claimed_at
FROM late_arrival_internal.claimant n
JOIN late_arrival_internal.consumer c USING (consumer_id)
JOIN late_arrival_internal.readable_table t ON t.table_id = n.source_id;
COMMENT ON VIEW late_arrival.consumers IS 'who claims dates, and when each last got any';

-- Finality --------------------------------------------------------------------------------------

-- The dates that the last run to recompute them left held, unpublished or complete.  Like the next
-- three tables, it is written only under the mart's lock.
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
CREATE INDEX ON late_arrival_internal.held_row (mart_id, business_date);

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
  matches boolean NOT NULL
);
CREATE INDEX ON late_arrival_internal.checked_total (mart_id, business_date);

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
-- Insight ---------------------------------------------------------------------------------------

CREATE FUNCTION late_arrival.completeness(source regclass, as_of date = NULL, measure text = NULL)
RETURNS TABLE (business_date date, so_far numeric, expected numeric, fraction numeric)
AS 'MODULE_PATHNAME', 'late_arrival_completeness' LANGUAGE c STABLE;
COMMENT ON FUNCTION late_arrival.completeness IS
  'estimates how much of each business date has arrived, by the chain ladder';

CREATE FUNCTION late_arrival.suggest_horizon(source regclass, coverage numeric = 0.99)
RETURNS integer AS 'MODULE_PATHNAME', 'late_arrival_suggest_horizon' LANGUAGE c STABLE;
COMMENT ON FUNCTION late_arrival.suggest_horizon IS
  'the fewest days within which this share of a source''s inserts, updates and deletes came';

CREATE VIEW late_arrival.mart_sources WITH (security_barrier) AS
WITH RECURSIVE input (mart_id, table_id) AS (
  SELECT m.mart_id, s.source_id
  FROM late_arrival_internal.mart m
  JOIN late_arrival_internal.subscription s ON s.consumer_id = m.mart_id
  UNION
  SELECT i.mart_id, s.source_id
  FROM input i
  JOIN late_arrival_internal.subscription s ON s.consumer_id = i.table_id)
SELECT m.relation AS mart, t.relation AS source
FROM input i
JOIN late_arrival_internal.source s ON s.source_id = i.table_id
JOIN late_arrival_internal.readable_table m ON m.table_id = i.mart_id
JOIN late_arrival_internal.readable_table t ON t.table_id = i.table_id
WHERE s.business_date IS NOT NULL
  AND NOT EXISTS (SELECT FROM late_arrival_internal.mart WHERE mart_id = i.table_id);
COMMENT ON VIEW late_arrival.mart_sources IS
  'the tracked tables that each mart reads, directly or through other marts';

-- The inserts, updates and deletes that have a lag to speak of.
CREATE VIEW late_arrival_internal.dated_write AS
SELECT t.relation AS source, a.arrival_date, a.arrival_date - a.business_date AS lag_days,
       a.arrival_date - a.business_date > s.late_after AS is_late, a.row_count
FROM late_arrival_internal.all_arrivals a
JOIN late_arrival_internal.source s USING (source_id)
JOIN late_arrival_internal.readable_table t ON t.table_id = a.source_id
WHERE a.business_date IS NOT NULL AND a.class <> 'backfill' AND a.row_count > 0
  AND s.business_date IS NOT NULL AND t.relation IS NOT NULL;

CREATE VIEW late_arrival.late_rate WITH (security_barrier) AS
SELECT source, arrival_date, sum(row_count)::bigint AS row_count,
       sum(row_count * is_late::integer)::bigint AS late_count,
       sum(row_count * is_late::integer) / sum(row_count) AS late_rate
FROM late_arrival_internal.dated_write
GROUP BY source, arrival_date;
COMMENT ON VIEW late_arrival.late_rate IS
  'the share of each day''s inserts, updates and deletes that came late';

CREATE VIEW late_arrival.lag_distribution WITH (security_barrier) AS
SELECT source, lag_days, is_late, sum(row_count)::bigint AS row_count,
       sum(row_count) / sum(sum(row_count)) OVER whole AS share,
       sum(sum(row_count)) OVER (whole ORDER BY lag_days)
         / sum(sum(row_count)) OVER whole AS cumulative_share
FROM late_arrival_internal.dated_write
GROUP BY source, lag_days, is_late
WINDOW whole AS (PARTITION BY source);
COMMENT ON VIEW late_arrival.lag_distribution IS
  'how many inserts, updates and deletes came with each lag';

-- NaN and the infinities are strings in jsonb, and have no place in a sum.
CREATE VIEW late_arrival.restatement_impact WITH (security_barrier) AS
SELECT r.mart, r.business_date, i.key AS measure,
       sum(greatest(i.value::numeric, 0)) AS increase, sum(least(i.value::numeric, 0)) AS decrease,
       sum(i.value::numeric) AS net
FROM late_arrival.restatements r
CROSS JOIN LATERAL jsonb_each(r.impact) i
WHERE NOT r.is_first_publication AND r.mart IS NOT NULL AND jsonb_typeof(i.value) = 'number'
GROUP BY r.mart, r.business_date, i.key;
COMMENT ON VIEW late_arrival.restatement_impact IS
  'how far each measure of each date has moved since it was first published';

CREATE FUNCTION late_arrival.report(mart regclass)
RETURNS text AS 'MODULE_PATHNAME', 'late_arrival_report' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.report IS
  'one self-contained HTML page on a mart''s arrivals, restatements, dates and holds';


-- Dimensions ------------------------------------------------------------------------------------

-- A dimension also has a row in "source", with no business date.
CREATE TABLE late_arrival_internal.dimension (
  dimension_id integer PRIMARY KEY,
  natural_key text[] NOT NULL,
  surrogate_key text,
  inferred text,
  unknown jsonb NOT NULL,
  valid_from text,
  valid_to text,
  is_current text,
  overwrite text[] NOT NULL
);

-- Both keys are columns of the source.
CREATE TABLE late_arrival_internal.link (
  source_id integer,
  dimension_id integer,
  natural_key text[],
  surrogate_key text,
  PRIMARY KEY (source_id, dimension_id, natural_key)
);

-- The members behind a dimension's mark, for as long as the mark is in the journal.
CREATE TABLE late_arrival_internal.member_change (
  batch_id bigint PRIMARY KEY,
  dimension_id integer NOT NULL,
  -- NULL if rows came or went.
  changed_columns text[],
  -- An object for each row, with its keys by their names.  Empty if there were too many.
  members jsonb NOT NULL
);

CREATE TABLE late_arrival_internal.inferred_member (
  dimension_id integer NOT NULL,
  natural_key jsonb NOT NULL,
  inferred_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  resolved_at timestamptz
);
CREATE INDEX ON late_arrival_internal.inferred_member (dimension_id, natural_key);

-- A change given to merge_dimension that no version shows: a repeat of the version in force, or a
-- delete.  A change that comes later, from before it, ends where it begins.
CREATE TABLE late_arrival_internal.sighting (
  dimension_id integer,
  natural_key jsonb,
  -- A time without a zone is kept as if it were UTC.
  effective_at timestamptz,
  is_deleted boolean NOT NULL,
  PRIMARY KEY (dimension_id, natural_key, effective_at)
);

CREATE FUNCTION late_arrival_internal.resolve_fact() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_resolve_fact' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.lock_members() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_lock_members' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.admit_member() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_admit_member' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.follow_members() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_follow_members' LANGUAGE c;

CREATE FUNCTION late_arrival_internal.is_replicating() RETURNS boolean
AS 'MODULE_PATHNAME', 'late_arrival_is_replicating' LANGUAGE c STABLE;

CREATE FUNCTION late_arrival.track_dimension(
  dimension regclass, natural_key text[], surrogate_key text = NULL, inferred text = 'is_inferred',
  unknown jsonb = '{}', valid_from text = NULL, valid_to text = NULL, is_current text = NULL,
  overwrite text[] = '{}')
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_track_dimension' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.track_dimension IS
  'describes a dimension table, so that facts can be linked to it';

CREATE FUNCTION late_arrival.untrack_dimension(dimension regclass)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_untrack_dimension' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.untrack_dimension IS 'forgets a dimension that no source links';

CREATE FUNCTION late_arrival.link(
  source regclass, dimension regclass, natural_key text[], surrogate_key text = NULL)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_link' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.link IS
  'gives each fact a member of the dimension, a placeholder if need be, and its surrogate key';

CREATE FUNCTION late_arrival.unlink(source regclass, dimension regclass)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_unlink' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.unlink IS 'removes every link from a source to a dimension';

CREATE FUNCTION late_arrival.merge_dimension(
  dimension regclass, changes regclass, effective_at text = NULL, deleted text = NULL)
RETURNS TABLE (inserted bigint, resolved bigint, updated bigint, unchanged bigint,
               facts_repointed bigint)
AS 'MODULE_PATHNAME', 'late_arrival_merge_dimension' LANGUAGE c ROWS 1;
COMMENT ON FUNCTION late_arrival.merge_dimension IS
  'applies changes to a dimension, in whatever order they took effect';

CREATE VIEW late_arrival.dimensions WITH (security_barrier) AS
SELECT t.relation AS dimension, d.natural_key, d.surrogate_key, d.inferred, d.unknown,
       d.valid_from, d.valid_to, d.is_current, d.overwrite
FROM late_arrival_internal.dimension d
JOIN late_arrival_internal.readable_table t ON t.table_id = d.dimension_id;
COMMENT ON VIEW late_arrival.dimensions IS 'tracked dimensions and their configuration';

CREATE VIEW late_arrival.links WITH (security_barrier) AS
SELECT s.relation AS source, d.relation AS dimension, l.natural_key, l.surrogate_key
FROM late_arrival_internal.link l
JOIN late_arrival_internal.readable_table s ON s.table_id = l.source_id
JOIN late_arrival_internal.readable_table d ON d.table_id = l.dimension_id;
COMMENT ON VIEW late_arrival.links IS 'which columns of a source refer to which dimension';

CREATE VIEW late_arrival.inferred_members WITH (security_barrier) AS
SELECT t.relation AS dimension, m.natural_key, m.inferred_at, m.resolved_at
FROM late_arrival_internal.inferred_member m
JOIN late_arrival_internal.readable_table t ON t.table_id = m.dimension_id;
COMMENT ON VIEW late_arrival.inferred_members IS
  'placeholders: since when each has waited, and when its real row came';
-- Feeds and snapshots ---------------------------------------------------------------------------

-- The origin is kept by name alone: it may be a view or belong to someone else, and is often
-- dropped and made again.  Event triggers keep the names current.
CREATE TABLE late_arrival_internal.feed (
  feed text COLLATE "C" PRIMARY KEY,
  target_id integer NOT NULL,
  origin_schema text COLLATE "C" NOT NULL,
  origin_name text COLLATE "C" NOT NULL,
  -- The origin's name at create_feed, for when it is renamed away and dropped.
  declared_schema text COLLATE "C" NOT NULL,
  declared_name text COLLATE "C" NOT NULL,
  modified_at text NOT NULL,
  voided text,
  key text[] NOT NULL,
  -- The target's columns that the origin had at create_feed, and must go on having.
  columns text[] NOT NULL,
  overlap interval NOT NULL,
  time_zone text NOT NULL,
  every interval,
  watermark timestamptz,
  last_run_at timestamptz,
  last_run_by text,
  records_loaded bigint,
  -- How many rows without a modification time the last pull read.
  untimed_rows bigint NOT NULL DEFAULT 0,
  failures integer NOT NULL DEFAULT 0,
  retry_at timestamptz,
  last_error text
);

-- Every load updates its target's row, which makes loads take turns.
CREATE TABLE late_arrival_internal.load_target (
  target_id integer PRIMARY KEY,
  snapshot_taken_at timestamptz
);

-- The newest version of a key, where the target cannot show it: the row was voided, or the target
-- does not keep the modification time.  All the feeds of a target share these.
CREATE TABLE late_arrival_internal.row_version (
  target_id integer,
  key text COLLATE "C",
  version timestamptz NOT NULL,
  PRIMARY KEY (target_id, key)
);

CREATE FUNCTION late_arrival.create_feed(
  feed text, origin regclass, target regclass, modified_at text, key text[] = NULL,
  voided text = NULL, overlap interval = '5 minutes', time_zone text = 'UTC', every interval = NULL)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_create_feed' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.create_feed IS
  'describes how rows come from a table, view or foreign table, by their modification time';

CREATE FUNCTION late_arrival.pull(feed text)
RETURNS TABLE (inserted bigint, updated bigint, deleted bigint, unchanged bigint,
               watermark timestamptz)
AS 'MODULE_PATHNAME', 'late_arrival_pull' LANGUAGE c ROWS 1;
COMMENT ON FUNCTION late_arrival.pull IS 'loads what a feed''s origin has changed since its watermark';

CREATE FUNCTION late_arrival.set_watermark(feed text, watermark timestamptz)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_set_watermark' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.set_watermark IS
  'says where a feed''s next pull begins; NULL reads the whole origin';

CREATE FUNCTION late_arrival.drop_feed(feed text)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_drop_feed' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.drop_feed IS 'forgets a feed, and leaves the rows that it loaded';

CREATE FUNCTION late_arrival.apply_snapshot(
  target regclass, snapshot regclass, key text[] = NULL, taken_at timestamptz = now(),
  on_missing text = 'delete', voided text = NULL, max_missing numeric = 0.1,
  from_date date = NULL, to_date date = NULL)
RETURNS TABLE (inserted bigint, late bigint, updated bigint, deleted bigint, unchanged bigint)
AS 'MODULE_PATHNAME', 'late_arrival_apply_snapshot' LANGUAGE c ROWS 1;
COMMENT ON FUNCTION late_arrival.apply_snapshot IS
  'makes a table match a full export, writing only the rows that differ';

-- An error can quote the origin's rows, so only the target's owner sees it.
CREATE VIEW late_arrival.watermarks WITH (security_barrier) AS
SELECT f.feed, f.watermark, f.last_run_at, f.last_run_by, f.records_loaded,
       (SELECT c.oid::regclass
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relname = f.origin_name::name AND n.nspname = f.origin_schema::name) AS origin,
       t.relation AS target, f.modified_at, f.key, f.voided, f.overlap, f.time_zone, f.every,
       f.failures, f.retry_at,
       CASE WHEN t.relation IS NULL OR pg_has_role(t.owner_oid, 'USAGE') THEN f.last_error END
         AS last_error
FROM late_arrival_internal.feed f
JOIN late_arrival_internal.readable_table t ON t.table_id = f.target_id;
COMMENT ON VIEW late_arrival.watermarks IS
  'feeds: how far each has got, its configuration, and why it is failing';


-- Event triggers --------------------------------------------------------------------------------

CREATE FUNCTION late_arrival_internal.follow_ddl() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'late_arrival_follow_ddl' LANGUAGE c;

CREATE EVENT TRIGGER late_arrival_ddl_end ON ddl_command_end
EXECUTE FUNCTION late_arrival_internal.follow_ddl();
CREATE EVENT TRIGGER late_arrival_drop ON sql_drop
EXECUTE FUNCTION late_arrival_internal.follow_ddl();
CREATE EVENT TRIGGER late_arrival_rewrite ON table_rewrite
EXECUTE FUNCTION late_arrival_internal.follow_ddl();

ALTER EVENT TRIGGER late_arrival_ddl_end ENABLE ALWAYS;
ALTER EVENT TRIGGER late_arrival_drop ENABLE ALWAYS;
ALTER EVENT TRIGGER late_arrival_rewrite ENABLE ALWAYS;

-- What holds for every object above -------------------------------------------------------------

GRANT SELECT ON ALL TABLES IN SCHEMA late_arrival TO PUBLIC;

DO $$
DECLARE
  stored record;
BEGIN
  FOR stored IN
    SELECT oid::pg_catalog.regclass AS name, relname, relkind
    FROM pg_catalog.pg_class
    WHERE relnamespace = 'late_arrival_internal'::pg_catalog.regnamespace AND relkind IN ('r', 'S')
    ORDER BY oid
  LOOP
    IF stored.relname <> 'activation' THEN
      PERFORM pg_catalog.pg_extension_config_dump(stored.name, '');
    END IF;
    -- Without an identity, a publication FOR ALL TABLES would make our updates and deletes fail.
    IF stored.relkind = 'r' THEN
      EXECUTE pg_catalog.format('ALTER TABLE %s REPLICA IDENTITY FULL', stored.name);
    END IF;
  END LOOP;
END
$$;
