-- Shared by the finality tests.  It makes the schema :test, with a tracked table "sales".
\set ECHO none
SET client_min_messages = warning;
CREATE SCHEMA :test;
SET search_path = :test, late_arrival;
SET DateStyle = ISO;
SET TimeZone = 'UTC';
\set SHOW_CONTEXT never
\pset tuples_only on
\pset format unaligned
\pset fieldsep ' | '
\pset null NULL
\set daily 'SELECT sold_on, sum(amount) AS revenue FROM sales GROUP BY 1'
\set monthly 'SELECT date_trunc(''month'', sold_on::timestamp)::date AS month, sum(amount) AS revenue FROM sales GROUP BY 1'

CREATE TABLE sales (sold_on date, amount integer, store integer DEFAULT 1);
SELECT track('sales', 'sold_on') \gset

CREATE FUNCTION run(regclass) RETURNS text LANGUAGE sql AS $$
  SELECT format('%s inserted, %s updated, %s deleted, %s held', inserted, updated, deleted, held)
  FROM reconcile($1) WHERE mart = $1 $$;

-- The alerts that it has not shown yet.
CREATE TABLE shown AS SELECT alert_id FROM alerts;
CREATE FUNCTION new_alerts(OUT kind text, OUT regclass, OUT date, OUT bigint) RETURNS SETOF record
LANGUAGE sql AS $$
  WITH fresh AS (INSERT INTO shown SELECT alert_id FROM alerts EXCEPT TABLE shown RETURNING *)
  SELECT kind, relation, business_date, row_count FROM alerts JOIN fresh USING (alert_id)
  ORDER BY relation::text, business_date, alert_id $$;

CREATE VIEW holds AS
SELECT mart, business_date, published, actual, impact, held_because FROM held
ORDER BY mart::text, business_date, grain;

CREATE FUNCTION statuses(regclass, OUT date, OUT text) RETURNS SETOF record LANGUAGE sql AS $$
  SELECT business_date, concat_ws(', ', status, CASE WHEN is_pending THEN 'pending' END,
                                  CASE WHEN is_held THEN 'held' END,
                                  nullif(restatements, 0) || ' restated')
  FROM date_status WHERE mart = $1 ORDER BY 1 $$;

CREATE FUNCTION last_run(regclass) RETURNS bigint LANGUAGE sql AS $$
  SELECT max(run_id) FROM runs WHERE mart = $1 $$;

CREATE FUNCTION outcome(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  hint text;
BEGIN
  EXECUTE 'SELECT ' || statement;
  RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
  GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
  RETURN format('%s %s%s', SQLSTATE, SQLERRM, CASE WHEN hint = '' THEN ' (no hint)' END);
END $$;

-- Inserts a sale as if it had been written at that time.
CREATE PROCEDURE sell_at(written timestamptz, sold_on date, amount integer) LANGUAGE sql AS $$
  INSERT INTO sales VALUES (sold_on, amount);
  UPDATE late_arrival_internal.journal SET first_written_at = written, last_written_at = written
  WHERE xmin = pg_current_xact_id()::xid $$;
\set ECHO all
