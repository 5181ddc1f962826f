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

ALTER TABLE late_arrival_internal.policy ADD COLUMN period interval;
ALTER TABLE late_arrival_internal.checked_total ADD COLUMN rows_outside bigint;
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
  columns integer[] NOT NULL,
  PRIMARY KEY (table_id, mart_id)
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
CREATE TABLE late_arrival_internal.mart_day (mart_id integer PRIMARY KEY, today date NOT NULL);
CREATE TABLE late_arrival_internal.data_version (version text NOT NULL);
CREATE TABLE late_arrival_internal.mart_timeout (mart_id integer PRIMARY KEY, timeout interval NOT NULL);
CREATE TABLE late_arrival_internal.write_interval (
  source_id integer PRIMARY KEY,
  expect_every interval NOT NULL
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
CREATE TABLE late_arrival_internal.run_count (
  mart_id integer PRIMARY KEY,
  runs bigint NOT NULL
) WITH (fillfactor = 50);
CREATE TABLE late_arrival_internal.final_mismatch (
  mart_id integer,
  business_date date,
  PRIMARY KEY (mart_id, business_date)
);

ALTER TABLE late_arrival_internal.change_log REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.copy_request REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.group_layout REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.group_bucket REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.owner_role REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.date_encoding REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.mart_day REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.data_version REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.mart_timeout REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.write_interval REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.attempt REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.last_write REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.run_count REPLICA IDENTITY FULL;
ALTER TABLE late_arrival_internal.final_mismatch REPLICA IDENTITY FULL;
SELECT pg_extension_config_dump('late_arrival_internal.change_log', '');
SELECT pg_extension_config_dump('late_arrival_internal.owner_role', '');
SELECT pg_extension_config_dump('late_arrival_internal.date_encoding', '');
SELECT pg_extension_config_dump('late_arrival_internal.mart_day', '');
SELECT pg_extension_config_dump('late_arrival_internal.data_version', '');
SELECT pg_extension_config_dump('late_arrival_internal.mart_timeout', '');
SELECT pg_extension_config_dump('late_arrival_internal.write_interval', '');
SELECT pg_extension_config_dump('late_arrival_internal.last_write', '');
SELECT pg_extension_config_dump('late_arrival_internal.run_count', '');
SELECT pg_extension_config_dump('late_arrival_internal.final_mismatch', '');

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

CREATE FUNCTION late_arrival.explain_mart(mart regclass)
RETURNS TABLE (relation regclass, cost text, reason text, suggested_index text)
AS 'MODULE_PATHNAME', 'late_arrival_explain_mart' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION late_arrival.explain_mart IS
  'what a change to each table of a mart costs, and the index that would make it cheaper';

DO $$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY ARRAY['known_table', 'source', 'mart', 'policy', 'retention', 'subscription',
                              'activation', 'dimension', 'link', 'date_encoding', 'write_interval']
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

CREATE OR REPLACE VIEW late_arrival.marts WITH (security_barrier) AS
SELECT t.relation AS mart, m.query, m.date_column, m.grain, m.every, m.refreshed_column,
       p.horizon, p.past_horizon, nullif(p.closed_through, '-infinity') AS closed_through,
       p.publish, p.expected_scopes,
       m.time_zone, s.strategy, s.strategy_reason, s.state, s.pending_dates, c.last_run_at,
       coalesce(s.problem,
                CASE WHEN pg_has_role(t.owner_oid, 'USAGE') THEN c.last_error
                     WHEN c.failures > 0 THEN 'the last run failed; the mart''s owner can see why'
                END) AS last_error,
       p.period, l.timeout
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

CREATE VIEW late_arrival.metrics AS SELECT name, relation, value FROM late_arrival_internal.metrics();
COMMENT ON VIEW late_arrival.metrics IS
  'figures for monitoring; pg_monitor reads them all, and it never waits for a lock';
GRANT SELECT ON late_arrival.metrics TO PUBLIC;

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

-- track and create_mart gain arguments, which takes new functions ---------------------------------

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

ALTER FUNCTION late_arrival.create_mart(
  text, text, text, text[], interval, text, integer, text, date, text, integer)
RENAME TO create_mart_0_1_0;

CREATE FUNCTION late_arrival.create_mart(
  mart text, query text, date_column text = NULL, grain text[] = NULL,
  every interval = '1 minute', refreshed_column text = NULL,
  horizon integer = NULL, past_horizon text = 'hold', closed_through date = NULL,
  publish text = 'always', expected_scopes integer = 1, period interval = NULL,
  timeout interval = NULL)
RETURNS regclass AS 'MODULE_PATHNAME', 'late_arrival_create_mart' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.create_mart IS
  'creates, adopts or redefines a table that is kept equal to a query';

DO $$
DECLARE
  function_name text;
  old_function regprocedure;
  new_function regprocedure;
  holder record;
BEGIN
  FOREACH function_name IN ARRAY ARRAY['late_arrival.track', 'late_arrival.create_mart'] LOOP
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

-- Stored rows -----------------------------------------------------------------------------------

SELECT late_arrival_internal.migrate();
