-- Changes are applied from their copies, with the result that a rebuild gives.
CREATE SCHEMA delta;
SET search_path = delta, late_arrival;
\getenv tests PG_ABS_SRCDIR
\i :tests/sql/include/shape.sql
RESET late_arrival.force_rebuild;

-- Runs the mart.  Gives the method, the rows changed, the facts read, and whether the mart equals
-- its query.  They are compared as text, so that 1.5 and 1.50 differ.
CREATE FUNCTION apply(mart regclass)
RETURNS TABLE (method text, changed bigint, facts_read numeric, is_exact boolean)
LANGUAGE plpgsql AS $$
BEGIN
  facts_read = rows_read();
  SELECT r.method, r.inserted + r.updated + r.deleted INTO STRICT method, changed
  FROM reconcile(apply.mart) r;
  facts_read = rows_read() - facts_read;
  EXECUTE format('SELECT ARRAY(SELECT m::text FROM %s m ORDER BY 1)
                       = ARRAY(SELECT q::text FROM (%s) q ORDER BY 1)',
                 mart, (SELECT query FROM marts m WHERE m.mart = apply.mart)) INTO is_exact;
  RETURN NEXT;
END $$;

CREATE TABLE sales (id integer, day date, store text, units integer, price numeric(6, 2), tip numeric);
CREATE INDEX ON sales (day);
INSERT INTO sales VALUES
  (1, '2024-03-01', 'a', 1, 10, 1.5), (2, '2024-03-01', 'a', 2, 20, 2.25), (3, '2024-03-01', 'b', 3, NULL, NULL),
  (4, '2024-03-02', 'a', 4, 40, 1), (5, '2024-03-02', NULL, 5, 50, 2), (6, '2024-03-03', 'a', 6, 60, 3);
SELECT track('sales', 'day') \gset
SELECT create_mart('daily', $$
  SELECT day, store, sum(units * price) AS revenue, round(avg(units), 3) AS mean,
         count(price) FILTER (WHERE units > 1) AS multiples
  FROM sales WHERE units > 0 GROUP BY 1, 2 $$, every => NULL) \gset

-- A changed group, a new one, a NULL key, and a row that WHERE leaves out.
INSERT INTO sales VALUES (7, '2024-03-01', 'a', 4, 0.25, 0), (8, '2024-03-01', E'c\t\\N', 1, 5, 0),
                         (9, '2024-03-02', NULL, 1, 1, 0), (10, '2024-03-03', 'a', -1, 9, 0);
SELECT * FROM apply('daily');
TABLE daily ORDER BY 1, 2;

-- A sum loses its last value and keeps its group; a group empties; a row moves to another date.
UPDATE sales SET price = NULL WHERE id = 4;
DELETE FROM sales WHERE id = 8;
UPDATE sales SET day = '2024-03-03' WHERE id = 2;
SELECT * FROM apply('daily');
TABLE daily ORDER BY 1, 2;

-- A row that comes and goes between two runs.
INSERT INTO sales VALUES (11, '2024-03-05', 'a', 1, 1, 0);
DELETE FROM sales WHERE id = 11;
SELECT * FROM apply('daily');

-- NaN can be added, but not taken back.
INSERT INTO sales VALUES (12, '2024-03-01', 'a', 1, 'NaN', 0);
SELECT * FROM apply('daily');
DELETE FROM sales WHERE id = 12;
INSERT INTO sales VALUES (13, '2024-03-02', 'a', 1, 1, 0);
SELECT * FROM apply('daily');

-- Rows that late_rows does not show are copied all the same: on time, backfilled, past its cap.
INSERT INTO sales VALUES (14, current_date, 'a', 1, 1, 0), (15, '2024-03-02', 'a', 1, 1, 0);
SELECT * FROM apply('daily');
DELETE FROM sales WHERE id = 14;
SELECT * FROM apply('daily');
SET late_arrival.backfill = on;
INSERT INTO sales VALUES (16, '2024-04-01', 'a', 1, 1, 0);
RESET late_arrival.backfill;
INSERT INTO sales VALUES (17, '2024-04-01', 'a', 1, 1, 0);
SELECT * FROM apply('daily');
SET late_arrival.max_late_rows = 2;
INSERT INTO sales VALUES (19, '2024-04-01', 'a', 1, 1, 0), (20, '2024-04-02', 'a', 1, 1, 0),
                         (21, '2024-04-02', 'a', 1, 1, 0);
RESET late_arrival.max_late_rows;
SELECT * FROM apply('daily');

-- A date is rebuilt if some of its changes were not copied: first after touch(), then past
-- max_copy_size.  Other dates in the same run still take a delta.
SELECT touch('sales', '2024-04-01', '2024-04-01') \gset
INSERT INTO sales VALUES (18, '2024-04-01', 'a', 1, 1, 0);
SELECT * FROM apply('daily');
SET late_arrival.max_copy_size = 0;
DELETE FROM sales WHERE id = 18;
RESET late_arrival.max_copy_size;
INSERT INTO sales VALUES (18, '2024-03-02', 'a', 1, 1, 0);
SELECT * FROM apply('daily');

-- The setting forces a rebuild, and the next delta starts from it.
INSERT INTO sales VALUES (22, '2024-04-02', 'a', 1, 1, 0);
SET late_arrival.force_rebuild = on;
SELECT * FROM apply('daily');
RESET late_arrival.force_rebuild;
DELETE FROM sales WHERE id = 20;
SELECT * FROM apply('daily');

-- Two columns swap names between a write and its run.  The mart still reads the same column.
INSERT INTO sales VALUES (23, '2024-04-03', 'a', 7, 1, 0);
ALTER TABLE sales RENAME id TO spare;
ALTER TABLE sales RENAME units TO id;
ALTER TABLE sales RENAME spare TO units;
SELECT * FROM apply('daily');
ALTER TABLE sales RENAME units TO spare;
ALTER TABLE sales RENAME id TO units;
ALTER TABLE sales RENAME spare TO id;

-- The same holds when a drop, a rename and an add leave the table with the column names it had.
CREATE TABLE rolling (day date, old integer, cur integer);
SELECT track('rolling', 'day') \gset
SELECT create_mart('rolled', 'SELECT day, sum(cur) FROM rolling GROUP BY 1', every => NULL) \gset
INSERT INTO rolling VALUES ('2024-03-01', 1, 100);
ALTER TABLE rolling DROP old;
ALTER TABLE rolling RENAME cur TO old;
ALTER TABLE rolling ADD cur integer;
SELECT * FROM apply('rolled');
TABLE rolled;

-- A held date goes on being worked out from its changes.
SELECT close_period('daily', '2024-03-31') \gset
INSERT INTO sales VALUES (24, '2024-03-03', 'a', 1, 100, 0);
SELECT method, held FROM reconcile('daily');
INSERT INTO sales VALUES (25, '2024-03-03', 'a', 1, 1000, 0);
SELECT method, held FROM reconcile('daily');
SELECT published -> 'revenue' AS published, actual -> 'revenue' AS actual FROM held WHERE mart = 'daily'::regclass;
SELECT drop_mart('daily') \gset

-- A sum has the decimals of its longest value.
TRUNCATE sales;
INSERT INTO sales (id, day, tip) VALUES (1, '2024-03-01', 1.5), (2, '2024-03-01', 2.125), (3, '2024-03-01', 1);
SELECT create_mart('tips', 'SELECT day, sum(tip), avg(tip) FROM sales GROUP BY 1', every => NULL) \gset
DELETE FROM sales WHERE id = 3;
SELECT * FROM apply('tips');
TABLE tips;
DELETE FROM sales WHERE id = 2;
SELECT * FROM apply('tips');
TABLE tips;
SELECT drop_mart('tips') \gset

-- Extremes, HAVING, and a query in the style of a dbt model.
TRUNCATE sales;
INSERT INTO sales (id, day, units) SELECT n, '2024-03-01', n FROM generate_series(1, 3) n;
SELECT create_mart('spread', $$
  WITH monthly AS (
    SELECT date_trunc('month', day::timestamp)::date AS month, min(units), max(units) FROM sales
    GROUP BY 1 HAVING count(*) > 3)
  SELECT month, max - min AS spread FROM monthly WHERE max < 100 $$, every => NULL) \gset
INSERT INTO sales (id, day, units) VALUES (4, '2024-03-20', 9), (5, '2024-03-21', 5);
SELECT * FROM apply('spread');
TABLE spread;
DELETE FROM sales WHERE id = 2;
SELECT * FROM apply('spread');
UPDATE sales SET units = 4 WHERE id = 4;
SELECT * FROM apply('spread');
TABLE spread;
SELECT drop_mart('spread') \gset

-- A row on which the query fails does no harm once it has been corrected.
SELECT create_mart('shares', 'SELECT day, sum(60 / units) FROM sales GROUP BY 1', every => NULL) \gset
INSERT INTO sales (id, day, units) VALUES (6, '2024-03-20', 0);
SELECT * FROM reconcile('shares');
UPDATE sales SET units = 6 WHERE id = 6;
SELECT * FROM apply('shares');
SELECT drop_mart('shares') \gset

-- Facts are joined as they come, unless what they join has changed too.
CREATE TABLE stores (store text, region text);
INSERT INTO stores VALUES ('a', 'north'), ('b', 'south');
SELECT create_mart('regions', $$
  SELECT day, region, sum(units) FROM sales LEFT JOIN stores USING (store) GROUP BY 1, 2 $$, every => NULL) \gset
SELECT create_mart('padded', $$
  SELECT day, region, count(*) FROM sales RIGHT JOIN stores USING (store) GROUP BY 1, 2 $$, every => NULL) \gset
INSERT INTO sales VALUES (7, '2024-03-01', 'a', 10), (8, '2024-03-01', 'z', 100);
SELECT * FROM apply('regions');
SELECT method, is_exact FROM apply('padded');
DELETE FROM sales WHERE id = 7;
UPDATE stores SET region = 'east' WHERE store = 'a';
SELECT method, is_exact FROM apply('regions');

-- A delta needs the privileges that a rebuild does.
CREATE ROLE regress_delta;
GRANT USAGE, CREATE ON SCHEMA delta TO regress_delta;
GRANT SELECT ON stores TO regress_delta;
ALTER TABLE regions OWNER TO regress_delta;
INSERT INTO sales VALUES (9, '2024-03-01', 'a', 10);
SELECT * FROM reconcile('regions');
SELECT drop_mart('regions'), drop_mart('padded') \gset
DROP OWNED BY regress_delta;
DROP ROLE regress_delta;

-- Partitions whose columns are in another order, and a dropped column.
CREATE TABLE parts (gone integer, day date, a integer, b integer) PARTITION BY RANGE (day);
ALTER TABLE parts DROP gone;
CREATE TABLE early (b integer, a integer, day date);
ALTER TABLE parts ATTACH PARTITION early FOR VALUES FROM (MINVALUE) TO ('2024-02-01');
CREATE TABLE later PARTITION OF parts DEFAULT;
SELECT track('parts', 'day') \gset
SELECT create_mart('by_a', 'SELECT day, a, sum(b) FROM parts GROUP BY 1, 2', every => NULL) \gset
INSERT INTO parts VALUES ('2024-01-01', 1, 10), ('2024-03-01', 2, 20), ('2024-01-02', 3, 30);
UPDATE parts SET day = '2024-03-02' WHERE a = 3;
SELECT * FROM apply('by_a');
TABLE by_a ORDER BY 1;

-- Other aggregates are computed again for the touched groups alone: here 4 of 26 rows, after the
-- 8 copies.
CREATE TABLE visits AS SELECT date '2024-03-01' AS day, n / 3 AS page, n AS visitor FROM generate_series(0, 29) n;
SELECT track('visits', 'day') \gset
CREATE FUNCTION seen(visitor integer) RETURNS integer IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
  IF current_setting('delta.watch', true) = 'on' THEN RAISE NOTICE 'counting a row'; END IF;
  RETURN visitor;
END $$;
SELECT create_mart('visitors', 'SELECT day, page, count(DISTINCT seen(visitor)) FROM visits GROUP BY 1, 2',
                   every => NULL) \gset
INSERT INTO visits VALUES ('2024-03-01', NULL, 99);
DELETE FROM visits WHERE page = 5 OR visitor IN (3, 4);
UPDATE visits SET page = 1 WHERE visitor = 0;
SET delta.watch = on;
SELECT method, inserted, updated, deleted FROM reconcile('visitors');
RESET delta.watch;
SELECT equals_query('visitors');

CALL clean_up();
