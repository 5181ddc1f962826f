-- Buckets, shifted days, integer keys and time zones.
CREATE SCHEMA shape_buckets;
SET search_path = shape_buckets;
\getenv abs_srcdir PG_ABS_SRCDIR
\i :abs_srcdir/sql/include/shape.sql

CALL create_facts('sales');

-- A bucket is one date of the mart, and a rebuild reads that bucket's days.
SELECT unit, d.*
FROM unnest('{day, week, month, quarter, year}'::text[]) unit,
     define('by_' || unit, format($$
       SELECT date_trunc(%L, day)::date AS period, sum(amount) AS total FROM sales GROUP BY 1 $$,
       unit)) d;
INSERT INTO sales (day, amount) VALUES ('2024-02-29', 100), ('2023-12-31', 100);
SELECT * FROM run('by_day', 4);
SELECT * FROM run('by_week', 16);
SELECT * FROM run('by_month', 60);
SELECT * FROM run('by_quarter');
SELECT * FROM run('by_year');
SELECT mart, business_date, after FROM late_arrival.audit
WHERE mart::text LIKE 'by\_%' ORDER BY audit_id;
UPDATE sales SET amount = 200 WHERE day = '2023-12-31';
SELECT * FROM run('by_quarter', 1);
SELECT * FROM run('by_year', 1);

-- The last three days of January all fall due on 29 February.
SELECT * FROM define('due', $$
  SELECT (day + interval '1 month')::date AS due_on, sum(amount) AS total FROM sales GROUP BY 1 $$);
INSERT INTO sales (day, amount) VALUES ('2024-01-30', 100);
SELECT * FROM run('due', 7);
SELECT * FROM due WHERE due_on = '2024-02-29';

-- Integer keys, as they are and read as dates.
CREATE TABLE keyed WITH (autovacuum_enabled = off) AS
SELECT to_char(day, 'YYYYMMDD')::integer AS date_key, amount FROM sales WHERE region IS NOT NULL;
CREATE INDEX ON keyed (date_key);
SELECT late_arrival.track('keyed', 'date_key');
SELECT * FROM define('by_key', 'SELECT date_key, sum(amount) AS total FROM keyed GROUP BY 1');
SELECT * FROM define('key_months', $$
  SELECT date_trunc('month', to_date(date_key::text, 'YYYYMMDD'))::date AS month,
         sum(amount) AS total
  FROM keyed GROUP BY 1 $$);
INSERT INTO keyed VALUES (20240229, 100);
SELECT * FROM run('by_key', 3);
SELECT * FROM run('key_months', 59);
-- This key is no date, yet to_date() reads it as 1 March.
INSERT INTO keyed VALUES (20240300, 1000);
SELECT * FROM run('by_key');
SELECT * FROM run('key_months');
SELECT * FROM key_months ORDER BY 1;

-- Local days are right across partition bounds in UTC and across clock changes.
CREATE TABLE calls (at timestamptz) PARTITION BY RANGE (at);
CREATE TABLE calls_early PARTITION OF calls FOR VALUES FROM (MINVALUE) TO ('2024-03-11 00:00Z')
  WITH (autovacuum_enabled = off);
CREATE TABLE calls_late PARTITION OF calls DEFAULT WITH (autovacuum_enabled = off);
CREATE INDEX ON calls (at);
INSERT INTO calls
SELECT generate_series(timestamptz '2024-03-08 05:00Z', '2024-03-13 03:00Z', '1 hour');
INSERT INTO calls
SELECT generate_series(timestamptz '2024-11-03 04:00Z', '2024-11-04 04:00Z', '1 hour');
SELECT late_arrival.track('calls', 'at', time_zone => 'America/New_York');
SELECT * FROM define('local_days', 'SELECT at::date AS day, count(*) FROM calls GROUP BY 1');
SELECT * FROM define('hours', $$
  SELECT date_trunc('hour', at) AS hour, count(*) FROM calls GROUP BY 1 $$);
SELECT * FROM local_days ORDER BY 1;

-- The writer and the reconciler are in other zones, on either side of the date line.
SET TimeZone = 'Pacific/Kiritimati';
INSERT INTO calls VALUES ('2024-03-11 03:59Z'), ('2024-11-03 05:30Z'), ('2024-11-03 06:30Z');
SET TimeZone = 'Pacific/Pago_Pago';
SELECT business_date FROM late_arrival.pending WHERE mart = 'local_days'::regclass ORDER BY 1;
SELECT * FROM run('local_days', 55);
SELECT * FROM run('hours', 55);
SET TimeZone = 'UTC';
SELECT * FROM local_days WHERE count <> 24 ORDER BY 1;
SELECT * FROM hours WHERE count > 1 ORDER BY 1;

-- A business day that begins at 06:00 takes rows from two calendar days.
SELECT * FROM define('shifts', $$
  SELECT (at - interval '6 hours')::date AS day, count(*) FROM calls GROUP BY 1 $$);
INSERT INTO calls VALUES ('2024-03-09 05:59-05');
SELECT * FROM run('shifts', 75);
SELECT business_date, impact FROM late_arrival.audit WHERE mart = 'shifts'::regclass;

-- An offset can be days long.
SELECT strategy FROM define('far_east', $$
  SELECT (at AT TIME ZONE interval '100 hours')::date AS day, count(*) FROM calls GROUP BY 1 $$);
SELECT strategy FROM define('far_west', $$
  SELECT (at AT TIME ZONE 'UTC+100')::date AS day, count(*) FROM calls GROUP BY 1 $$);
INSERT INTO calls VALUES ('2024-03-09 12:00Z');
SELECT updated, equals_query FROM run('far_east');
SELECT updated, equals_query FROM run('far_west');

-- Nepal's clocks went from midnight to 00:15, so the first hour of 1986 began in 1985.
CREATE TABLE treks (at timestamptz);
SELECT late_arrival.track('treks', 'at', time_zone => 'Asia/Kathmandu');
SELECT strategy FROM define('trek_hours', $$
  SELECT date_trunc('hour', at) AS hour, count(*) FROM treks GROUP BY 1 $$);
INSERT INTO treks VALUES ('1986-01-01 00:20+05:45');
SELECT inserted, equals_query FROM run('trek_hours');
SELECT business_date FROM late_arrival.audit WHERE mart = 'trek_hours'::regclass;

-- Sources in different zones.  The query runs in the first one's: this is 9 March in New York.
CREATE TABLE tokyo_calls (at timestamptz);
SELECT late_arrival.track('tokyo_calls', 'at', time_zone => 'Asia/Tokyo');
SELECT * FROM define('all_calls', $$
  SELECT at::date AS day, count(*) FROM (TABLE calls UNION ALL TABLE tokyo_calls) c GROUP BY 1 $$);
INSERT INTO tokyo_calls VALUES ('2024-03-10 08:00+09');
SELECT * FROM run('all_calls', 52);
SELECT business_date, impact FROM late_arrival.audit WHERE mart = 'all_calls'::regclass;

CALL clean_up();
