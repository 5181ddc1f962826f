-- DDL of every kind works with the event triggers on, and leaves marts alone.
\set schema change_unrelated
\set ECHO none
\getenv source_directory PG_ABS_SRCDIR
\i :source_directory/sql/include/change.sql
\set ECHO all

CREATE TABLE sales (day date, amount int);
CALL set_up('sales', 'daily');

-- On a source and a mart.
CREATE INDEX CONCURRENTLY sales_day ON sales (day);
ALTER INDEX sales_day RENAME TO by_day;
REINDEX TABLE CONCURRENTLY sales;
CLUSTER sales USING by_day;
VACUUM FULL sales, daily;
DROP INDEX CONCURRENTLY by_day;
ALTER TABLE sales ADD CONSTRAINT positive CHECK (amount > 0), SET (fillfactor = 90);
ALTER TABLE sales RENAME CONSTRAINT positive TO above_zero;
COMMENT ON TABLE daily IS 'totals';
GRANT SELECT ON sales, daily TO PUBLIC;
CREATE STATISTICS spread ON day, amount FROM sales;
CREATE POLICY everyone ON sales USING (true);
ALTER POLICY everyone ON sales RENAME TO all_roles;
CREATE TRIGGER quiet BEFORE UPDATE ON sales FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
ALTER TABLE sales DISABLE TRIGGER quiet;
ALTER TRIGGER quiet ON sales RENAME TO silent;
DROP TRIGGER silent ON sales;
CREATE RULE noted AS ON DELETE TO sales DO ALSO NOTHING;
ALTER RULE noted ON sales RENAME TO ignored;
DROP RULE ignored ON sales;

-- On other objects.
CREATE SCHEMA change_other CREATE TABLE t (id serial PRIMARY KEY) CREATE VIEW v AS SELECT * FROM t;
ALTER TABLE change_other.t ALTER id SET DEFAULT 0, ADD n int GENERATED ALWAYS AS IDENTITY, SET UNLOGGED;
ALTER TABLE change_other.t SET SCHEMA change_unrelated;
ALTER TABLE t SET SCHEMA change_unrelated;
ALTER VIEW change_other.v RENAME id TO key;
ALTER SEQUENCE t_id_seq RENAME TO numbers;
ALTER TABLE IF EXISTS missing RENAME TO absent;
ALTER TABLE IF EXISTS missing SET SCHEMA change_other;
ALTER TABLE IF EXISTS missing ADD n int;
DROP TABLE IF EXISTS missing;
CREATE TABLE IF NOT EXISTS t () INHERITS (sales);
CREATE TABLE heir () INHERITS (t);
SELECT * INTO copied FROM sales;
CREATE TEMPORARY TABLE sales (n int);
ALTER TABLE sales ALTER n TYPE text;
ALTER TABLE sales RENAME TO scratch;
DROP TABLE scratch;
CREATE MATERIALIZED VIEW frozen AS TABLE daily;
CREATE UNIQUE INDEX ON frozen (day);
REFRESH MATERIALIZED VIEW CONCURRENTLY frozen;
ALTER MATERIALIZED VIEW frozen RENAME TO thawed;
CREATE TYPE pair AS (a int, b int);
CREATE TABLE pairs OF pair;
ALTER TYPE pair RENAME ATTRIBUTE a TO c CASCADE;
ALTER TYPE pair ADD ATTRIBUTE d int CASCADE;
ALTER TYPE pair RENAME TO triple;
ALTER TYPE triple SET SCHEMA change_other;
CREATE TYPE mood AS ENUM ('calm');
ALTER TYPE mood ADD VALUE 'tense';
CREATE TYPE span AS RANGE (subtype = float8);
CREATE DOMAIN small AS int CONSTRAINT low CHECK (VALUE < 10);
ALTER DOMAIN small RENAME CONSTRAINT low TO under_ten;
CREATE FUNCTION "odd (name"(int, int) RETURNS int IMMUTABLE RETURN $1 + $2;
CREATE OPERATOR ### (function = "odd (name", leftarg = int, rightarg = int);
CREATE OR REPLACE AGGREGATE total(int) (sfunc = "odd (name", stype = int);
ALTER AGGREGATE total(int) SET SCHEMA change_other;
CREATE CAST (mood AS int) WITH INOUT;
CREATE OPERATOR FAMILY family USING btree;
ALTER OPERATOR FAMILY family USING btree ADD OPERATOR 1 < (int, int);
CREATE COLLATION plain FROM "C";
CREATE TEXT SEARCH CONFIGURATION words (copy = simple);
ALTER TEXT SEARCH CONFIGURATION words DROP MAPPING FOR email;
CREATE FOREIGN DATA WRAPPER change_wrapper;
CREATE SERVER change_server FOREIGN DATA WRAPPER change_wrapper;
CREATE USER MAPPING FOR PUBLIC SERVER change_server;
CREATE FOREIGN TABLE remote () INHERITS (copied) SERVER change_server;
ALTER FOREIGN TABLE remote RENAME TO distant;
DROP FOREIGN DATA WRAPPER change_wrapper CASCADE;
ALTER DEFAULT PRIVILEGES IN SCHEMA change_other GRANT SELECT ON TABLES TO PUBLIC;
DROP SCHEMA change_other CASCADE;

SELECT outcome('daily');
INSERT INTO sales VALUES ('2024-01-01', 1);
SELECT outcome('daily'), counts('sales');
SELECT count(*) FROM late_arrival.alerts WHERE relation = 'daily'::regclass;

DROP SCHEMA change_unrelated CASCADE;
