-- nowcast and backtest, on arrivals so regular that the right answers can be worked out by hand.
CREATE SCHEMA nowcast;
SET search_path = nowcast, late_arrival;
SET datestyle = ISO;
\pset null NULL

CREATE TABLE sales (day date, received date, amount numeric, note text);
SELECT track('sales', 'day', arrived_at => 'received') \gset
SELECT * FROM nowcast('sales');
SELECT * FROM backtest('sales') WHERE age < 2;

-- Each day of March has ten sales of 2.50: none on the day, 2 a day later, 5 after two days and 3
-- after three.
INSERT INTO sales
SELECT date '2024-03-01' + day, date '2024-03-01' + day + lag, 2.50
FROM generate_series(0, 30) day, (VALUES (1, 2), (2, 5), (3, 3)) AS v (lag, n), generate_series(1, n);
SELECT * FROM nowcast('sales', '2024-03-31') WHERE business_date >= '2024-03-28';
SELECT * FROM nowcast('sales', '2024-03-31', 'AMOUNT') WHERE business_date >= '2024-03-28';
SELECT count(*), min(business_date) FROM nowcast('sales', '2024-03-31');

-- The raw counts miss all, eight tenths and three tenths of a date.
SELECT age, estimates > 15 AS has_many, raw_error, error, coverage FROM backtest('sales') WHERE age < 4;

-- Four days are too little history, and by today the source has long ended.
SELECT * FROM nowcast('sales', '2024-03-04');
SELECT count(*), sum(so_far), count(expected),
       max(business_date) = (now() AT TIME ZONE 'UTC')::date AS reaches_today
FROM nowcast('sales');
SELECT * FROM nowcast('sales', '4000-01-01 BC');
SELECT * FROM nowcast('sales', '5874897-12-31');

-- An amount that is no number spoils its own date only.
INSERT INTO sales VALUES ('2024-03-29', '2024-03-30', 'NaN'), (NULL, '2024-03-30', 1);
SELECT * FROM nowcast('sales', '2024-03-31', 'amount') WHERE business_date >= '2024-03-28';

-- Today is not over: it has had 3 of the 8 rows that come on a date's first day.
CREATE TABLE recent (day date, received date);
SELECT track('recent', 'day', arrived_at => 'received') \gset
SET timezone = UTC;
INSERT INTO recent
SELECT current_date - age, current_date - age + (n > 8)::integer
FROM generate_series(0, 40) age, generate_series(1, 10) n WHERE age > 1 OR n <= 3 + 5 * age;
SELECT current_date - business_date AS age, so_far, expected FROM nowcast('recent') ORDER BY 1 LIMIT 3;

-- Weeks that begin on Mondays, with integer dates. On Wednesday of a week, 30 of its 100 have come.
CREATE TABLE weekly (week integer, received timestamptz, cases integer);
SELECT track('weekly', 'week', arrived_at => 'received', time_zone => 'Asia/Tokyo') \gset
INSERT INTO weekly
SELECT to_char(monday, 'YYYYMMDD')::integer, (monday + lag)::timestamp AT TIME ZONE 'Asia/Tokyo', cases
FROM (SELECT date '2024-01-01' + 7 * n FROM generate_series(0, 19) n) AS w (monday),
     (VALUES (2, 30), (5, 60), (11, 10)) AS v (lag, cases);
SELECT * FROM nowcast('weekly', '2024-05-15', 'cases') WHERE business_date >= '2024-04-29';
SELECT age, raw_error, error FROM backtest('weekly', 'cases') WHERE age < 2;

-- Without arrived_at, rows arrive when they are written. A delete or a move takes a row away.
CREATE TABLE plain (day date, amount numeric);
INSERT INTO plain VALUES (current_date - 5, 0);
SELECT track('plain', 'day') \gset
INSERT INTO plain SELECT current_date - 3, n FROM generate_series(1, 6) n;
DELETE FROM plain WHERE amount <= 1;
UPDATE plain SET day = current_date - 2 WHERE amount <= 3;
SELECT current_date - business_date AS age, so_far, expected FROM nowcast('plain') WHERE so_far <> 0;

-- Bad arguments.
CREATE TABLE untracked (day date);
SELECT * FROM nowcast('untracked');
SELECT * FROM nowcast('sales', 'infinity');
SELECT * FROM nowcast('sales', level => 80);
SELECT * FROM backtest('sales', 'note');
SELECT * FROM backtest('plain', 'amount');
\set VERBOSITY sqlstate
SELECT * FROM nowcast(NULL);
SELECT * FROM nowcast('sales', measure => 'missing');
SELECT * FROM nowcast('sales', level => 1);
SELECT * FROM nowcast('sales', level => NULL);
SELECT * FROM backtest('sales', level => 0);
SELECT * FROM backtest('sales', level => 'NaN');

-- The caller must be able to read every row and column.
CREATE ROLE regress_forecaster;
GRANT USAGE ON SCHEMA nowcast TO regress_forecaster;
GRANT SELECT (day, received) ON sales TO regress_forecaster;
GRANT SELECT ON weekly, plain TO regress_forecaster;
ALTER TABLE plain ENABLE ROW LEVEL SECURITY;
SET ROLE regress_forecaster;
SELECT * FROM nowcast('sales');
SELECT * FROM backtest('plain');
BEGIN READ ONLY;
SELECT max(expected) FROM nowcast('weekly', '2024-05-15', 'cases');
COMMIT;
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA nowcast CASCADE;
DROP ROLE regress_forecaster;
