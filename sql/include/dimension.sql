-- Shared by the dimension tests.  It makes the schema :test.
\set ECHO none
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS late_arrival;
CREATE SCHEMA :test;
SET search_path = :test, late_arrival;
SET DateStyle = ISO;
SET TimeZone = 'UTC';
\set SHOW_CONTEXT never
\pset tuples_only on
\pset format unaligned
\pset fieldsep ' | '
\pset null NULL

-- A type 2 dimension "customers", and "sales" linked to it.
CREATE PROCEDURE set_up_versions() LANGUAGE sql AS $$
  DO $set_up$ BEGIN
    CREATE TABLE customers (
      customer_key integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer_id integer NOT NULL,
      region text NOT NULL, email text, is_inferred boolean NOT NULL DEFAULT false,
      valid_from date NOT NULL, valid_to date, is_current boolean NOT NULL DEFAULT true);
    CREATE UNIQUE INDEX ON customers (customer_id) WHERE is_current;
    CREATE TABLE sales (sold_on date, customer_id integer, amount integer,
                        customer_key integer REFERENCES customers);
    CREATE TABLE changes (customer_id integer, valid_from date, region text, email text,
                          gone boolean);
    PERFORM track('sales', 'sold_on');
    PERFORM track_dimension('customers', '{customer_id}', 'customer_key', valid_from => 'valid_from',
                            valid_to => 'valid_to', is_current => 'is_current', overwrite => '{email}');
    PERFORM link('sales', 'customers', '{customer_id}', 'customer_key');
  END $set_up$ $$;

-- Merges the rows of "changes", and empties it.
CREATE FUNCTION merged() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  counts text := (
    SELECT format('%s inserted, %s resolved, %s updated, %s unchanged, %s repointed',
                  inserted, resolved, updated, unchanged, facts_repointed)
    FROM merge_dimension('customers', 'changes', deleted => 'gone'));
BEGIN
  DELETE FROM changes;
  RETURN counts;
END $$;

-- Merges one change on a day of March 2024.  A NULL region is a delete.
CREATE FUNCTION change(id integer, day integer, region text, email text = NULL) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO changes VALUES (id, make_date(2024, 3, day), region, email, region IS NULL);
  RETURN merged();
END $$;

CREATE FUNCTION history(id integer) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT string_agg(format('%s %s-%s%s', region, to_char(valid_from, 'FMDD'),
                                   to_char(valid_to, 'FMDD'), CASE WHEN is_current THEN 'now' END),
                            ', ' ORDER BY valid_from)
          FROM customers WHERE customer_id = id);
END $$;

CREATE FUNCTION waiting(regclass) RETURNS text LANGUAGE sql AS $$
  SELECT string_agg(natural_key::text, ' ' ORDER BY natural_key) FROM inferred_members
  WHERE dimension = $1 AND resolved_at IS NULL $$;

CREATE FUNCTION run(regclass) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  done text := (SELECT format('%s dates: %s inserted, %s updated, %s deleted', dates, inserted,
                              updated, deleted) FROM reconcile($1) WHERE mart = $1);
BEGIN
  RETURN done || CASE WHEN EXISTS (SELECT FROM verify($1)) THEN ', WRONG' ELSE '' END;
END $$;

CREATE FUNCTION outcome(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  detail text;
  hint text;
BEGIN
  EXECUTE 'SELECT ' || call;
  RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
  RETURN concat_ws(' ', SQLSTATE, SQLERRM, '/ ' || nullif(detail, ''),
                   CASE WHEN hint = '' THEN '(no hint)' END);
END $$;
\set ECHO all
