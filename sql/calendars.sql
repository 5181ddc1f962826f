-- Dates that come from a calendar table, from a range of dates, or from another column.
\set test calendars
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

-- Periods of four, four and five weeks, from 1 January, 29 January, 26 February, 1 April and so on.
CREATE TABLE calendar (day date PRIMARY KEY, period_start date);
INSERT INTO calendar
SELECT date '2024-01-01' + i, date '2024-01-01' + i / 91 * 91 + least(i % 91 / 28, 2) * 28
FROM generate_series(0, 363) i;
CREATE INDEX ON calendar (period_start);
ANALYZE calendar;
CALL make('fiscal', 'SELECT period_start, sum(amount) FROM sales JOIN calendar ON day = sold_on GROUP BY 1');
CREATE VIEW last_runs AS
SELECT DISTINCT ON (mart) mart, dates FROM runs WHERE mart IN (SELECT mart FROM own_marts)
ORDER BY mart, run_id DESC;

INSERT INTO sales VALUES (5000, '2024-03-30', 0, 0, 5);
SELECT business_date FROM pending WHERE mart = 'fiscal'::regclass;
SELECT * FROM run();

-- touch() copies no rows, so the period of the touched day is rebuilt, and no other.
SELECT touch('sales', '2024-03-01', '2024-03-01') \gset
SELECT mart, method, is_exact FROM run();
TABLE last_runs;

-- One day moves to the next period, which costs its twenty sales.
UPDATE calendar SET period_start = '2024-04-01' WHERE day = '2024-03-31';
SELECT * FROM run(facts => 50);
TABLE last_runs;

-- The third period now ends on 30 March, and is final only when that day is closed.
SELECT close_period('fiscal', '2024-03-29', 'a day short') \gset
SELECT business_date, status FROM date_status WHERE mart = 'fiscal'::regclass ORDER BY 1 LIMIT 4;
SELECT close_period('fiscal', '2024-03-30', 'the quarter') \gset
SELECT business_date, status FROM date_status WHERE mart = 'fiscal'::regclass ORDER BY 1 LIMIT 4;
INSERT INTO sales VALUES (5001, '2024-03-30', 0, 0, 5), (5002, '2024-03-31', 0, 0, 7);
SELECT updated, held FROM reconcile('fiscal');
SELECT business_date, impact FROM held WHERE mart = 'fiscal'::regclass;
CALL drop_marts();

-- A sale on a day that the calendar lacks changes no row of the mart.  The stored group for that
-- day must still count it, because the day may be added to the calendar later.
CALL make('by_days', $$
  SELECT period_start, sum(n) FROM (SELECT sold_on, count(*) AS n FROM sales GROUP BY 1) s
  JOIN calendar ON day = sold_on GROUP BY 1 $$);
SET late_arrival.max_copy_size = 0;
INSERT INTO sales VALUES (5010, '2025-06-02', 0, 0, 5);
RESET late_arrival.max_copy_size;
SELECT mart, method, is_exact FROM run();
INSERT INTO calendar VALUES ('2025-06-02', '2025-06-02');
SELECT mart, changed, is_exact FROM run();
CALL drop_marts();

-- The last day is also known through an outer join, where the calendar may lack a day.
CALL make('optional', 'SELECT period_start, count(*) FROM sales LEFT JOIN calendar ON day = sold_on GROUP BY 1');
SELECT close_period('optional', '2024-02-24', 'a day short') \gset
SELECT business_date, status FROM date_status WHERE mart = 'optional'::regclass ORDER BY 1 LIMIT 2;
CALL drop_marts();

-- Each sale bears on seven dates, and a date needs the sales of seven days.
CALL make('between_days', $$
  SELECT day, count(DISTINCT buyer) FROM calendar JOIN sales ON sold_on BETWEEN day - 6 AND day GROUP BY 1 $$);
CALL make('strictly', $$
  SELECT day, count(DISTINCT buyer) FROM calendar JOIN sales ON day < sold_on + 7 AND sold_on <= day GROUP BY 1 $$);
CALL make('offsets', $$
  SELECT sold_on + n AS day, count(DISTINCT buyer) FROM sales, generate_series(0, 6) n GROUP BY 1 $$);
CALL make('series', $$
  SELECT day::date, count(DISTINCT buyer)
  FROM sales, generate_series(sold_on, sold_on + 6, interval '1 day') day GROUP BY 1 $$);
INSERT INTO sales VALUES (5003, '2024-05-10', 0, 1000, 1);
SELECT mart, min(business_date), max(business_date) FROM pending
WHERE mart IN (SELECT mart FROM own_marts) GROUP BY 1 ORDER BY 1;
SELECT mart, method, changed, is_exact FROM run();
SELECT touch('sales', '2024-05-10', '2024-05-10') \gset
SELECT * FROM run(facts => 2000);
TABLE last_runs;
CALL drop_marts();

-- Marts dated by a column other than the business date, or by a month's label or number.
ALTER TABLE sales ADD due_on date;
UPDATE sales SET due_on = sold_on + id % 3 * 10;
CREATE INDEX ON sales (due_on);
ANALYZE sales;
CALL make('due', 'SELECT due_on, sum(amount), count(DISTINCT shop) FROM sales GROUP BY 1');
CALL make('labelled', $$SELECT to_char(sold_on, 'YYYY-MM') AS month, sum(amount) FROM sales GROUP BY 1$$);
CALL make('numbered', $$
  SELECT extract(year FROM sold_on) AS year, extract(month FROM sold_on) AS month, sum(amount)
  FROM sales GROUP BY 1, 2 $$);
UPDATE sales SET due_on = due_on + 1, amount = 1 WHERE id = 2000;
SELECT * FROM run(facts => 50);
TABLE last_runs;
CALL drop_marts();
DROP SCHEMA :test CASCADE;
