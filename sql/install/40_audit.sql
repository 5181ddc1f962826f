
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
