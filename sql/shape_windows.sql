-- Window functions: a change costs its date and those that it can affect.
CREATE SCHEMA shape_windows;
SET search_path = shape_windows;
\getenv abs_srcdir PG_ABS_SRCDIR
\i :abs_srcdir/sql/include/shape.sql

CALL create_facts('sales');
CREATE VIEW daily AS SELECT day, sum(amount) AS total FROM sales GROUP BY day;

-- A late row on the 3rd corrects a running total on every later day, and on no earlier one.
SELECT * FROM define('running', $$
  SELECT day, sum(sum(amount)) OVER (ORDER BY day) AS so_far FROM sales GROUP BY day $$);
INSERT INTO sales (day, amount) VALUES ('2024-03-03', 100);
SELECT * FROM run('running');
SELECT min(business_date), max(business_date), count(*), impact
FROM late_arrival.audit WHERE mart = 'running'::regclass GROUP BY impact;
SELECT * FROM running WHERE day IN ('2024-03-02', '2024-03-03', '2024-03-31') ORDER BY day;

SELECT name, d.strategy
FROM (VALUES
  ('previous', 'lag(total) OVER (ORDER BY day)'),
  ('next', 'lead(total) OVER (ORDER BY day)'),
  ('to_come', 'sum(total) OVER (ORDER BY day DESC)'),
  ('seven_rows', 'avg(total) OVER (ORDER BY day ROWS 6 PRECEDING)'),
  ('seven_days', $$avg(total) OVER (ORDER BY day RANGE '6 days' PRECEDING)$$),
  ('centred', $$sum(total) OVER (ORDER BY day
                                 RANGE BETWEEN '1 day' PRECEDING AND '1 day' FOLLOWING)$$),
  ('month_to_date', $$sum(total) OVER (PARTITION BY date_trunc('month', day) ORDER BY day)$$),
  ('share_of_month', $$total / sum(total) OVER (PARTITION BY date_trunc('month', day))$$),
  ('within_day', 'sum(total) OVER (PARTITION BY day)')
) w (name, call), define(name, format('SELECT day, %s AS value FROM daily', call)) d;
INSERT INTO sales (day, amount) VALUES ('2024-02-20', 100);
-- That is the 51st day of the quarter, and the 41st from its end.
SELECT name, r.*
FROM unnest('{previous, next, to_come, seven_rows}'::regclass[]) name, run(name) r;
SELECT * FROM run('seven_days', 27);
SELECT * FROM run('centred', 11);
SELECT * FROM run('month_to_date', 59);
SELECT * FROM run('share_of_month', 59);
SELECT * FROM run('within_day', 3);

-- Undated rows sort last, so a running total reaches them.
INSERT INTO sales (amount) VALUES (1000);
SELECT inserted, equals_query FROM run('running');
INSERT INTO sales (day, amount) VALUES ('2024-03-31', 1);
SELECT * FROM run('running');
SELECT * FROM running WHERE day IS NULL;
DELETE FROM sales WHERE id > 182;

-- A month back from 1 March and thirty days on is 2 March: this frame ends after its own row.
SELECT strategy, strategy_reason FROM define('overshoot', $$
  SELECT day, sum(total) OVER (ORDER BY day RANGE BETWEEN '2 months' PRECEDING
                                                      AND '1 month -30 days' PRECEDING)
  FROM daily $$);
INSERT INTO sales (day, amount) VALUES ('2024-03-02', 100);
SELECT equals_query FROM run('overshoot');

-- The day is NULL in every month's subtotal, so a window or DISTINCT ON by day mixes the months.
SELECT * FROM define('mixed_window', $$
  SELECT date_trunc('month', day) AS month, day, sum(sum(amount)) OVER (PARTITION BY day)
  FROM sales GROUP BY 1, ROLLUP (day) $$, dated_by => 'month');
SELECT * FROM define('mixed_choice', $$
  SELECT DISTINCT ON (day) date_trunc('month', day) AS month, day, sum(amount)
  FROM sales GROUP BY 1, ROLLUP (day) ORDER BY day, 3 DESC $$, dated_by => 'month');
INSERT INTO sales (day, amount) VALUES ('2024-01-02', 500);
SELECT equals_query FROM run('mixed_window');
SELECT equals_query FROM run('mixed_choice');

CALL clean_up();
