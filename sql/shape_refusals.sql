-- Queries that cannot be kept right are refused, with the reason.
CREATE SCHEMA shape_refusals;
SET search_path = shape_refusals;
\getenv abs_srcdir PG_ABS_SRCDIR
\i :abs_srcdir/sql/include/shape.sql

CALL create_facts('sales');
CREATE FUNCTION filtered(condition text) RETURNS text LANGUAGE sql AS $$
  SELECT strategy FROM define('m', format('SELECT id, day FROM sales WHERE %s', condition)) $$;

-- The clock.
SELECT filtered('day > CURRENT_DATE - id');
SELECT filtered('day < now()');
SELECT filtered('day < LOCALTIMESTAMP');
SELECT filtered($$age(day) < '1 year'$$);
SELECT filtered($$day < 'today'$$);
SELECT filtered($$day < 'now'::text::date$$);
CREATE VIEW recent AS SELECT id FROM sales WHERE day > CURRENT_DATE - 7;
SELECT filtered('id IN (TABLE recent)');

-- A word for the clock is found however it is quoted, and wherever a date or a time is read.
CREATE DOMAIN workday AS date;
CREATE DOMAIN workdays AS workday[];
CREATE TYPE event AS (label text, gone integer, day date, span daterange);
ALTER TYPE event DROP ATTRIBUTE gone;
CREATE TYPE urgency AS ENUM ('now', 'later');
CREATE FUNCTION verdict(value text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  detail text;
BEGIN
  PERFORM filtered(format('(%s) IS NOT NULL', value));
  PERFORM late_arrival.drop_mart('m');
  RETURN 'accepted';
EXCEPTION WHEN feature_not_supported THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
  RETURN split_part(detail, ',', 1);
END $$;
SELECT value, verdict(value) FROM string_to_table($list$day >= $$today$$::date
day >= $x$ToDay$x$
day >= E'\x74oday'
day >= U&'!0074oday' UESCAPE '!'
timestamp 'tomorrow 10:00'
'now'::time
'now'::timetz(0)
'today'::workday
day = ANY ('{2024-01-01,yesterday}')
'[1:2][1:1]={{2024-01-01},{"to\day"}}'::date[]
'{today}'::workdays
day <@ '[today,)'::daterange
'(,to"mor"row]'::tstzrange
'{[2020-01-01,2020-02-01), empty, [today,)}'::datemultirange
'{"[today,)"}'::daterange[]
'("a,""b)",today,)'::event
'{"(a,,\"[yesterday,)\")"}'::event[]
'today'::varchar(9)::workday
'[today,)'::text::daterange
'{now}'::text[]::time[]$list$, E'\n') value;
SELECT value, verdict(value) FROM string_to_table($list$region = 'today'
region = ANY ('{now,today}')
'now'::urgency
'{"day": "today"}'::jsonb
'(today,2024-01-01,)'::event
'("not,today",2024-01-01,"[2024-01-01,)")'::event
'{"(now,2024-01-01,)"}'::text::event[]
day > $$2024-01-01$$ /* 'today' */
nullif(region, 'today')::varchar$list$, E'\n') value;

-- Other things that vary when no row does.
SELECT filtered('random() < 0.5');
SELECT filtered($$region = current_setting('application_name')$$);
SELECT filtered('region = CURRENT_USER');
SELECT filtered($$ctid < '(1,1)'$$);
SELECT filtered('id IN (SELECT id FROM sales TABLESAMPLE SYSTEM (1))');
SELECT filtered('true FOR UPDATE');

-- User functions must be IMMUTABLE, also behind an operator or an aggregate.
CREATE FUNCTION plus(integer, integer) RETURNS integer LANGUAGE sql STABLE RETURN $1 + $2;
CREATE OPERATOR ### (FUNCTION = plus, LEFTARG = integer, RIGHTARG = integer);
CREATE AGGREGATE total(integer) (SFUNC = plus, STYPE = integer, INITCOND = 0);
SELECT filtered('plus(amount, 1) > 5');
SELECT filtered('amount ### 1 > 5');
SELECT strategy FROM define('m', 'SELECT day, total(amount) FROM sales GROUP BY 1');
SELECT strategy FROM define('m', 'SELECT id, day, total(amount) OVER (ORDER BY day) FROM sales');
ALTER FUNCTION plus IMMUTABLE;
SELECT strategy FROM define('accepted', $$
  SELECT day, to_char(day, 'Dy'), total(amount ### 1), jsonb_agg(id ORDER BY id)
  FROM sales GROUP BY 1 $$);

-- No unique grain.
SELECT * FROM define('m', 'SELECT day, amount FROM sales');
SELECT * FROM define('m', 'SELECT day, sum(amount) FROM sales GROUP BY day, region');
SELECT * FROM define('m', 'SELECT day, amount FROM sales', '{day}');
SELECT * FROM define('m', 'SELECT day, to_json(id) AS id FROM sales', '{id}');

-- Tables that cannot be watched.
CREATE MATERIALIZED VIEW frozen AS SELECT 1 AS id;
CREATE TEMPORARY TABLE fleeting (id integer);
SELECT filtered('id IN (TABLE frozen)');
SELECT filtered('id IN (TABLE fleeting)');
SELECT filtered('region IN (SELECT relname FROM pg_class)');

-- Anything but one SELECT with distinct column names.
SELECT * FROM define('m', 'TABLE sales; TABLE sales');
SELECT * FROM define('m', 'DELETE FROM sales RETURNING *');
SELECT * FROM define('m', 'WITH gone AS (DELETE FROM sales RETURNING *) TABLE gone');
SELECT * FROM define('m', 'SELECT day, sum(amount), sum(id) FROM sales GROUP BY 1');

SELECT to_regclass('m') AS left_behind, count(*) AS facts FROM sales;

CALL clean_up();
