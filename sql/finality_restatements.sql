-- What counts as a restatement.
\set test finality_restatements
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

CREATE TABLE calendar AS SELECT current_date - 400 + n AS day, current_date - 400 + n / 30 * 30 AS first FROM generate_series(0, 449) n;
CREATE TABLE stores AS SELECT 1 AS store, 1 AS factor;
INSERT INTO sales VALUES (current_date - 100, 1000);
SELECT create_mart('daily', :'daily');
SELECT create_mart('monthly', :'monthly');
-- Its running period began 10 days ago.
SELECT create_mart('fiscal', 'SELECT first, sum(amount) AS revenue FROM sales JOIN calendar ON day = sold_on GROUP BY 1');
SELECT create_mart('above', 'SELECT first, revenue FROM fiscal', grain => '{first}');
SELECT create_mart('scaled', 'SELECT sold_on, sum(amount * factor) AS revenue FROM sales JOIN stores USING (store) GROUP BY 1');
SELECT create_mart('lifetime', 'SELECT store, sum(amount) AS revenue FROM sales GROUP BY 1');
CREATE FUNCTION restated() RETURNS text LANGUAGE sql AS $$
  SELECT run(mart) FROM unnest('{daily, monthly, above, scaled, lifetime}'::regclass[]) mart;
  SELECT string_agg(format('%s %s', m, (SELECT coalesce(sum(net), 0) FROM restatement_impact WHERE mart = m)), ', ')
  FROM unnest('{daily, fiscal, above, scaled, lifetime}'::regclass[]) m $$;

-- Today's sales are no restatement, and nor is a row that comes within late_after of its day.
INSERT INTO sales VALUES (current_date, 1), (current_date - 2, 1);
SELECT restated();
INSERT INTO sales VALUES (current_date, 1), (current_date - 2, 1);
SELECT restated();
SELECT count(*) FROM restatement_impact WHERE mart = 'monthly'::regclass;
-- A row that comes one day later is one, even on a date that had no rows, unless its period is
-- still running.
INSERT INTO sales VALUES (current_date - 3, 20);
SELECT restated();
INSERT INTO sales VALUES (current_date - 100, 300);
SELECT restated();
-- A backfill is no restatement.  Nor is a write that was on time, however late the run.
SET late_arrival.backfill = on;
INSERT INTO sales VALUES (current_date - 100, 4000);
RESET late_arrival.backfill;
SELECT restated();
CALL sell_at(now() - interval '99 days', current_date - 100, 50000);
SELECT restated();
-- A joined table restates the old dates that it changes: 20 + 1000 + 300 + 4000 + 50000 more.
UPDATE stores SET factor = 2;
SELECT restated();
-- Any change to a final date counts.
SELECT close_period('daily', current_date) \gset
SET late_arrival.backfill = on;
INSERT INTO sales VALUES (current_date, 600000);
RESET late_arrival.backfill;
SELECT updated FROM release('daily', NULL, NULL, 'cut-off');
SELECT current_date - business_date, restatements FROM date_status WHERE mart = 'daily'::regclass ORDER BY 1;
SELECT current_date - business_date, impact, is_first_publication, is_restatement FROM restatements
WHERE mart = 'daily'::regclass ORDER BY run_id, 1;

-- Filling an empty table that is adopted is a first fill too.
CREATE TABLE adopted (sold_on date, revenue bigint);
SELECT create_mart('adopted', :'daily');
SELECT count(*) FROM restatement_impact WHERE mart = 'adopted'::regclass;

DROP SCHEMA :test CASCADE;
