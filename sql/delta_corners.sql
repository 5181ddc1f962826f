-- Queries for which a delta is not possible, or needs care.
CREATE SCHEMA delta_corners;
SET search_path = delta_corners, late_arrival;
\getenv tests PG_ABS_SRCDIR
\i :tests/sql/include/shape.sql
RESET late_arrival.force_rebuild;

CREATE PROCEDURE make(name text, query text, grain text[] = NULL) LANGUAGE sql
AS $$ SELECT create_mart(name, query, 'day', grain, every => NULL) $$;
CREATE FUNCTION apply(mart regclass) RETURNS TABLE (method text, equals_query boolean)
LANGUAGE sql AS $$ SELECT method, equals_query(apply.mart) FROM reconcile(apply.mart) $$;

-- A primary key gives a row one date, but its copies may have several.
CREATE TABLE orders (id integer PRIMARY KEY, day date, amount integer);
INSERT INTO orders VALUES (1, '2024-03-01', 10);
SELECT track('orders', 'day') \gset
CALL make('by_id', 'SELECT id, day, sum(amount) FROM orders GROUP BY id', '{day,id}');
INSERT INTO orders VALUES (2, '2024-03-01', 5);
UPDATE orders SET day = '2024-03-02' WHERE id = 2;
SELECT * FROM apply('by_id');
TABLE by_id ORDER BY 1;

-- Equal keys can print differently (1.5 and 1.500).  A group must not keep the spelling of a row
-- that has gone.
CREATE TABLE rates (id integer, day date, rate numeric, drift float8, code bpchar);
INSERT INTO rates VALUES (1, '2024-03-01', 1.5, 0, 'a');
SELECT track('rates', 'day') \gset
CALL make('by_rate', 'SELECT day, rate, scale(rate) FROM rates GROUP BY 1, 2', '{day,rate}');
CALL make('by_drift', 'SELECT day, drift, drift::text AS shown FROM rates GROUP BY 1, 2', '{day,drift}');
CALL make('by_code', 'SELECT day, code, octet_length(code) FROM rates GROUP BY 1, 2', '{day,code}');
UPDATE rates SET rate = 1.500, drift = '-0', code = 'a ';
SELECT method FROM reconcile() WHERE mart::text IN ('by_rate', 'by_drift', 'by_code');
SELECT scale, shown, octet_length FROM by_rate, by_drift, by_code;

-- Such a group still takes a delta when it gains rows, or loses them all.  So does a group whose
-- keys have only one spelling, such as rounded numbers and hours.
CALL make('by_hour', $$
  SELECT day, extract(hour FROM day + interval '1 hour' * (id / 10)) AS hour, rate::numeric(3, 1), count(*)
  FROM rates GROUP BY 1, 2, 3 $$);
INSERT INTO rates VALUES (2, '2024-03-01', 1.500), (3, '2024-03-01', 2);
SELECT * FROM apply('by_rate');
DELETE FROM rates WHERE id = 3;
SELECT * FROM apply('by_rate');
DELETE FROM rates WHERE id = 2;
SELECT * FROM apply('by_hour');

-- ORDER BY ... USING decides which keys are equal: here, those with the same tens.
CREATE FUNCTION compare_tens(integer, integer) RETURNS integer IMMUTABLE STRICT RETURN $1 / 10 - $2 / 10;
CREATE FUNCTION fewer_tens(integer, integer) RETURNS boolean IMMUTABLE STRICT RETURN $1 / 10 < $2 / 10;
CREATE FUNCTION same_tens(integer, integer) RETURNS boolean IMMUTABLE STRICT RETURN $1 / 10 = $2 / 10;
CREATE OPERATOR <^ (LEFTARG = integer, RIGHTARG = integer, FUNCTION = fewer_tens);
CREATE OPERATOR =^ (LEFTARG = integer, RIGHTARG = integer, FUNCTION = same_tens);
CREATE OPERATOR CLASS tens FOR TYPE integer USING btree
AS OPERATOR 1 <^, OPERATOR 3 =^, FUNCTION 1 compare_tens(integer, integer);
CALL make('by_tens', $$
  SELECT day, min(amount) AS least, count(*) FROM orders GROUP BY day, amount ORDER BY amount USING <^ $$,
  '{day,least}');
INSERT INTO orders VALUES (3, '2024-03-01', 12);
SELECT * FROM apply('by_tens');
TABLE by_tens ORDER BY 1;

-- A value that a filter keeps out is not worked out, also where the filter is NULL.
CREATE TABLE readings (day date, kind text, value text);
INSERT INTO readings SELECT '2024-03-01', 'number', n FROM generate_series(1, 10) n;
INSERT INTO readings VALUES ('2024-03-01', NULL, 'none');
SELECT track('readings', 'day') \gset
CALL make('filtered', $$
  SELECT day, sum(value::integer) FILTER (WHERE kind = 'number') FROM readings GROUP BY 1 $$);
INSERT INTO readings VALUES ('2024-03-01', NULL, 'unknown'), ('2024-03-01', 'number', '45');
SELECT * FROM apply('filtered');
TABLE filtered;

-- GROUPING() belongs to a group, like an aggregate.
CALL make('grouped', 'SELECT day, count(*) FROM readings GROUP BY 1 HAVING GROUPING(day) = 0');
TABLE grouped;

-- More subtotals than a row has room for.
SELECT string_agg(format('sum(rate * %s) AS times_%1$s', n), ', ') AS sums FROM generate_series(1, 850) n \gset
CALL make('wide', format('SELECT day, %s FROM rates GROUP BY 1', :'sums'));
SELECT times_850 FROM wide;

-- The cast in the group's key fails on rows that the join leaves out.  The run must not fail.
CREATE TABLE kinds AS SELECT 'number' AS kind;
CALL make('joined', $$
  SELECT day, value::integer, count(DISTINCT kind) FROM readings JOIN kinds USING (kind) GROUP BY 1, 2 $$);
INSERT INTO readings VALUES ('2024-03-01', 'number', '46');
SELECT * FROM apply('joined');
INSERT INTO readings VALUES ('2024-03-01', 'number', '46');
SELECT * FROM apply('joined');

-- Likewise, the date's expression fails for a group that HAVING leaves out.
CALL make('dated', $$
  SELECT date '2024-01-01' + value::integer AS day, count(*) FROM readings
  GROUP BY value HAVING count(kind) > 0 $$, '{day}');
SELECT count(*), max(day) FROM dated;

-- Likewise, the second condition divides by zero for a group that the first leaves out.
CALL make('guarded', $$
  SELECT day, sum(amount) FROM orders GROUP BY 1 HAVING avg(amount) <> 0 AND 100 / sum(amount) > 1 $$);
INSERT INTO orders VALUES (4, '2024-03-02', -5);
SELECT * FROM apply('guarded');
INSERT INTO orders VALUES (5, '2024-03-01', 1);
SELECT * FROM apply('guarded');
TABLE guarded;

-- Changes, groups and rows that do not fit in memory.
CREATE TABLE many AS SELECT date '2024-03-01' + n % 2 AS day, n AS item FROM generate_series(1, 4000) n;
SELECT track('many', 'day') \gset
SET work_mem = 64;
CALL make('by_item', 'SELECT day, item, count(*) FROM many GROUP BY 1, 2');
INSERT INTO many SELECT * FROM many;
SELECT touch('many', '2024-03-02', '2024-03-02') \gset
SELECT * FROM apply('by_item');
DELETE FROM many WHERE item > 1000;
SELECT * FROM apply('by_item');
RESET work_mem;
SELECT count(*), sum(count) FROM by_item;

CALL clean_up();
