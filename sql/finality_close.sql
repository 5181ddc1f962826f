-- Closing, holding, releasing and reopening.
\set test finality_close
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

INSERT INTO sales VALUES ('2024-03-30', 10), ('2024-03-31', 20), ('2024-04-01', 40), (NULL, 1);
SELECT create_mart('daily', :'daily');

-- A close reconciles first, and includes its last day.
INSERT INTO sales VALUES ('2024-03-31', 2);
SELECT close_period('daily', '2024-03-31', 'March signed') \gset
TABLE daily ORDER BY 1;
SELECT * FROM statuses('daily');

-- An insert, an update and a delete are held.  Open dates and undated rows go on.
INSERT INTO sales VALUES ('2024-03-29', 5), ('2024-03-31', 3), ('2024-03-31', 4),
                         ('2024-04-01', 6), (NULL, 1);
DELETE FROM sales WHERE sold_on = '2024-03-30';
SELECT run('daily');
TABLE daily ORDER BY 1;
TABLE holds;
SELECT * FROM new_alerts();
SELECT * FROM statuses('daily');
SELECT count(*) FROM verify('daily');

-- Held dates cost later runs nothing.
SELECT run_id, dates FROM reconcile('daily');
INSERT INTO sales VALUES ('2024-04-01', 1);
SELECT dates, held FROM reconcile('daily');

-- A change that makes no difference raises nothing, and one that undoes a difference ends its hold.
UPDATE sales SET store = 2;
INSERT INTO sales VALUES ('2024-03-30', 10);
SELECT run('daily');
SELECT * FROM new_alerts();
SELECT business_date FROM holds;

-- A release applies its dates alone, with audit rows, and they stay final.
SELECT inserted, updated, deleted FROM release('daily', '2024-03-31', '2024-03-31', 'approved');
SELECT business_date, before, after FROM audit WHERE run_id = last_run('daily');
INSERT INTO sales VALUES ('2024-03-31', 100);
SELECT run('daily');
TABLE holds;
SELECT * FROM new_alerts();

-- Neither an earlier close nor a set-up call moves finality back.
SELECT close_period('daily', '2024-01-31') \gset
SELECT create_mart('daily', :'daily', closed_through => '2024-02-29');
SELECT create_mart('daily', :'daily');
SELECT * FROM statuses('daily');

-- Reopening does, from its date on.
SELECT reopen('daily', '2024-03-31', 'audit finding') \gset
SELECT run('daily');
TABLE daily ORDER BY 1;
SELECT business_date FROM holds;
SELECT action, from_date, to_date, reason FROM runs
WHERE mart = 'daily'::regclass AND action IN ('close', 'reopen', 'release') ORDER BY run_id;

-- A close rolls back with its transaction.
BEGIN;
SELECT close_period('daily', '2024-04-30') \gset
ROLLBACK;
SELECT * FROM statuses('daily');
SELECT drop_mart('daily') \gset

-- Differences from a joined table and from a new query are held too.
TRUNCATE sales;
INSERT INTO sales VALUES ('2024-03-31', 20), ('2024-04-01', 40);
CREATE TABLE stores AS SELECT 1 AS store, 'north' AS region;
SELECT create_mart('regional', $$
  SELECT sold_on, region, sum(amount) AS revenue FROM sales JOIN stores USING (store) GROUP BY 1, 2
$$, closed_through => '2024-03-31');
UPDATE stores SET region = 'south';
SELECT run('regional');
SELECT grain, published, actual FROM held ORDER BY grain;
SELECT create_mart('regional', $$
  SELECT sold_on, region, sum(2 * amount) AS revenue, count(*) AS n
  FROM sales JOIN stores USING (store) GROUP BY 1, 2 $$);
TABLE regional ORDER BY 1;
SELECT grain, published, actual FROM held ORDER BY grain;
SELECT inserted, updated, deleted FROM release('regional', NULL, NULL, 'new regions');
TABLE regional ORDER BY 1;
SELECT jsonb_path_query_array(causes, '$[*].kind')
FROM why_changed('regional', '2024-03-31', '2024-03-31');
SELECT * FROM new_alerts();
SELECT drop_mart('regional') \gset

-- Adoption keeps the signed figures, even of a date that has no facts, and corrects the others.
CREATE TABLE signed (sold_on date, revenue bigint);
INSERT INTO signed VALUES ('2024-03-01', 7), ('2024-03-31', 19), ('2024-04-01', 39);
SELECT create_mart('signed', :'daily', closed_through => '2024-03-31');
TABLE signed ORDER BY 1;
TABLE holds;

-- Repeating the set-up call does not undo a reopening.
SELECT reopen('signed', '2024-03-15', 'recount') \gset
SELECT create_mart('signed', :'daily', closed_through => '2024-03-31');
SELECT run('signed');
TABLE signed ORDER BY 1;

DROP SCHEMA :test CASCADE;
