-- Shared by the cost tests.  It makes the schema :test, with a tracked table "sales".
\set ECHO none
SET client_min_messages = warning;
CREATE SCHEMA :test;
SET search_path = :test, late_arrival;
SET DateStyle = ISO;
SET TimeZone = 'UTC';
SET jit = off;
-- These tables are so small that the planner would otherwise read some of them whole.
SET enable_seqscan = off;
-- A parallel worker's reads would not be counted.
SET max_parallel_workers_per_gather = 0;
\set SHOW_CONTEXT never
\pset footer off
\pset null NULL

-- Twenty sales on each of 200 days, up to 18 July 2024.  Each of 400 buyers has ten of them.
CREATE TYPE channel AS ENUM ('web', 'shop', 'phone');
CREATE TABLE sales (id integer, sold_on date, shop integer, buyer integer, amount numeric(12, 2),
                    channel channel DEFAULT 'web') WITH (autovacuum_enabled = off);
INSERT INTO sales
SELECT n, date '2024-01-01' + n / 20, n % 5, n % 400, 10 + n / 100.0, (enum_range(NULL::channel))[n % 3 + 1]
FROM generate_series(0, 3999) n;
CREATE INDEX ON sales (sold_on);
ANALYZE sales;
SELECT track('sales', 'sold_on') \gset

CREATE TABLE own_marts (mart regclass, query text);
CREATE PROCEDURE make(name text, query text, grain text[] = NULL, publish text = 'always')
LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO own_marts
  VALUES (create_mart(name, query, grain => grain, publish => publish, every => NULL), query);
  EXECUTE format('ALTER TABLE %1$I SET (autovacuum_enabled = off); ANALYZE %1$I', name);
END $$;

-- What scans of some tables and of their indexes have returned.
CREATE FUNCTION rows_read(tables oid[]) RETURNS numeric LANGUAGE sql AS $$
  SELECT coalesce(sum(pg_stat_get_xact_tuples_returned(relation)), 0)
  FROM unnest(tables || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = ANY (tables))) relation
$$;

CREATE FUNCTION facts_read() RETURNS numeric LANGUAGE sql AS $$
  SELECT rows_read(ARRAY(SELECT to_regclass(name)::oid FROM unnest('{sales,refunds,letters}'::text[]) name))
$$;

-- The rows of marts, their buckets of stored groups, and their held rows.
CREATE FUNCTION kept_rows_read() RETURNS numeric LANGUAGE sql AS $$
  SELECT rows_read(ARRAY(SELECT mart::oid FROM own_marts)
                   || '{late_arrival_internal.group_bucket, late_arrival_internal.held_row}'::regclass[]::oid[])
$$;

CREATE FUNCTION against(budget integer, spent numeric) RETURNS text
RETURN CASE WHEN spent = 0 THEN 'none' WHEN spent <= budget THEN 'at most ' || budget
            ELSE spent || ', over budget' END;

-- As text, so that decimals count too.
CREATE FUNCTION are_alike(one text, other text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  alike boolean;
BEGIN
  EXECUTE format('SELECT ARRAY(SELECT r::text FROM (%s) r ORDER BY 1)
                       = ARRAY(SELECT r::text FROM (%s) r ORDER BY 1)', one, other) INTO alike;
  RETURN alike;
END $$;

-- Reconciles each of the schema's marts, and sets what that read against two budgets.
CREATE FUNCTION run(facts integer = 0, kept integer = 30)
RETURNS TABLE (mart regclass, method text, changed bigint, facts_read text, kept_rows_read text,
               is_exact boolean)
LANGUAGE plpgsql AS $$
DECLARE
  definition text;
  facts_before numeric;
  kept_before numeric;
BEGIN
  FOR mart, definition IN TABLE own_marts LOOP
    facts_before = facts_read();
    kept_before = kept_rows_read();
    SELECT r.method, r.inserted + r.updated + r.deleted INTO STRICT method, changed
    FROM reconcile(run.mart) r WHERE r.mart = run.mart;
    facts_read = against(facts, facts_read() - facts_before);
    kept_rows_read = against(kept, kept_rows_read() - kept_before);
    is_exact = are_alike('TABLE ' || mart, definition);
    RETURN NEXT;
  END LOOP;
END $$;

CREATE PROCEDURE drop_marts() LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE (SELECT format('DROP TABLE %s CASCADE', string_agg(mart::text, ', ')) FROM own_marts);
  TRUNCATE own_marts;
END $$;
\set ECHO all
