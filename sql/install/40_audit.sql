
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
  -- See Action in src/audit/audit.hpp.
  action text NOT NULL,
  from_date date,
  to_date date,
  session_by text,
  details jsonb
);
CREATE INDEX ON late_arrival_internal.run (mart_id, started_at);
CREATE INDEX run_notable_idx ON late_arrival_internal.run (mart_id, run_id)
WHERE action <> 'reconcile' OR details IS NOT NULL;

-- How many rows of "run" each mart has.
CREATE TABLE late_arrival_internal.run_count (
  mart_id integer PRIMARY KEY,
  runs bigint NOT NULL
) WITH (fillfactor = 50);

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

-- What made a run change a date.  The last four columns are the same for all the date's causes.
CREATE TABLE late_arrival_internal.cause (
  run_id bigint NOT NULL,
  mart_id integer NOT NULL,
  business_date date,
  kind text NOT NULL,
  source_id integer NOT NULL,
  written_by text NOT NULL,
  row_count bigint NOT NULL,
  rows_changed bigint NOT NULL,
  was_published boolean NOT NULL,
  -- Both are NULL in a dump of version 0.1.0.
  is_restatement boolean,
  impact jsonb
);
CREATE INDEX ON late_arrival_internal.cause (mart_id, business_date);

-- A difference that was waived or carried forward, or the reversal of one.
CREATE TABLE late_arrival_internal.adjustment (
  audit_id bigint NOT NULL,
  run_id bigint NOT NULL,
  mart_id integer NOT NULL,
  business_date date NOT NULL,
  post_on date,
  grain jsonb NOT NULL,
  impact jsonb NOT NULL
);
CREATE INDEX ON late_arrival_internal.adjustment (mart_id, business_date);

-- A row for each run: see src/audit/chain.hpp.
CREATE TABLE late_arrival_internal.chain (
  mart_id integer,
  run_id bigint,
  digest bytea NOT NULL,
  -- The digests of the run's audit rows and of its baseline.  They let the chain be checked after
  -- those rows have been archived.
  rows_digest bytea NOT NULL,
  baseline_digest bytea NOT NULL,
  -- How many more audit rows the mart may gain before its next baseline is stored.
  rows_to_baseline bigint NOT NULL,
  PRIMARY KEY (mart_id, run_id)
);

-- All of a mart's rows as they were after a run, in parts: see src/audit/baselines.hpp.
CREATE TABLE late_arrival_internal.baseline (
  mart_id integer,
  run_id bigint,
  part integer,
  -- The run that stored the baseline: run_id itself, or a later call of archive_audit.
  stored_by bigint NOT NULL,
  columns text NOT NULL,
  packed_rows text NOT NULL,
  PRIMARY KEY (mart_id, run_id, part)
);
DO $$
BEGIN
  ALTER TABLE late_arrival_internal.baseline ALTER packed_rows SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
  -- The server was built without lz4, so the slower default compression is used.
END
$$;

-- One mart can have nearly all the rows.  The planner would then take mart_id to be unselective,
-- and scan the whole table for the other marts too.
ALTER TABLE late_arrival_internal.run ALTER mart_id SET (n_distinct = 1000);
ALTER TABLE late_arrival_internal.restatement ALTER mart_id SET (n_distinct = 1000);
ALTER TABLE late_arrival_internal.cause ALTER mart_id SET (n_distinct = 1000);
ALTER TABLE late_arrival_internal.adjustment ALTER mart_id SET (n_distinct = 1000);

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

-- Every table that is or was a mart.
CREATE VIEW late_arrival_internal.named_mart WITH (security_barrier) AS
SELECT p.mart_id, t.relation
FROM late_arrival_internal.policy p
JOIN late_arrival_internal.readable_table t ON t.table_id = p.mart_id;

-- A security barrier applies a condition such as mart::text = 'sales' only to its finished rows,
-- those of every mart.  So the views of history have two levels.  The inner one, named readable_...,
-- is the barrier.  The outer one picks the marts first, and reads the inner one for each.  Its
-- ORDER BY sorts nothing, and keeps the planner from merging the two.

CREATE VIEW late_arrival_internal.readable_run WITH (security_barrier) AS
SELECT r.mart_id, r.run_id, r.started_at, r.finished_at, r.run_by, r.reason, r.method, r.dates,
       r.inserted, r.updated, r.deleted, t.table_name, t.schema_name, r.action, r.from_date, r.to_date,
       r.session_by, r.details
FROM late_arrival_internal.run r
JOIN late_arrival_internal.readable_table t ON t.table_id = r.mart_id;

CREATE VIEW late_arrival.runs AS
SELECT r.run_id, t.relation AS mart, r.started_at, r.finished_at, r.run_by, r.reason, r.method,
       r.dates, r.inserted, r.updated, r.deleted,
       r.table_name AS mart_name, r.schema_name AS mart_schema, r.action, r.from_date, r.to_date,
       r.session_by, r.details
FROM late_arrival_internal.named_mart t,
LATERAL (SELECT * FROM late_arrival_internal.readable_run WHERE mart_id = t.mart_id ORDER BY mart_id) r;
COMMENT ON VIEW late_arrival.runs IS 'every run that had work to do; append-only';

CREATE VIEW late_arrival_internal.readable_audit WITH (security_barrier) AS
SELECT a.mart_id, a.audit_id, a.run_id, a.business_date, a.grain, a.change, a.before, a.after,
       a.impact, a.recorded_at, t.table_name, t.schema_name
FROM late_arrival_internal.restatement a
JOIN late_arrival_internal.readable_table t ON t.table_id = a.mart_id;

CREATE VIEW late_arrival.audit AS
SELECT a.audit_id, a.run_id, t.relation AS mart, a.business_date, a.grain, a.change, a.before,
       a.after, a.impact, a.recorded_at, a.table_name AS mart_name, a.schema_name AS mart_schema
FROM late_arrival_internal.named_mart t,
LATERAL (SELECT * FROM late_arrival_internal.readable_audit WHERE mart_id = t.mart_id ORDER BY mart_id) a;
COMMENT ON VIEW late_arrival.audit IS 'every mart row that a run changed; append-only';

-- Applies a list of column renames, in order, to a jsonb object: see src/audit/renames.hpp.
CREATE FUNCTION late_arrival_internal.renamed(object jsonb, renames jsonb[]) RETURNS jsonb
AS 'MODULE_PATHNAME', 'late_arrival_renamed' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE VIEW late_arrival_internal.renaming AS
SELECT mart_id, run_id, details -> 'renames' AS renames
FROM late_arrival_internal.run WHERE action = 'rename';

CREATE FUNCTION late_arrival.audit_digest(mart regclass)
RETURNS text AS 'MODULE_PATHNAME', 'late_arrival_audit_digest' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.audit_digest IS
  'the head of a mart''s hash chain, to be kept outside the database';

CREATE FUNCTION late_arrival.verify_audit(mart regclass, digest text = NULL)
RETURNS TABLE (run_id bigint, problem text)
AS 'MODULE_PATHNAME', 'late_arrival_verify_audit' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION late_arrival.verify_audit IS
  'checks that a mart''s audit is whole and leads to its figures; any row is a fault';

CREATE FUNCTION late_arrival.archive_audit(mart regclass, before timestamptz, archive text)
RETURNS bigint AS 'MODULE_PATHNAME', 'late_arrival_archive_audit' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.archive_audit IS
  'moves the audit rows of a mart''s earlier runs to a table of the caller''s';

CREATE VIEW late_arrival.alerts WITH (security_barrier) AS
SELECT a.alert_id, a.raised_at, a.kind, t.relation, a.business_date, a.row_count, a.message
FROM late_arrival_internal.alert a
JOIN late_arrival_internal.readable_table t USING (table_id);
COMMENT ON VIEW late_arrival.alerts IS
  'what needs a person''s attention; also announced on the channel late_arrival';

CREATE FUNCTION late_arrival_internal.refuse_change() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_refuse_change' LANGUAGE c;

DO $$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY ARRAY['run', 'restatement', 'cause', 'adjustment', 'chain', 'baseline'] LOOP
    EXECUTE pg_catalog.format(
      'CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON late_arrival_internal.%1$I
       EXECUTE FUNCTION late_arrival_internal.refuse_change();
       ALTER TABLE late_arrival_internal.%1$I ENABLE ALWAYS TRIGGER append_only', name);
  END LOOP;
END
$$;

CREATE TRIGGER append_only INSTEAD OF INSERT OR UPDATE OR DELETE ON late_arrival.runs
FOR EACH ROW EXECUTE FUNCTION late_arrival_internal.refuse_change();
CREATE TRIGGER append_only INSTEAD OF INSERT OR UPDATE OR DELETE ON late_arrival.audit
FOR EACH ROW EXECUTE FUNCTION late_arrival_internal.refuse_change();
