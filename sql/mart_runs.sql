-- What a run reads, what a failed run leaves, and what verify finds.
CREATE SCHEMA mart_runs;
SET search_path = mart_runs, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never

\pset null (null)

CREATE TABLE sales (sold_on date, amount integer);
CREATE INDEX ON sales (sold_on);
INSERT INTO sales SELECT date '2020-01-01' + n / 20, 1 FROM generate_series(0, 19999) AS n;
ANALYZE sales;
SELECT track('sales', 'sold_on') \gset
SELECT create_mart('daily', 'SELECT sold_on, sum(100 / amount) AS score FROM sales GROUP BY 1');
SELECT create_mart('monthly', $$
  SELECT date_trunc('month', sold_on) AS month, max(amount) FROM sales GROUP BY 1 $$);

CREATE FUNCTION rows_read_by(mart regclass) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  count_reads CONSTANT text := 'SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables
                                WHERE relid = ''sales''::regclass';
  before bigint;
  after bigint;
BEGIN
  EXECUTE count_reads INTO before;
  PERFORM reconcile(mart);
  EXECUTE count_reads INTO after;
  RETURN after - before;
END $$;

-- Of 20,000 rows, two days far apart hold 42, and their months 1,202.  The planner may probe the
-- ends of the index.
SET late_arrival.force_rebuild = on;
INSERT INTO sales VALUES ('2020-04-10', 2), ('2022-06-10', 2);
SELECT rows_read_by('daily') BETWEEN 42 AND 50 AS only_two_days,
       rows_read_by('monthly') BETWEEN 1202 AND 1210 AS only_two_months;
RESET late_arrival.force_rebuild;
SELECT rows_read_by('daily') AS with_nothing_pending;
SELECT * FROM daily WHERE score <> 2000 ORDER BY 1;

-- A run that fails keeps the old figures, and its dates stay pending.
INSERT INTO sales VALUES ('2020-01-01', 0), ('2020-01-02', 100);
SELECT * FROM reconcile('daily');
SELECT * FROM daily WHERE sold_on <= '2020-01-02' ORDER BY 1;
SELECT business_date FROM pending WHERE mart = 'daily'::regclass ORDER BY 1;
DELETE FROM sales WHERE amount = 0;

-- So does a run that is rolled back.
BEGIN;
SELECT dates, updated FROM reconcile('daily');
ROLLBACK;
SELECT dates, updated FROM reconcile('daily');

-- A function that is wrongly declared immutable changes the query's result with no write at all.
CREATE TABLE readings (taken_on date, value integer);
INSERT INTO readings VALUES ('2024-03-01', 1), ('2024-03-02', 2), ('2024-03-03', 3),
                            ('2024-03-04', 4), ('2024-03-05', 5);
SELECT track('readings', 'taken_on') \gset
CREATE FUNCTION calibrated(value integer) RETURNS integer IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
  RETURN (string_to_array(current_setting('test.calibration'), ',')::integer[])[value];
END $$;
SET test.calibration = '10,20,0,40,50';
SELECT create_mart('levels', $$
  SELECT taken_on, sum(calibrated(value)) AS level FROM readings
  WHERE calibrated(value) > 0 GROUP BY 1 $$);
SELECT count(*) AS faults FROM verify('levels');
SET test.calibration = '11,0,30,40,55';
SELECT * FROM verify('levels') ORDER BY 1;

-- A pending date is no fault, and a run repairs only what was touched.
SELECT touch('readings', '2024-03-01', '2024-03-03') \gset
SELECT business_date FROM verify('levels');
SELECT inserted, updated, deleted FROM reconcile('levels');
SELECT business_date FROM verify('levels');
SELECT touch('readings') \gset
SELECT inserted, updated, deleted FROM reconcile('levels');
SELECT count(*) AS faults FROM verify('levels');

DROP SCHEMA mart_runs CASCADE;
