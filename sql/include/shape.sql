-- What the shape_* tests share.  It is created in the first schema of the search path.
\set ECHO none
\set SHOW_CONTEXT never
\pset null '(null)'
SET DateStyle = 'ISO';
SET TimeZone = 'UTC';
-- So that the rows read depend on the query's conditions, and not on the planner's estimates.
SET enable_seqscan = off;
SET enable_nestloop = off;
SET enable_mergejoin = off;
SET jit = off;
-- The budgets are for rebuilding.
SET late_arrival.force_rebuild = on;

-- Two rows for each day of the first quarter of 2024: north's is worth 10, and south's 1.
CREATE PROCEDURE create_facts(name text) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format($sql$
    CREATE TABLE %1$I (id serial PRIMARY KEY, day date, region text, amount integer)
      WITH (autovacuum_enabled = off);
    CREATE INDEX ON %1$I (day);
    INSERT INTO %1$I (day, region, amount)
    SELECT date '2024-01-01' + n, region, amount
    FROM generate_series(0, 90) n, (VALUES ('north', 10), ('south', 1)) r (region, amount)
    ORDER BY 1, 2 $sql$, name);
  PERFORM late_arrival.track(name::regclass, 'day');
END $$;

CREATE FUNCTION define(name text, query text, grain text[] = NULL, dated_by text = NULL)
RETURNS TABLE (date_column text, key text[], strategy text, strategy_reason text)
LANGUAGE sql AS $$
  SELECT late_arrival.create_mart(name, query, dated_by, grain, every => NULL);
  SELECT m.date_column, m.grain, m.strategy, replace(m.strategy_reason, '. ', E'.\n')
  FROM late_arrival.marts m WHERE m.mart = name::regclass
$$;

CREATE FUNCTION equals_query(mart regclass) RETURNS boolean
LANGUAGE plpgsql SET TimeZone = 'UTC' AS $$
DECLARE
  defined record;
  equal boolean;
BEGIN
  SELECT * INTO STRICT defined FROM late_arrival.marts m WHERE m.mart = equals_query.mart;
  PERFORM set_config('TimeZone', defined.time_zone, true);
  EXECUTE format(
    'SELECT NOT EXISTS ((TABLE %1$s EXCEPT ALL (%2$s)) UNION ALL ((%2$s) EXCEPT ALL TABLE %1$s))',
    mart, defined.query) INTO equal;
  RETURN equal;
END $$;

-- Of this schema's tracked tables and their partitions.
CREATE FUNCTION rows_read() RETURNS numeric LANGUAGE sql AS $$
  SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables
  WHERE schemaname = current_schema
    AND coalesce(pg_partition_root(relid), relid) IN (SELECT source FROM late_arrival.sources)
$$;

-- Reconciles the mart.  Given a budget, it says whether the run read at most so many facts.
CREATE FUNCTION run(mart regclass, budget integer = NULL)
RETURNS TABLE (dates integer, inserted bigint, updated bigint, deleted bigint,
               within_budget boolean, equals_query boolean)
LANGUAGE plpgsql AS $$
DECLARE
  read_before numeric = rows_read();
BEGIN
  SELECT r.dates, r.inserted, r.updated, r.deleted INTO STRICT dates, inserted, updated, deleted
  FROM late_arrival.reconcile(run.mart) r WHERE r.mart = run.mart;
  within_budget = rows_read() - read_before <= budget;
  equals_query = equals_query(mart);
  RETURN NEXT;
END $$;

-- Drops the schema, without a list of what was in it.
CREATE PROCEDURE clean_up() LANGUAGE plpgsql SET client_min_messages = error AS $$
BEGIN
  EXECUTE format('DROP SCHEMA %I CASCADE', current_schema);
END $$;
\set ECHO all
