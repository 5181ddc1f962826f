-- Retired figures outlive their rows, and every row is accounted for.
\set test finality_retention
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

INSERT INTO sales VALUES ('2024-02-10', 10), ('2024-03-10', 20), ('2024-04-10', 40);
SELECT create_mart('daily', :'daily'), create_mart('monthly', :'monthly');
SELECT create_mart('running', $$
  SELECT sold_on, sum(sum(amount)) OVER (ORDER BY sold_on) AS total FROM sales GROUP BY 1 $$);

-- No mart date may need rows from both sides of the boundary.
SELECT retire('sales', '2024-03-01');
SELECT drop_mart('running') \gset
SELECT retire('sales', '2024-03-15');

-- The refusal says why, also where the query merely does not show which rows a date needs.
CREATE TABLE calendar AS SELECT sold_on AS day, date_trunc('month', sold_on)::date AS first FROM sales;
CREATE FUNCTION refusal(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  detail text;
BEGIN
  PERFORM create_mart('obstacle', query), retire('sales', '2024-03-01');
EXCEPTION WHEN invalid_parameter_value THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
  RETURN detail;
END $$;
SELECT refusal('SELECT first, sum(amount) FROM sales JOIN calendar ON day = sold_on GROUP BY 1');
SELECT refusal($$SELECT make_date(extract(year FROM sold_on)::int, extract(month FROM sold_on)::int, 1),
  sum(amount) FROM sales GROUP BY 1$$);
SELECT refusal('SELECT store, sum(amount) FROM sales GROUP BY 1');
SELECT refusal('SELECT sold_on, sum(amount) FROM sales GROUP BY 1 ORDER BY 2 DESC LIMIT 2');
SELECT refusal('SELECT sold_on, sum(sum(amount)) OVER (ORDER BY sold_on DESC) FROM sales GROUP BY 1');

SELECT create_mart('running', $$
  SELECT sold_on, sum(revenue) OVER (ORDER BY sold_on) AS total FROM daily $$);

-- Retiring reconciles first, and the purge changes nothing.
INSERT INTO sales VALUES ('2024-02-10', 1);
SELECT retire('sales', '2024-03-01') \gset
DELETE FROM sales WHERE sold_on < '2024-03-01';
SELECT run('daily'), run('monthly');
SELECT * FROM new_alerts();

-- Nor does a late row, a full recomputation, an earlier boundary or a new measure.
INSERT INTO sales VALUES ('2024-02-10', 2), ('2024-02-10', 3), ('2024-03-10', 4);
SELECT run('daily'), run('monthly');
SELECT * FROM new_alerts();
SELECT retire('sales', '2024-01-01'), touch('sales') \gset
SELECT create_mart('daily', 'SELECT sold_on, sum(amount) AS revenue, count(*) AS n FROM sales GROUP BY 1');
SELECT reopen('daily', '2024-01-01', 'recount') \gset
SELECT updated FROM release('daily', NULL, NULL, 'all');
SELECT run('monthly'), run('running');
TABLE daily ORDER BY 1;
TABLE monthly ORDER BY 1;
TABLE running ORDER BY 1;
SELECT * FROM statuses('daily');
SELECT count(*) FROM verify('daily');

-- A date emptied with its partition is held until it is retired or released.
CREATE TABLE parts (sold_on date, amount integer) PARTITION BY RANGE (sold_on);
CREATE TABLE feb PARTITION OF parts FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
CREATE TABLE mar PARTITION OF parts FOR VALUES FROM ('2024-03-01') TO ('2024-04-01');
CREATE TABLE apr PARTITION OF parts FOR VALUES FROM ('2024-04-01') TO ('2024-05-01');
INSERT INTO parts VALUES ('2024-02-10', 10), ('2024-03-10', 20), ('2024-04-10', 40);
SELECT track('parts', 'sold_on') \gset
SELECT create_mart('parted', 'SELECT sold_on, sum(amount) AS revenue FROM parts GROUP BY 1');
DROP TABLE feb;
ALTER TABLE parts DETACH PARTITION mar;
SELECT run('parted');
TABLE holds;
SELECT * FROM new_alerts();
SELECT retire('parts', '2024-03-01') \gset
SELECT deleted FROM release('parted', NULL, NULL, 'March was loaded in error');
TABLE parted ORDER BY 1;
TABLE holds;
SELECT * FROM new_alerts();

-- Each of 300 rows has one class, and is in the mart, held, or alerted as retired.
CREATE TABLE events (day date, arrived date, modified date);
SELECT track('events', 'day', arrived_at => 'arrived', modified_at => 'modified') \gset
SELECT create_mart('counts', 'SELECT day, count(*) AS n FROM events GROUP BY 1');
SELECT retire('events', '2024-03-03'), close_period('counts', '2024-03-05') \gset
CREATE VIEW batch AS
SELECT CASE WHEN i % 10 > 0 THEN date '2024-03-01' + i % 10 - 1 END, date '2024-03-09',
       date '2024-03-09' + i / 50
FROM generate_series(0, 99) i;
INSERT INTO events TABLE batch;
SELECT run('counts');
INSERT INTO events TABLE batch;
BEGIN;
SET LOCAL late_arrival.backfill = on;
INSERT INTO events TABLE batch;
COMMIT;
SELECT run('counts');
SELECT class, sum(row_count) FROM arrival_stats WHERE source = 'events'::regclass GROUP BY 1 ORDER BY 1;
SELECT sum(n) AS in_mart FROM counts;
SELECT sum((impact ->> 'n')::integer) AS held FROM held WHERE mart = 'counts'::regclass;
SELECT kind, sum(row_count) FROM alerts WHERE relation = 'counts'::regclass GROUP BY 1 ORDER BY 1;

DROP SCHEMA :test CASCADE;
