-- Settings that change how SQL is parsed do not reach the extension's statements or a stored query.
\set test syntax_settings
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

CREATE FUNCTION rate() RETURNS integer IMMUTABLE LANGUAGE sql AS 'SELECT 2';
CREATE FUNCTION converted(integer) RETURNS integer IMMUTABLE LANGUAGE sql AS 'SELECT $1 * syntax_settings.rate()';
INSERT INTO sales VALUES ('2024-03-12', 10);
SELECT create_mart('daily', $$SELECT sold_on, sum(converted(amount)) AS revenue, 'a\n'::text AS label,
  array_remove('{x,NULL}'::text[], NULL) AS tags FROM sales GROUP BY 1$$);

-- A new connection has no plans that were made under the usual settings.
\connect
SET client_min_messages = warning;
SET search_path = syntax_settings, late_arrival;
SET DateStyle = ISO;
SET standard_conforming_strings = off;
SET array_nulls = off;
SET quote_all_identifiers = on;
CREATE OR REPLACE FUNCTION rate() RETURNS integer IMMUTABLE LANGUAGE sql AS 'SELECT 3';
SELECT run('daily');
TABLE daily;

ALTER TABLE sales RENAME TO sales_old;
CREATE TABLE sales AS TABLE sales_old;
SELECT track('sales', 'sold_on');
SELECT run('daily');
TABLE daily;
SELECT query LIKE '%"%' AS has_quotes FROM marts WHERE mart = 'daily'::regclass;

DROP SCHEMA :test CASCADE;
