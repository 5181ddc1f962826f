-- A load that comes as a partition is a delta, like any other.
\set test cost_attach
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

CREATE TABLE refunds (paid_on date, buyer integer, amount integer, note text) PARTITION BY RANGE (paid_on);
CREATE TABLE history PARTITION OF refunds FOR VALUES FROM ('2024-01-01') TO ('2024-03-20');
INSERT INTO refunds SELECT date '2024-01-01' + n % 79, n % 4, 1 FROM generate_series(1, 2000) n;
SELECT track('refunds', 'paid_on') \gset
CREATE OR REPLACE FUNCTION facts_read() RETURNS numeric RETURN rows_read(ARRAY['history'::regclass]);
CALL make('monthly', $$ SELECT date_trunc('month', paid_on)::date AS month, sum(amount) FROM refunds GROUP BY 1 $$);
CALL make('lifetime', 'SELECT buyer, sum(amount), max(paid_on) FROM refunds GROUP BY 1');

-- 100 refunds of 10 for one day.  The table's columns are in another order than the source's.
CREATE PROCEDURE load(name text, day date) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('CREATE TABLE %I (gone integer, note text, amount integer, buyer integer, paid_on date);
                  ALTER TABLE %1$I DROP gone;
                  INSERT INTO %1$I SELECT NULL, 10, n %% 5, %L FROM generate_series(1, 100) n', name, day);
END $$;

CALL load('day_20', '2024-03-20');
ALTER TABLE refunds ATTACH PARTITION day_20 FOR VALUES FROM ('2024-03-20') TO ('2024-03-21');
SELECT * FROM run();
SELECT * FROM lifetime ORDER BY buyer;

-- Attached rows are not counted as arrivals.
SELECT count(*) FROM arrival_stats WHERE source = 'refunds'::regclass;

-- Rows that change before the run count once.
CALL load('day_21', '2024-03-21');
BEGIN;
ALTER TABLE refunds ATTACH PARTITION day_21 FOR VALUES FROM ('2024-03-21') TO ('2024-03-22');
UPDATE refunds SET amount = 11 WHERE paid_on = '2024-03-21';
INSERT INTO day_21 VALUES (NULL, 1, 0, '2024-03-21');
SELECT are_alike('SELECT * FROM live(NULL::lifetime)', query) FROM own_marts WHERE mart = 'lifetime'::regclass;
SELECT * FROM run();
COMMIT;

-- A partition that has partitions, and a default one with undated rows.
CALL load('day_22', '2024-03-22');
CALL load('day_23', '2024-03-23');
CALL load('no_day', NULL);
CREATE TABLE two_days (LIKE refunds) PARTITION BY LIST (paid_on);
ALTER TABLE two_days ATTACH PARTITION day_22 FOR VALUES IN ('2024-03-22');
ALTER TABLE two_days ATTACH PARTITION day_23 FOR VALUES IN ('2024-03-23');
ALTER TABLE refunds ATTACH PARTITION two_days FOR VALUES FROM ('2024-03-22') TO ('2024-03-24');
ALTER TABLE refunds ATTACH PARTITION no_day DEFAULT;
SELECT * FROM run();

-- The dates are rebuilt if the rows exceed max_copy_size, or are attached at an isolation level
-- above READ COMMITTED.
CALL load('day_24', '2024-03-24');
INSERT INTO day_24 TABLE day_24;
SET late_arrival.max_copy_size = '1kB';
ALTER TABLE refunds ATTACH PARTITION day_24 FOR VALUES FROM ('2024-03-24') TO ('2024-03-25');
RESET late_arrival.max_copy_size;
SELECT mart, method, is_exact FROM run();

CALL load('day_25', '2024-03-25');
BEGIN ISOLATION LEVEL REPEATABLE READ;
ALTER TABLE refunds ATTACH PARTITION day_25 FOR VALUES FROM ('2024-03-25') TO ('2024-03-26');
COMMIT;
SELECT mart, method, is_exact FROM run();

-- A mart that is made afterwards has the rows already.
CALL load('day_26', '2024-03-26');
ALTER TABLE refunds ATTACH PARTITION day_26 FOR VALUES FROM ('2024-03-26') TO ('2024-03-27');
CALL make('total', 'SELECT sum(amount) FROM refunds');
SELECT * FROM run();
TABLE total;

DROP SCHEMA :test CASCADE;
