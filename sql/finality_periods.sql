-- A mart date is final only when every source date that can feed it is.
\set test finality_periods
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

INSERT INTO sales SELECT day, 1 FROM generate_series(date '2024-02-01', '2024-03-20', '1 day') day;
CREATE TABLE visits (seen_at timestamptz, day_key integer, amount integer);
INSERT INTO visits SELECT sold_on + time '12:00', to_char(sold_on, 'YYYYMMDD')::integer, 1 FROM sales;
CREATE TABLE keyed AS TABLE visits;
SELECT track('visits', 'seen_at'), track('keyed', 'day_key');
CREATE FUNCTION fiscal_start(date) RETURNS date IMMUTABLE LANGUAGE sql
RETURN date_trunc('month', ($1 - 25)::timestamp)::date + 25;

CREATE FUNCTION by_period(period text, source text = 'sales') RETURNS text LANGUAGE sql
RETURN format('SELECT %s AS period, sum(amount) AS revenue FROM %s GROUP BY 1', period, source);
CREATE FUNCTION last_final(mart regclass) RETURNS date LANGUAGE sql
RETURN (SELECT max(business_date) FROM date_status s WHERE s.mart = last_final.mart AND status = 'final');

-- Each is closed through Friday 15 March 2024.
CREATE TABLE cases (name text, expected date, query text);
INSERT INTO cases VALUES
  ('made_month', '2024-02-01',
   by_period('make_date(extract(year FROM sold_on)::int, extract(month FROM sold_on)::int, 1)')),
  ('sunday_week', '2024-03-03', by_period('sold_on - extract(dow FROM sold_on)::int')),
  ('parsed_month', '2024-02-01', by_period($$to_date(to_char(sold_on, 'YYYY-MM'), 'YYYY-MM')$$)),
  ('binned', '2024-03-09', by_period($$date_bin('7 days', sold_on::timestamp, '2024-03-02')::date$$)),
  ('by_function', '2024-01-26', by_period('fiscal_start(sold_on)')),
  ('week_earlier', '2024-03-08', by_period('sold_on - 7')),
  ('due_later', '2024-03-15', by_period('sold_on + 30')),
  ('in_subquery', '2024-03-03',
   by_period('week', '(SELECT sold_on - extract(dow FROM sold_on)::int AS week, amount FROM sales) s')),
  ('from_moment', '2024-02-01',
   by_period('make_date(extract(year FROM seen_at)::int, extract(month FROM seen_at)::int, 1)', 'visits')),
  ('from_key', '2024-02-01', by_period('day_key / 100 * 100 + 1', 'keyed')),
  ('until_four', '2024-03-15', by_period($$(seen_at - interval '4 hours')::date$$, 'visits')),
  ('centred', '2024-03-12', $$SELECT sold_on AS period, sum(sum(amount)) OVER (ORDER BY sold_on
     RANGE BETWEEN '3 days' PRECEDING AND '3 days' FOLLOWING) FROM sales GROUP BY 1$$),
  ('running', '2024-03-15',
   'SELECT sold_on AS period, sum(sum(amount)) OVER (ORDER BY sold_on) FROM sales GROUP BY 1'),
  ('month_share', '2024-02-29', $$SELECT sold_on AS period, sum(amount) / sum(sum(amount))
     OVER (PARTITION BY date_trunc('month', sold_on::timestamp)) AS share FROM sales GROUP BY 1$$),
  ('layered', '2024-03-03', 'SELECT period, sum(revenue) FROM sunday_week GROUP BY 1');
SELECT count(create_mart(name, query, 'period', every => NULL, closed_through => '2024-03-15')) FROM cases;
SELECT name, expected, last_final(name::regclass) FROM cases
WHERE last_final(name::regclass) IS DISTINCT FROM expected;

-- The running period takes its rows, and a closed one holds them.
INSERT INTO sales VALUES ('2024-03-21', 100), ('2024-02-10', 1000);
SELECT run('made_month');
TABLE made_month ORDER BY 1;
SELECT expect('made_month', '2024-03-05', '{"revenue": 1}');
SELECT updated FROM release('made_month', '2024-02-10', '2024-02-10', 'any day of the month');

-- A formula that fails on a day that has no rows, here 29 February 2020, still shows its periods.
CREATE TABLE old_sales AS SELECT date '2020-03-01' + n AS sold_on, 1 AS amount FROM generate_series(0, 9) n;
SELECT track('old_sales', 'sold_on');
SELECT create_mart('year_back', by_period($$make_date(extract(year FROM sold_on)::int - 1,
  extract(month FROM sold_on)::int, extract(day FROM sold_on)::int)$$, 'old_sales'), closed_through => '2020-03-05');
SELECT last_final('year_back');

-- A horizon counts from the last hour that feeds a date: 12 March runs until 04:00 on the 13th.
SELECT create_mart('night_shift', query, horizon => 0) FROM cases WHERE name = 'until_four';
BEGIN;
INSERT INTO visits VALUES ('2024-03-13 02:00', NULL, 10), ('2024-03-09 12:00', NULL, 10);
UPDATE late_arrival_internal.journal
SET first_written_at = '2024-03-13 02:00', last_written_at = '2024-03-13 02:00'
WHERE xmin = pg_current_xact_id()::xid;
COMMIT;
SELECT run('night_shift');
SELECT * FROM night_shift WHERE period IN ('2024-03-09', '2024-03-12') ORDER BY 1;

-- Only a join by equal days shows where a calendar's periods end.  These last 4, 4 and 5 weeks.
DELETE FROM sales WHERE amount > 1;
CREATE TABLE calendar AS
SELECT first + n AS day, first AS period_start
FROM (VALUES (date '2024-01-01', 28), ('2024-01-29', 28), ('2024-02-26', 35)) p (first, days),
     generate_series(0, days - 1) n;
SELECT by_period('period_start', 'sales JOIN calendar ON day - sold_on = 0') AS fiscal \gset
SELECT create_mart('fiscal', :'fiscal');
SELECT close_period('fiscal', '2024-03-15');
SELECT create_mart('aged', :'fiscal', horizon => 5);
INSERT INTO sales VALUES ('2024-03-21', 100);
SELECT run('fiscal');

-- Saying how long they last reopens the running one, on the record.
SELECT create_mart('fiscal', :'fiscal', period => '5 weeks');
SELECT * FROM statuses('fiscal');
TABLE fiscal ORDER BY 1;
SELECT action, from_date, reason FROM runs WHERE mart = 'fiscal'::regclass AND action = 'reopen';
SELECT period FROM marts WHERE mart = 'fiscal'::regclass;

-- A mart above takes the period over.
SELECT create_mart('above', 'SELECT period, sum(revenue) FROM fiscal GROUP BY 1', closed_through => '2024-03-15');
SELECT last_final('above');

-- A release from some day leaves the period before it held, although five weeks would reach it.
SELECT close_period('fiscal', '2024-03-31');
INSERT INTO sales VALUES ('2024-02-01', 1000), ('2024-03-01', 2000);
SELECT updated FROM release('fiscal', '2024-02-27', NULL, 'the third period only');
SELECT business_date, impact FROM holds WHERE mart = 'fiscal'::regclass;

-- A daily mart is redefined by period.  The running period is held until a release, because the
-- table still has rows for its closed days.
SELECT create_mart('regrouped', by_period('sold_on'), closed_through => '2024-03-05');
SELECT create_mart('regrouped', :'fiscal', closed_through => '2024-03-05', period => '5 weeks');
SELECT min(period), max(period), sum(revenue) FROM regrouped;
SELECT inserted, updated, deleted FROM release('regrouped', NULL, NULL, 'by period from now on');
TABLE regrouped ORDER BY 1;
-- The same if the calendar shows the periods too.
SELECT create_mart('reshown', by_period('sold_on'), closed_through => '2024-03-05');
SELECT create_mart('reshown', by_period('period_start', 'sales JOIN calendar ON day = sold_on'),
                   closed_through => '2024-03-05', period => '5 weeks');
SELECT min(period), max(period), sum(revenue) FROM reshown;

-- Other queries that any later day can change.
SELECT create_mart('remaining', $$SELECT sold_on, sum(sum(amount)) OVER (ORDER BY sold_on DESC)
  FROM sales GROUP BY 1$$, horizon => 5);
SELECT create_mart('cohorts', $$SELECT first_day, sum(amount) FROM sales
  JOIN (SELECT store, min(sold_on) AS first_day FROM sales GROUP BY 1) s USING (store) GROUP BY 1$$, horizon => 5);
SELECT create_mart('cohorts', query, horizon => 5, period => '1 year') FROM marts WHERE mart = 'cohorts'::regclass;

SELECT period, outcome(format('create_mart(%L, %L, period => %L)', 'bad', :'daily', period))
FROM unnest('{0,12 hours,-1 month,1 month -1 day,200 years,168 hours}'::text[]) period;
SELECT outcome($$create_mart('undated', 'SELECT store, sum(amount) FROM sales GROUP BY 1', period => '1 month')$$);

DROP SCHEMA :test CASCADE;
