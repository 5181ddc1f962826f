\echo Use "ALTER EXTENSION late_arrival UPDATE" to load this file. \quit

-- It must leave the catalog as sql/install does, and that is where each object is explained.
-- It alters no table that a write to a source uses, so writers do not wait for it.

SET LOCAL search_path = pg_catalog, pg_temp;

-- A process goes on using the library that it has loaded, whatever is on disk.
DO $$
BEGIN
  CREATE FUNCTION late_arrival_internal.migrate() RETURNS void
  AS 'MODULE_PATHNAME', 'late_arrival_migrate' LANGUAGE c;
EXCEPTION WHEN undefined_function THEN
  RAISE EXCEPTION 'this connection is still using the old library of late_arrival'
    USING ERRCODE = 'object_not_in_prerequisite_state',
          HINT = 'Restart the server if it preloads the library, and otherwise connect again.';
END
$$;

-- Tables ----------------------------------------------------------------------------------------

ALTER TABLE late_arrival_internal.policy
  ADD COLUMN period interval,
  ADD COLUMN not_closed datemultirange NOT NULL DEFAULT '{}',
  ADD COLUMN not_aged datemultirange NOT NULL DEFAULT '{}',
  ADD COLUMN reopened_to date[] NOT NULL DEFAULT '{}';
ALTER TABLE late_arrival_internal.run ADD COLUMN session_by text, ADD COLUMN details jsonb;
ALTER TABLE late_arrival_internal.cause ADD COLUMN is_restatement boolean, ADD COLUMN impact jsonb;
ALTER TABLE late_arrival_internal.checked_total ADD COLUMN rows_outside bigint;
ALTER TABLE late_arrival_internal.feed
  ADD COLUMN sequence text,
  ADD COLUMN is_partial boolean NOT NULL DEFAULT false,
  ADD COLUMN date_order text;
ALTER TABLE late_arrival_internal.row_version
  ADD COLUMN sequence text COLLATE "C" NOT NULL DEFAULT '',
  ADD COLUMN older_columns text[],
  ADD COLUMN older_versions timestamptz[],
  ADD COLUMN older_sequences text[];
DROP INDEX late_arrival_internal.held_row_mart_id_business_date_idx;
CREATE INDEX held_row_grain_idx
ON late_arrival_internal.held_row (mart_id, business_date, jsonb_hash(grain));
CREATE INDEX checked_total_mismatch_idx
ON late_arrival_internal.checked_total (mart_id, business_date) WHERE NOT matches;

CREATE TABLE late_arrival_internal.change_log (
  columns text,
  changes bytea,
  readers integer[],
  readers_ran_at timestamptz[],
  originals bigint[],
  origin_id integer
) INHERITS (late_arrival_internal.journal) WITH (toast_tuple_target = 8160);
ALTER TABLE late_arrival_internal.change_log ALTER changes SET STORAGE EXTERNAL;
CREATE INDEX change_log_source_id_idx ON late_arrival_internal.change_log (source_id);

CREATE TABLE late_arrival_internal.copy_request (
  table_id integer,
  mart_id integer,
  is_evidence boolean,
  columns integer[] NOT NULL,
  PRIMARY KEY (table_id, mart_id, is_evidence)
);
CREATE TABLE late_arrival_internal.group_layout (mart_id integer PRIMARY KEY, layout text NOT NULL);
CREATE TABLE late_arrival_internal.group_bucket (
  mart_id integer NOT NULL,
  part integer NOT NULL,
  last_place bigint NOT NULL,
  groups bytea NOT NULL
) WITH (fillfactor = 80);
CREATE INDEX group_bucket_idx ON late_arrival_internal.group_bucket (mart_id, part, last_place);

CREATE TYPE late_arrival_internal.role_ref;
CREATE FUNCTION late_arrival_internal.role_ref_in(cstring) RETURNS late_arrival_internal.role_ref
AS 'MODULE_PATHNAME', 'late_arrival_role_ref_in' LANGUAGE c STABLE STRICT;
CREATE FUNCTION late_arrival_internal.role_ref_out(late_arrival_internal.role_ref) RETURNS cstring
AS 'MODULE_PATHNAME', 'late_arrival_role_ref_out' LANGUAGE c STABLE STRICT;
CREATE TYPE late_arrival_internal.role_ref (
  INPUT = late_arrival_internal.role_ref_in, OUTPUT = late_arrival_internal.role_ref_out, LIKE = oid);
CREATE CAST (late_arrival_internal.role_ref AS oid) WITHOUT FUNCTION;
CREATE CAST (oid AS late_arrival_internal.role_ref) WITHOUT FUNCTION;

CREATE TABLE late_arrival_internal.owner_role (
  owned_id integer PRIMARY KEY,
  role late_arrival_internal.role_ref NOT NULL
);

CREATE VIEW late_arrival_internal.recorded_owner AS
SELECT named.id AS owned_id,
       coalesce((SELECT r.oid FROM late_arrival_internal.owner_role o
                 JOIN pg_roles r ON r.oid = o.role::oid WHERE o.owned_id = named.id),
                to_regrole(quote_ident(named.owner_name))::oid) AS owner_oid
FROM (SELECT table_id, owner_name FROM late_arrival_internal.known_table
      WHERE declared_name IS NOT NULL
      UNION ALL
      SELECT consumer_id, owner_name COLLATE "C" FROM late_arrival_internal.claimant
     ) AS named (id, owner_name);

CREATE TABLE late_arrival_internal.date_encoding (table_id integer PRIMARY KEY, encoding text NOT NULL);
CREATE TABLE late_arrival_internal.inclusive_end (dimension_id integer PRIMARY KEY);
CREATE TABLE late_arrival_internal.mart_day (mart_id integer PRIMARY KEY, today date NOT NULL);
CREATE TABLE late_arrival_internal.data_version (version text NOT NULL);
CREATE TABLE late_arrival_internal.mart_timeout (mart_id integer PRIMARY KEY, timeout interval NOT NULL);
CREATE TABLE late_arrival_internal.write_interval (
  source_id integer PRIMARY KEY,
  expect_every interval NOT NULL
);
CREATE TABLE late_arrival_internal.model (
  schema_name text COLLATE "C",
  table_name text COLLATE "C",
  project text NOT NULL,
  PRIMARY KEY (schema_name, table_name)
);
CREATE TABLE late_arrival_internal.binding (
  mart_id integer PRIMARY KEY,
  meaning text,
  outputs text[] NOT NULL,
  columns text[] NOT NULL,
  column_types oid[] NOT NULL,
  problem text,
  relations oid[] NOT NULL,
  schemas text[] NOT NULL,
  names text[] NOT NULL,
  owners oid[] NOT NULL
);
CREATE TABLE late_arrival_internal.given_query (
  mart_id integer PRIMARY KEY,
  query text NOT NULL,
  search_path text NOT NULL
);
CREATE TABLE late_arrival_internal.stand_in (
  mart_id integer PRIMARY KEY,
  query text NOT NULL,
  awaited text[] NOT NULL
);
CREATE TABLE late_arrival_internal.tracker (
  source_id integer PRIMARY KEY,
  role late_arrival_internal.role_ref NOT NULL
);
CREATE TABLE late_arrival_internal.attempt (
  table_id integer,
  feed bigint,
  began_at timestamptz,
  PRIMARY KEY (table_id, feed)
) WITH (fillfactor = 50);
CREATE TABLE late_arrival_internal.last_write (
  source_id integer PRIMARY KEY,
  written_at timestamptz NOT NULL
);
CREATE TABLE late_arrival_internal.revision (
  source_id integer NOT NULL,
  business_date date NOT NULL,
  arrived_on date NOT NULL,
  revised_on date NOT NULL,
  row_count bigint NOT NULL,
  deleted_count bigint NOT NULL,
  measures text[] NOT NULL,
  amounts numeric[] NOT NULL,
  batch_id bigint NOT NULL,
  is_folded boolean NOT NULL
);
CREATE INDEX revision_arrival_idx
ON late_arrival_internal.revision (source_id, arrived_on, deleted_count);
CREATE INDEX ON late_arrival_internal.revision (source_id, is_folded);
CREATE TABLE late_arrival_internal.run_count (
  mart_id integer PRIMARY KEY,
  runs bigint NOT NULL
) WITH (fillfactor = 50);
CREATE TABLE late_arrival_internal.final_mismatch (
  mart_id integer,
  business_date date,
  PRIMARY KEY (mart_id, business_date)
);

CREATE TABLE late_arrival_internal.approver (
  mart_id integer NOT NULL,
  role late_arrival_internal.role_ref NOT NULL
);
CREATE TABLE late_arrival_internal.adjustment (
  audit_id bigint NOT NULL,
  run_id bigint NOT NULL,
  mart_id integer NOT NULL,
  business_date date NOT NULL,
  post_on date,
  grain jsonb NOT NULL,
  impact jsonb NOT NULL
);
CREATE TABLE late_arrival_internal.chain (
  mart_id integer,
  run_id bigint,
  digest bytea NOT NULL,
  rows_digest bytea NOT NULL,
  baseline_digest bytea NOT NULL,
  rows_to_baseline bigint NOT NULL,
  PRIMARY KEY (mart_id, run_id)
);
CREATE TABLE late_arrival_internal.baseline (
  mart_id integer,
  run_id bigint,
  part integer,
  stored_by bigint NOT NULL,
  columns text NOT NULL,
  packed_rows text NOT NULL,
  PRIMARY KEY (mart_id, run_id, part)
);
CREATE TABLE late_arrival_internal.settled_row (
  mart_id integer NOT NULL,
  business_date date NOT NULL,
  grain jsonb NOT NULL,
  published jsonb,
  actual jsonb,
  impact jsonb NOT NULL,
  hold text NOT NULL,
  tolerance jsonb NOT NULL
);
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
CREATE INDEX run_notable_idx ON late_arrival_internal.run (mart_id, run_id)
WHERE action <> 'reconcile' OR details IS NOT NULL;
CREATE INDEX ON late_arrival_internal.adjustment (mart_id, business_date);
CREATE INDEX settled_row_grain_idx
ON late_arrival_internal.settled_row (mart_id, business_date, jsonb_hash(grain));
CREATE INDEX ON late_arrival_internal.evidence (mart_id, business_date, run_id);
ALTER TABLE late_arrival_internal.run ALTER mart_id SET (n_distinct = 1000);
ALTER TABLE late_arrival_internal.restatement ALTER mart_id SET (n_distinct = 1000);
ALTER TABLE late_arrival_internal.cause ALTER mart_id SET (n_distinct = 1000);
ALTER TABLE late_arrival_internal.adjustment ALTER mart_id SET (n_distinct = 1000);
ALTER TABLE late_arrival_internal.held_row ALTER mart_id SET (n_distinct = 1000);
ALTER TABLE late_arrival_internal.settled_row ALTER mart_id SET (n_distinct = 1000);
ALTER TABLE late_arrival_internal.evidence ALTER mart_id SET (n_distinct = 1000);
DO $$
BEGIN
  ALTER TABLE late_arrival_internal.baseline ALTER packed_rows SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
END
$$;

ALTER TABLE late_arrival_internal.change_log REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.copy_request REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.group_layout REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.group_bucket REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.owner_role REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.date_encoding REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.inclusive_end REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.mart_day REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.data_version REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.mart_timeout REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.write_interval REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.model REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.binding REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.given_query REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.stand_in REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.tracker REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.attempt REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.last_write REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.revision REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.run_count REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.final_mismatch REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.approver REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.adjustment REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.chain REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.baseline REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.settled_row REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.evidence REPLICA IDENTITY FULL;
SELECT pg_extension_config_dump('late_arrival_internal.change_log', '');
SELECT pg_extension_config_dump('late_arrival_internal.owner_role', '');
SELECT pg_extension_config_dump('late_arrival_internal.date_encoding', '');
SELECT pg_extension_config_dump('late_arrival_internal.inclusive_end', '');
SELECT pg_extension_config_dump('late_arrival_internal.mart_day', '');
SELECT pg_extension_config_dump('late_arrival_internal.data_version', '');
SELECT pg_extension_config_dump('late_arrival_internal.mart_timeout', '');
SELECT pg_extension_config_dump('late_arrival_internal.write_interval', '');
SELECT pg_extension_config_dump('late_arrival_internal.model', '');
SELECT pg_extension_config_dump('late_arrival_internal.given_query', '');
SELECT pg_extension_config_dump('late_arrival_internal.stand_in', '');
SELECT pg_extension_config_dump('late_arrival_internal.tracker', '');
SELECT pg_extension_config_dump('late_arrival_internal.last_write', '');
SELECT pg_extension_config_dump('late_arrival_internal.revision', '');
SELECT pg_extension_config_dump('late_arrival_internal.run_count', '');
SELECT pg_extension_config_dump('late_arrival_internal.final_mismatch', '');
SELECT pg_extension_config_dump('late_arrival_internal.approver', '');
SELECT pg_extension_config_dump('late_arrival_internal.adjustment', '');
SELECT pg_extension_config_dump('late_arrival_internal.chain', '');
SELECT pg_extension_config_dump('late_arrival_internal.baseline', '');
SELECT pg_extension_config_dump('late_arrival_internal.settled_row', '');
SELECT pg_extension_config_dump('late_arrival_internal.evidence', '');

-- Functions -------------------------------------------------------------------------------------

CREATE FUNCTION late_arrival_internal.note_insert(tid) RETURNS boolean
AS 'MODULE_PATHNAME', 'late_arrival_note_insert' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.note_update(tid, tid) RETURNS boolean
AS 'MODULE_PATHNAME', 'late_arrival_note_update' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.note_delete(VARIADIC "any") RETURNS boolean
AS 'MODULE_PATHNAME', 'late_arrival_note_delete' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.write_marks() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_write_marks' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.spread(
  count bigint, sum numeric, sum_of_squares numeric, is_sample boolean, takes_root boolean)
RETURNS numeric AS 'MODULE_PATHNAME', 'late_arrival_spread' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION late_arrival_internal.set_up_changed() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_set_up_changed' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.metrics()
RETURNS TABLE (name text, relation text, value double precision)
AS 'MODULE_PATHNAME', 'late_arrival_metrics' LANGUAGE c;

CREATE FUNCTION late_arrival.nowcast(
  source regclass, as_of date = NULL, measure text = NULL, level numeric = 0.8)
RETURNS TABLE (business_date date, so_far numeric, expected numeric, low numeric, high numeric)
AS 'MODULE_PATHNAME', 'late_arrival_nowcast' LANGUAGE c STABLE ROWS 14;
COMMENT ON FUNCTION late_arrival.nowcast IS
  'forecasts the final figure of each recent business date, with an interval';

CREATE FUNCTION late_arrival.backtest(source regclass, measure text = NULL, level numeric = 0.8)
RETURNS TABLE (age integer, estimates bigint, raw_error numeric, error numeric, coverage numeric)
AS 'MODULE_PATHNAME', 'late_arrival_backtest' LANGUAGE c STABLE ROWS 14;
COMMENT ON FUNCTION late_arrival.backtest IS
  'replays a source''s history, and says how good nowcast would have been at each age';

CREATE FUNCTION late_arrival.explain_mart(mart regclass)
RETURNS TABLE (relation regclass, cost text, reason text, suggested_index text)
AS 'MODULE_PATHNAME', 'late_arrival_explain_mart' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION late_arrival.explain_mart IS
  'what a change to each table of a mart costs, and the index that would make it cheaper';

CREATE FUNCTION late_arrival_internal.count_truncated() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_count_truncated' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.renamed(object jsonb, renames jsonb[]) RETURNS jsonb
AS 'MODULE_PATHNAME', 'late_arrival_renamed' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION late_arrival.close_all(
  marts regclass[], through date, reason text = NULL, force boolean = false)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_close_all' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.close_all IS 'closes several marts on one snapshot, so that they agree';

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

DO $$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY ARRAY['adjustment', 'chain', 'baseline'] LOOP
    EXECUTE pg_catalog.format(
      'CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON late_arrival_internal.%1$I
       EXECUTE FUNCTION late_arrival_internal.refuse_change();
       ALTER TABLE late_arrival_internal.%1$I ENABLE ALWAYS TRIGGER append_only', name);
  END LOOP;
END
$$;

DO $$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY ARRAY['known_table', 'source', 'mart', 'policy', 'retention', 'subscription',
                              'activation', 'dimension', 'link', 'date_encoding', 'write_interval',
                              'inclusive_end']
  LOOP
    EXECUTE pg_catalog.format(
      'CREATE TRIGGER set_up_changed AFTER INSERT OR UPDATE OR DELETE ON late_arrival_internal.%1$I
       FOR EACH ROW EXECUTE FUNCTION late_arrival_internal.set_up_changed();
       ALTER TABLE late_arrival_internal.%1$I ENABLE ALWAYS TRIGGER set_up_changed', name);
  END LOOP;
END
$$;

-- Views, replaced in place so that users' views over them stay --------------------------------------

CREATE OR REPLACE VIEW late_arrival_internal.readable_table AS
SELECT t.table_id, t.table_oid::regclass AS relation, t.schema_name, t.table_name, t.owner_oid
FROM late_arrival_internal.located_table t
WHERE CASE
  WHEN t.table_oid IS NOT NULL THEN
    has_schema_privilege(t.schema_oid, 'USAGE') AND has_table_privilege(t.table_oid, 'SELECT')
    AND NOT row_security_active(t.table_oid)
  ELSE pg_has_role('pg_read_all_data', 'USAGE')
    OR pg_has_role((SELECT o.owner_oid FROM late_arrival_internal.recorded_owner o
                    WHERE o.owned_id = t.table_id), 'USAGE')
  END;

CREATE OR REPLACE VIEW late_arrival.sources WITH (security_barrier) AS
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

CREATE OR REPLACE VIEW late_arrival.dimensions WITH (security_barrier) AS
SELECT t.relation AS dimension, d.natural_key, d.surrogate_key, d.inferred, d.unknown,
       d.valid_from, d.valid_to, d.is_current, d.overwrite, i.dimension_id IS NOT NULL AS inclusive_end
FROM late_arrival_internal.dimension d
LEFT JOIN late_arrival_internal.inclusive_end i USING (dimension_id)
JOIN late_arrival_internal.readable_table t ON t.table_id = d.dimension_id;

CREATE OR REPLACE VIEW late_arrival.marts WITH (security_barrier) AS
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

CREATE OR REPLACE VIEW late_arrival.consumers WITH (security_barrier) AS
SELECT t.relation AS source, n.name AS consumer,
       coalesce(pg_get_userbyid(o.owner_oid)::text COLLATE "default", n.owner_name) AS owner,
       c.last_run_at AS last_claimed_at
FROM late_arrival_internal.claimant n
JOIN late_arrival_internal.consumer c USING (consumer_id)
JOIN late_arrival_internal.recorded_owner o ON o.owned_id = n.consumer_id
JOIN late_arrival_internal.readable_table t ON t.table_id = n.source_id;

CREATE FUNCTION late_arrival.preview_dates(source regclass, consumer text)
RETURNS SETOF date AS 'MODULE_PATHNAME', 'late_arrival_preview_dates' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION late_arrival.preview_dates IS
  'the dates that claim_dates would give, which stay the consumer''s until it confirms them';

CREATE FUNCTION late_arrival.confirm_dates(consumer text)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_confirm_dates' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.confirm_dates IS
  'claims the dates that this transaction has previewed for a consumer';

CREATE FUNCTION late_arrival.register_model(model regclass, project text)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_register_model' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.register_model IS
  'records which project builds a table, and makes the consumers of its name go when it does';

CREATE VIEW late_arrival.models WITH (security_barrier) AS
SELECT c.oid::regclass AS model, m.project, m.schema_name AS model_schema, m.table_name AS model_name
FROM late_arrival_internal.model m
JOIN pg_namespace n ON n.nspname = m.schema_name::name
JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = m.table_name::name
WHERE has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT');
COMMENT ON VIEW late_arrival.models IS 'the tables that were given to register_model';
GRANT SELECT ON late_arrival.models TO PUBLIC;

CREATE VIEW late_arrival_internal.named_mart WITH (security_barrier) AS
SELECT p.mart_id, t.relation
FROM late_arrival_internal.policy p
JOIN late_arrival_internal.readable_table t ON t.table_id = p.mart_id;

CREATE VIEW late_arrival_internal.readable_run WITH (security_barrier) AS
SELECT r.mart_id, r.run_id, r.started_at, r.finished_at, r.run_by, r.reason, r.method, r.dates,
       r.inserted, r.updated, r.deleted, t.table_name, t.schema_name, r.action, r.from_date, r.to_date,
       r.session_by, r.details
FROM late_arrival_internal.run r
JOIN late_arrival_internal.readable_table t ON t.table_id = r.mart_id;

CREATE VIEW late_arrival_internal.readable_audit WITH (security_barrier) AS
SELECT a.mart_id, a.audit_id, a.run_id, a.business_date, a.grain, a.change, a.before, a.after,
       a.impact, a.recorded_at, t.table_name, t.schema_name
FROM late_arrival_internal.restatement a
JOIN late_arrival_internal.readable_table t ON t.table_id = a.mart_id;

CREATE VIEW late_arrival_internal.renaming AS
SELECT mart_id, run_id, details -> 'renames' AS renames
FROM late_arrival_internal.run WHERE action = 'rename';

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

CREATE VIEW late_arrival_internal.remembered_mart AS
SELECT p.mart_id, (SELECT coalesce(max(r.run_id), 0) FROM late_arrival_internal.run r
                   WHERE r.mart_id = p.mart_id AND r.action = 'forget') AS forgotten_through
FROM late_arrival_internal.policy p;

CREATE VIEW late_arrival_internal.current_adjustment AS
SELECT a.mart_id, a.run_id, a.business_date, a.post_on,
       late_arrival_internal.renamed(a.grain, since.renames) AS grain,
       late_arrival_internal.renamed(a.impact, since.renames) AS impact
FROM late_arrival_internal.remembered_mart m
JOIN late_arrival_internal.adjustment a ON a.mart_id = m.mart_id AND a.run_id > m.forgotten_through,
LATERAL (SELECT ARRAY(SELECT n.renames FROM late_arrival_internal.renaming n
                      WHERE n.mart_id = a.mart_id AND n.run_id > a.run_id ORDER BY n.run_id)
        ) AS since (renames);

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

CREATE OR REPLACE VIEW late_arrival.runs AS
SELECT r.run_id, t.relation AS mart, r.started_at, r.finished_at, r.run_by, r.reason, r.method,
       r.dates, r.inserted, r.updated, r.deleted,
       r.table_name AS mart_name, r.schema_name AS mart_schema, r.action, r.from_date, r.to_date,
       r.session_by, r.details
FROM late_arrival_internal.named_mart t,
LATERAL (SELECT * FROM late_arrival_internal.readable_run WHERE mart_id = t.mart_id ORDER BY mart_id) r;

CREATE OR REPLACE VIEW late_arrival.audit AS
SELECT a.audit_id, a.run_id, t.relation AS mart, a.business_date, a.grain, a.change, a.before,
       a.after, a.impact, a.recorded_at, a.table_name AS mart_name, a.schema_name AS mart_schema
FROM late_arrival_internal.named_mart t,
LATERAL (SELECT * FROM late_arrival_internal.readable_audit WHERE mart_id = t.mart_id ORDER BY mart_id) a;

CREATE OR REPLACE VIEW late_arrival.date_status AS
SELECT t.relation AS mart, s.business_date, s.status, s.is_pending, s.is_held,
       (SELECT count(DISTINCT c.run_id) FROM late_arrival_internal.cause c
        WHERE c.mart_id = t.mart_id AND coalesce(c.is_restatement, c.was_published)
          AND c.business_date = s.business_date)
       + (SELECT count(DISTINCT c.run_id) FROM late_arrival_internal.cause c
          WHERE c.mart_id = t.mart_id AND coalesce(c.is_restatement, c.was_published)
            AND c.business_date IS NULL AND s.business_date IS NULL) AS restatements
FROM late_arrival_internal.named_mart t
CROSS JOIN LATERAL late_arrival_internal.date_statuses(t.mart_id) s;

CREATE VIEW late_arrival_internal.readable_hold WITH (security_barrier) AS
SELECT h.mart_id, h.business_date, h.grain, h.published, h.actual, h.impact, h.hold
FROM late_arrival_internal.undecided_row h
JOIN late_arrival_internal.readable_table t ON t.table_id = h.mart_id;

CREATE OR REPLACE VIEW late_arrival.held AS
SELECT t.relation AS mart, h.business_date, h.grain, h.published, h.actual, h.impact,
       h.hold AS held_because
FROM late_arrival_internal.named_mart t,
LATERAL (SELECT * FROM late_arrival_internal.readable_hold WHERE mart_id = t.mart_id ORDER BY mart_id) h;
COMMENT ON VIEW late_arrival.held IS 'the differences that wait for a decision';

CREATE OR REPLACE VIEW late_arrival.restatements AS
SELECT t.relation AS mart, d.business_date, d.run_id, d.recorded_at, d.run_by, d.reason,
       d.rows_changed, d.impact, d.causes, NOT d.was_published AS is_first_publication,
       d.is_restatement
FROM late_arrival_internal.named_mart t,
LATERAL (SELECT * FROM late_arrival_internal.readable_change WHERE mart_id = t.mart_id ORDER BY mart_id) d;

CREATE OR REPLACE VIEW late_arrival.restatement_impact AS
SELECT t.relation AS mart, i.business_date, i.measure, i.increase, i.decrease, i.net
FROM late_arrival_internal.named_mart t,
LATERAL (SELECT d.business_date, e.key AS measure, sum(greatest(e.value::numeric, 0)) AS increase,
                sum(least(e.value::numeric, 0)) AS decrease, sum(e.value::numeric) AS net
         FROM late_arrival_internal.readable_change d, jsonb_each(d.impact) e
         WHERE d.mart_id = t.mart_id AND d.is_restatement AND jsonb_typeof(e.value) = 'number'
         GROUP BY d.business_date, e.key) i
WHERE t.relation IS NOT NULL;
COMMENT ON VIEW late_arrival.restatement_impact IS 'how far each measure of each date has been restated';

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

CREATE OR REPLACE VIEW late_arrival.watermarks WITH (security_barrier) AS
SELECT f.feed, f.watermark, f.last_run_at, f.last_run_by, f.records_loaded,
       (SELECT c.oid::regclass
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relname = f.origin_name::name AND n.nspname = f.origin_schema::name) AS origin,
       t.relation AS target, f.modified_at, f.key, f.voided, f.overlap, f.time_zone, f.every,
       f.failures, f.retry_at,
       CASE WHEN t.relation IS NULL OR pg_has_role(t.owner_oid, 'USAGE') THEN f.last_error END
         AS last_error,
       f.sequence, CASE WHEN f.is_partial THEN 'keep' ELSE 'set' END AS nulls, f.date_order
FROM late_arrival_internal.feed f
JOIN late_arrival_internal.readable_table t ON t.table_id = f.target_id;

CREATE VIEW late_arrival.metrics AS SELECT name, relation, value FROM late_arrival_internal.metrics();
COMMENT ON VIEW late_arrival.metrics IS
  'figures for monitoring; pg_monitor reads them all, and it never waits for a lock';
GRANT SELECT ON late_arrival.metrics, late_arrival.adjustments, late_arrival.closes TO PUBLIC;

-- Privileges ------------------------------------------------------------------------------------

CREATE PROCEDURE late_arrival_internal.reset_privileges()
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  api constant oid = 'late_arrival'::regnamespace;
  internal constant oid = 'late_arrival_internal'::regnamespace;
  -- Nobody calls this function, so its privileges are the ones that all functions began with.
  initial constant aclitem[] =
    (SELECT proacl FROM pg_proc WHERE pronamespace = internal AND proname = 'follow_ddl');
  commands text[];
  command text;
BEGIN
  WITH object (name, owner, acl, kept, for_public) AS (
    SELECT format('SCHEMA %I', nspname), nspowner, nspacl, CASE WHEN oid = api THEN 'USAGE' END, false
    FROM pg_namespace WHERE oid IN (api, internal)
    UNION ALL
    SELECT format('%s %s', CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END, oid::regclass),
           relowner, relacl, CASE WHEN relnamespace = api THEN 'SELECT' END, false
    FROM pg_class WHERE relnamespace = internal OR relnamespace = api AND relkind = 'v'
    UNION ALL
    SELECT format('ROUTINE %s', oid::regprocedure), proowner, coalesce(proacl, acldefault('f', proowner)),
           NULL, proname NOT IN ('migrate', 'reset_privileges')
    FROM pg_proc
    WHERE pronamespace = internal OR pronamespace = api AND proacl IS NOT DISTINCT FROM initial
  )
  SELECT ARRAY(SELECT format('REVOKE %s ON %s FROM %s CASCADE', a.privilege_type, o.name,
                             CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END)
               FROM object o, aclexplode(o.acl) a
               WHERE a.grantee <> o.owner AND a.privilege_type IS DISTINCT FROM o.kept)
         || ARRAY(SELECT format('GRANT EXECUTE ON %s TO PUBLIC', name) FROM object WHERE for_public)
  INTO commands;
  FOREACH command IN ARRAY commands LOOP
    EXECUTE command;
  END LOOP;
END
$$;

CALL late_arrival_internal.reset_privileges();

-- Functions that gain arguments have to be made anew -------------------------------------------------

ALTER FUNCTION late_arrival.track(
  regclass, text, text, text, integer, text, text, text, text, interval, interval)
RENAME TO track_0_1_0;

CREATE FUNCTION late_arrival.track(
  source regclass, business_date text, arrived_at text = NULL, modified_at text = NULL,
  late_after integer = 2, time_zone text = 'UTC', class_column text = NULL, lag_column text = NULL,
  capture text = 'trigger', overlap interval = '5 minutes', full_scan_every interval = '1 day',
  date_encoding text = 'yyyymmdd', expect_every interval = NULL)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_track' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.track IS
  'classifies every write to a table and records the business dates that it touches';

ALTER FUNCTION late_arrival.track_dimension(regclass, text[], text, text, jsonb, text, text, text, text[])
RENAME TO track_dimension_0_1_0;

CREATE FUNCTION late_arrival.track_dimension(
  dimension regclass, natural_key text[], surrogate_key text = NULL, inferred text = 'is_inferred',
  unknown jsonb = '{}', valid_from text = NULL, valid_to text = NULL, is_current text = NULL,
  overwrite text[] = '{}', inclusive_end boolean = false)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_track_dimension' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.track_dimension IS
  'describes a dimension table, so that facts can be linked to it';

ALTER FUNCTION late_arrival.create_mart(
  text, text, text, text[], interval, text, integer, text, date, text, integer)
RENAME TO create_mart_0_1_0;

CREATE FUNCTION late_arrival.create_mart(
  mart text, query text, date_column text = NULL, grain text[] = NULL,
  every interval = '1 minute', refreshed_column text = NULL,
  horizon integer = NULL, past_horizon text = 'hold', closed_through date = NULL,
  publish text = 'always', expected_scopes integer = 1, period interval = NULL,
  timeout interval = NULL, renames jsonb = '{}')
RETURNS regclass AS 'MODULE_PATHNAME', 'late_arrival_create_mart' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.create_mart IS
  'creates, adopts or redefines a table that is kept equal to a query';

ALTER FUNCTION late_arrival.drop_mart(regclass, boolean) RENAME TO drop_mart_0_1_0;
CREATE FUNCTION late_arrival.drop_mart(mart regclass, keep_table boolean = false, forget boolean = false)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_drop_mart' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.drop_mart IS 'stops maintaining a mart; its audit stays';

ALTER FUNCTION late_arrival.reopen(regclass, date, text) RENAME TO reopen_0_1_0;
CREATE FUNCTION late_arrival.reopen(mart regclass, from_date date, reason text, to_date date = NULL)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_reopen' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.reopen IS 'makes final dates provisional again';

ALTER FUNCTION late_arrival.release(regclass, date, date, text) RENAME TO release_0_1_0;
CREATE FUNCTION late_arrival.release(
  mart regclass, from_date date, to_date date, reason text,
  scope jsonb = '{}', expected_impact jsonb = NULL, cascade boolean = false)
RETURNS TABLE (mart regclass, run_id bigint, method text, dates integer, inserted bigint,
               updated bigint, deleted bigint, held integer)
AS 'MODULE_PATHNAME', 'late_arrival_release' LANGUAGE c ROWS 1;
COMMENT ON FUNCTION late_arrival.release IS
  'applies the held differences of some dates, which stay final';

ALTER FUNCTION late_arrival.create_feed(
  text, regclass, regclass, text, text[], text, interval, text, interval)
RENAME TO create_feed_0_1_0;
CREATE FUNCTION late_arrival.create_feed(
  feed text, origin regclass, target regclass, modified_at text, key text[] = NULL,
  voided text = NULL, overlap interval = '5 minutes', time_zone text = 'UTC', every interval = NULL,
  sequence text = NULL, nulls text = 'set', date_order text = NULL)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_create_feed' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.create_feed IS
  'describes how rows come from a table, view or foreign table, by their modification time';

ALTER FUNCTION late_arrival.apply_snapshot(
  regclass, regclass, text[], timestamptz, text, text, numeric, date, date)
RENAME TO apply_snapshot_0_1_0;
CREATE FUNCTION late_arrival.apply_snapshot(
  target regclass, snapshot regclass, key text[] = NULL, taken_at timestamptz = now(),
  on_missing text = 'delete', voided text = NULL, max_missing numeric = 0.1,
  from_date date = NULL, to_date date = NULL, date_order text = NULL)
RETURNS TABLE (inserted bigint, late bigint, updated bigint, deleted bigint, unchanged bigint)
AS 'MODULE_PATHNAME', 'late_arrival_apply_snapshot' LANGUAGE c ROWS 1;
COMMENT ON FUNCTION late_arrival.apply_snapshot IS
  'makes a table match a full export, writing only the rows that differ';

DO $$
DECLARE
  function_name text;
  old_function regprocedure;
  new_function regprocedure;
  holder record;
BEGIN
  FOREACH function_name IN ARRAY ARRAY[
    'late_arrival.track', 'late_arrival.create_mart', 'late_arrival.drop_mart', 'late_arrival.reopen',
    'late_arrival.release', 'late_arrival.create_feed', 'late_arrival.apply_snapshot',
    'late_arrival.track_dimension']
  LOOP
    old_function = (function_name || '_0_1_0')::regproc;
    new_function = function_name::regproc;
    -- Those who could call the old function can call the new one, and nobody else.
    FOR holder IN
      SELECT p.oid = old_function AS is_old, a.is_grantable,
             CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS name
      FROM pg_proc p, aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))) a
      WHERE p.oid IN (old_function, new_function) AND a.grantee <> p.proowner
      ORDER BY is_old
    LOOP
      EXECUTE format(CASE WHEN NOT holder.is_old THEN 'REVOKE ALL ON FUNCTION %s FROM %s'
                          WHEN holder.is_grantable THEN 'GRANT ALL ON FUNCTION %s TO %s WITH GRANT OPTION'
                          ELSE 'GRANT ALL ON FUNCTION %s TO %s' END, new_function, holder.name);
    END LOOP;
    -- Otherwise pg_dump would take those grants for the extension's own, and leave them out.
    DELETE FROM pg_init_privs WHERE classoid = 'pg_proc'::regclass AND objoid = new_function;

    BEGIN
      EXECUTE format('DROP FUNCTION %s', old_function);
    EXCEPTION WHEN dependent_objects_still_exist THEN
      -- A user's view or BEGIN ATOMIC function calls it.  It stays for them, as an ordinary function.
      EXECUTE format('ALTER EXTENSION late_arrival DROP FUNCTION %s', old_function);
      EXECUTE format('ALTER FUNCTION %s DEPENDS ON EXTENSION late_arrival', old_function);
    END;
  END LOOP;
END
$$;

-- Event triggers --------------------------------------------------------------------------------

CREATE EVENT TRIGGER late_arrival_ddl_start ON ddl_command_start
WHEN TAG IN ('ALTER TABLE', 'ALTER FOREIGN TABLE', 'ALTER VIEW', 'CREATE VIEW', 'DROP TABLE', 'DROP VIEW')
EXECUTE FUNCTION late_arrival_internal.follow_ddl();
ALTER EVENT TRIGGER late_arrival_ddl_start ENABLE ALWAYS;

-- Stored rows -----------------------------------------------------------------------------------

SELECT late_arrival_internal.migrate();
