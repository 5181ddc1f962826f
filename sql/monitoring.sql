-- Silence, final dates whose totals do not match, and the view "metrics".
CREATE SCHEMA monitoring;
SET search_path = monitoring, late_arrival;
SET timezone = 'UTC';
SET intervalstyle = postgres;
\pset null NULL
\set VERBOSITY terse
CREATE VIEW own_alerts AS
SELECT kind, relation, current_date - business_date AS age, regexp_replace(message, '^\S+ in', 'DATE in') AS message
FROM alerts JOIN pg_class c ON c.oid = relation WHERE relnamespace = current_schema::regnamespace
ORDER BY alert_id;

-- A feed brought 100 sales a day for 60 days, and then nothing for 10.
CREATE TABLE till (id serial, day date, amount numeric, modified timestamptz);
CREATE TABLE sales (id int PRIMARY KEY, day date, amount numeric, modified timestamptz);
SELECT track('sales', 'day', 'modified', expect_every => '1 day') AS t,
       create_feed('till', 'till', 'sales', 'modified') AS f \gset
INSERT INTO till (day, amount, modified)
SELECT current_date - age, 1, current_date - age + CASE WHEN n <= 7 THEN 3 ELSE 0 END
FROM generate_series(11, 70) age, generate_series(1, 100) n;
SELECT inserted FROM pull('till');
\set daily 'SELECT day, sum(amount) AS amount FROM sales GROUP BY 1'
SELECT create_mart('daily', :'daily', every => NULL, horizon => 3, timeout => '5 minutes');
SELECT expect_every FROM sources WHERE source = 'sales'::regclass;
SELECT timeout FROM marts WHERE mart = 'daily'::regclass;

-- The ten empty dates are listed.
SELECT min(current_date - business_date), max(current_date - business_date), count(*), count(expected)
FROM completeness('sales') c (business_date, so_far, expected) WHERE so_far = 0;

-- A total for one of them does not match, and the date is final.  One for today may yet.
SELECT count(expect('daily', current_date - age, '{"amount": 100}')) FROM unnest('{0,8,20}'::int[]) age;
SELECT count(*) FROM reconcile('daily');
SELECT count(*) FROM reconcile('daily');
TABLE own_alerts;
-- Closing by force makes today final too.
SELECT close_period('daily', current_date, force => true);
SELECT age FROM own_alerts;

-- The source is silent once its last write is a day old, and says so once.
CREATE PROCEDURE let_pass(interval) LANGUAGE sql AS $$
  UPDATE late_arrival_internal.last_write SET written_at = written_at - $1;
  UPDATE late_arrival_internal.journal SET last_written_at = last_written_at - $1 $$;
CALL let_pass('23 hours');
SELECT count(*) FROM reconcile('daily');
SELECT count(*) FROM own_alerts WHERE kind = 'silent';
CALL let_pass('2 hours');
SELECT count(*) FROM reconcile('daily');
SELECT count(*) FROM reconcile('daily');
SELECT relation, message FROM own_alerts WHERE kind = 'silent';

-- 7 late rows on each of 60 days, and 2 more.  The mart was filled, checked three totals, was
-- closed, and holds one date; another is pending.
INSERT INTO sales VALUES (-1, current_date - 30, 1, now());
SELECT held FROM reconcile('daily');
INSERT INTO sales VALUES (-2, current_date - 31, 1, now());
SELECT name, relation, CASE WHEN name !~ 'staleness|last_run|since|marks' THEN value::text
                            WHEN value > 0 AND value < 3600 THEN 'some' END AS value
FROM metrics WHERE relation LIKE 'monitoring.%' ORDER BY 2, 1;

-- pg_monitor sees every table's metrics and none of its figures.  Others see what they can read.
CREATE ROLE regress_monitor IN ROLE pg_monitor;
CREATE ROLE regress_reader;
GRANT USAGE ON SCHEMA monitoring TO regress_reader;
GRANT SELECT ON daily TO regress_reader;
SET ROLE regress_monitor;
SELECT relation, count(*) FROM metrics WHERE relation LIKE 'monitoring.%' GROUP BY 1 ORDER BY 1;
SELECT count(*) FROM held;
SET ROLE regress_reader;
SELECT relation, count(*) FROM metrics GROUP BY 1 ORDER BY 1;
RESET ROLE;

-- Repeating a call without the argument takes it away, and runs nothing.
SELECT track('sales', 'day', 'modified') AS t, create_mart('daily', :'daily', every => NULL, horizon => 3) \gset
SELECT expect_every FROM sources WHERE source = 'sales'::regclass;
SELECT timeout, pending_dates FROM marts WHERE mart = 'daily'::regclass;

SELECT track('sales', 'day', 'modified', expect_every => '0');
SELECT track('sales', 'day', 'modified', expect_every => '-1 day');
SELECT create_mart('daily', :'daily', timeout => '-1 second');
SELECT create_mart('daily', :'daily', timeout => '1000 years');

-- last_run_seconds is about the latest entry that computed figures.
CREATE VIEW timed AS
SELECT (array_agg(action ORDER BY run_id DESC))[1] AS latest,
       bool_or(run_id = (SELECT max(run_id) FROM runs WHERE mart = r.mart AND action = current_setting('test.action'))
               AND date_part('epoch', finished_at - started_at) = value) AS is_timed
FROM runs r JOIN metrics ON name = 'last_run_seconds' AND relation = 'monitoring.timed_mart'
WHERE mart_name = 'timed_mart';
SELECT create_mart('timed_mart', :'daily', every => NULL) \gset
SET test.action = 'fill';
ALTER TABLE timed_mart RENAME amount TO total;
TABLE timed;
SELECT close_period('timed_mart', current_date - 1) \gset
INSERT INTO sales VALUES (-3, current_date - 40, 1, now()), (-4, current_date - 41, 1, now());
SELECT held FROM reconcile('timed_mart');
SET test.action = 'reconcile';
SELECT waive('timed_mart', current_date - 40, current_date - 40, 'small') \gset
TABLE timed;
SELECT updated FROM release('timed_mart', current_date - 41, current_date - 41, 'found');
SET test.action = 'release';
SELECT archive_audit('timed_mart', now(), 'timed_archive') \gset
TABLE timed;

SELECT drop_feed('till');
SET client_min_messages = warning;
DROP SCHEMA monitoring CASCADE;
DROP ROLE regress_monitor, regress_reader;
