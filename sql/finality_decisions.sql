-- The three ways to end a hold, with a scope and pinned to what was reviewed.
\set test finality_decisions
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

INSERT INTO sales VALUES ('2024-03-10', 100, 1), ('2024-03-10', 50, 2), ('2024-03-11', 7, NULL), ('2024-04-01', 10, 1);
SELECT create_mart('daily', 'SELECT sold_on, store, sum(amount) AS revenue, count(*) AS n, max(amount) AS top
  FROM sales GROUP BY 1, 2');
SELECT close_period('daily', '2024-03-31', 'signed') \gset
CREATE VIEW impacts AS SELECT business_date, grain -> 'store', impact FROM held WHERE mart = 'daily'::regclass ORDER BY 1, 2;
CREATE VIEW booked AS
SELECT action, business_date, post_on, grain -> 'store', impact
FROM adjustments a JOIN runs USING (run_id) WHERE a.mart = 'daily'::regclass ORDER BY run_id, 2, 3, 4;
-- The source's total, less what is reported, held and waived.  It must always be 0.
CREATE VIEW unexplained AS
SELECT (SELECT sum(amount) FROM sales) - (SELECT sum(revenue) FROM reported(NULL::daily))
       - (SELECT coalesce(sum((impact -> 'revenue')::numeric), 0) FROM impacts)
       - (SELECT coalesce(sum((impact -> 'revenue')::numeric), 0) FROM booked WHERE post_on IS NULL);

-- 25 is reviewed, and a million arrives before the release.
INSERT INTO sales VALUES ('2024-03-10', 25, 1);
SELECT run('daily');
INSERT INTO sales VALUES ('2024-03-10', 1000000, 1);
SELECT last_run('daily') AS reviewed \gset
SELECT updated FROM release('daily', NULL, NULL, 'till slip', expected_impact => '{"revenue": 25}');
SELECT outcome($$waive('daily', NULL, NULL, 'r', expected_impact => '{"revenue": 25}')$$),
       outcome($$carry_forward('daily', NULL, NULL, '2024-04-01', 'r', expected_impact => '{"n": 1}')$$),
       last_run('daily') = :reviewed;
DELETE FROM sales WHERE amount = 1000000;

-- A scope takes its rows and leaves the others held.
INSERT INTO sales VALUES ('2024-03-10', 5, 2), ('2024-03-10', 3, 3), ('2024-03-11', 1, NULL);
SELECT inserted, updated, held FROM release('daily', '2024-03-01', '2024-03-31', 'till slip', '{"store": "1"}', '{"REVENUE": 25.0}');
TABLE impacts;
SELECT count(*) FROM new_alerts();
SELECT run_id IS NULL FROM release('daily', NULL, NULL, 'nothing there', '{"store": 9}');
SELECT waive('daily', NULL, NULL, 'too small', '{"store": null}');
SELECT carry_forward('daily', '2024-03-10', '2024-03-10', '2024-04-01', 'next month', expected_impact => '{"revenue": 8, "n": 2}');
TABLE impacts;
TABLE booked;
TABLE daily ORDER BY 1, 2;
SELECT * FROM reported(NULL::daily) WHERE sold_on = '2024-04-01' ORDER BY 1, 2;
TABLE unexplained;
SELECT * FROM statuses('daily');
SELECT value FROM metrics WHERE name = 'held_dates' AND relation = 'finality_decisions.daily';
SELECT waive('daily', NULL, NULL, 'again'), (SELECT count(*) FROM verify('daily'));
SELECT touch('sales') \gset
SELECT run('daily'), (SELECT count(*) FROM new_alerts());

-- Only what changes later is held, even if that is the late row going again.
INSERT INTO sales VALUES ('2024-03-10', 2, 2);
DELETE FROM sales WHERE store = 3;
SELECT run('daily');
TABLE impacts;
SELECT * FROM new_alerts();
TABLE unexplained;
SELECT carry_forward('daily', NULL, NULL, '2024-04-02', 'and again');
SELECT * FROM reported(NULL::daily) WHERE sold_on >= '2024-04-01' ORDER BY 1, 2;
TABLE unexplained;

-- A release reverses each booking of its rows, with an alert where that date has been closed since.
SELECT close_period('daily', '2024-04-01') \gset
SET client_min_messages = notice;
SELECT updated FROM release('daily', '2024-03-10', '2024-03-10', 'restated after all', '{"store": 2}', '{"revenue": 0}');
SET client_min_messages = warning;
SELECT * FROM new_alerts();
SELECT * FROM booked WHERE action = 'release';
-- So does a reopening, of what was waived too.
SELECT reopen('daily', '2024-03-01', 'recount') \gset
SELECT * FROM booked WHERE action = 'reopen';
TABLE unexplained;
SELECT run('daily');
(TABLE daily EXCEPT SELECT * FROM reported(NULL::daily)) UNION ALL (SELECT * FROM reported(NULL::daily) EXCEPT TABLE daily);
SELECT sum(revenue), (SELECT sum(amount) FROM sales) FROM daily;
SELECT action, reason, details - 'expected_impact' FROM runs
WHERE mart = 'daily'::regclass AND action IN ('release', 'waive', 'carry_forward') ORDER BY run_id;

-- A range reopens alone, until a close covers it.
SELECT close_period('daily', '2024-03-31') \gset
SELECT reopen('daily', '2024-03-10', 'one day', to_date => '2024-03-10') \gset
SELECT closed_through, reopened FROM marts WHERE mart = 'daily'::regclass;
INSERT INTO sales VALUES ('2024-03-09', 1, 1), ('2024-03-10', 1, 1), ('2024-03-11', 1, 1);
SELECT run('daily');
SELECT close_period('daily', '2024-03-10') \gset
SELECT closed_through, reopened FROM marts WHERE mart = 'daily'::regclass;
SELECT through, closed_by = user, reason, digest = audit_digest(mart) FROM closes WHERE mart = 'daily'::regclass ORDER BY run_id;

-- In a monthly mart any day stands for its month.
SELECT create_mart('monthly', :'monthly', closed_through => '2024-04-30');
INSERT INTO sales VALUES ('2024-03-20', 30), ('2024-04-20', 40);
SELECT carry_forward('monthly', '2024-03-15', '2024-03-15', '2024-05-17', 'into May');
SELECT reopen('monthly', '2024-04-10', 'April', '2024-04-10') \gset
SELECT run('monthly');
SELECT * FROM reported(NULL::monthly) ORDER BY 1;
SELECT * FROM statuses('monthly');

-- Integer dates, and floats that are summed again in another order.
CREATE TABLE meter (day integer, reading float8);
SELECT track('meter', 'day') \gset
INSERT INTO meter VALUES (20240131, 0.1), (20240131, 0.2);
SELECT create_mart('usage', 'SELECT day, sum(reading) AS total FROM meter GROUP BY 1', closed_through => '2024-01-31');
INSERT INTO meter VALUES (20240131, 0.3);
SELECT carry_forward('usage', NULL, NULL, '2024-02-01', 'late', expected_impact => '{"total": 0.3}');
WITH gone AS (DELETE FROM meter RETURNING *) INSERT INTO meter SELECT * FROM gone ORDER BY reading DESC;
SELECT touch('meter') \gset
SELECT run('usage');
SELECT day, round(total::numeric, 9) FROM reported(NULL::usage) ORDER BY 1;

-- What is refused.
SELECT create_mart('means', 'SELECT sold_on, avg(amount) AS mean FROM sales GROUP BY 1', closed_through => '2024-03-31');
INSERT INTO meter VALUES (20240131, 'NaN');
SELECT call, outcome(call) FROM unnest(ARRAY[
  $$waive('daily', NULL, NULL, ' ')$$,
  $$waive('daily', '2024-03-02', '2024-03-01', 'r')$$,
  $$waive('daily', NULL, NULL, 'r', '{"revenue": 1}')$$,
  $$waive('daily', NULL, NULL, 'r', '{"store": "one"}')$$,
  $$waive('daily', NULL, NULL, 'r', NULL)$$,
  $$release('daily', NULL, NULL, 'r', expected_impact => '{}')$$,
  $$release('daily', NULL, NULL, 'r', expected_impact => '{"store": 1}')$$,
  $$release('daily', NULL, NULL, 'r', expected_impact => '25')$$,
  $$carry_forward('daily', NULL, NULL, '2024-03-31', 'r')$$,
  $$carry_forward('daily', NULL, NULL, 'infinity', 'r')$$,
  $$carry_forward('means', NULL, NULL, '2024-04-01', 'r')$$,
  $$carry_forward('usage', NULL, NULL, '2024-02-01', 'r')$$,
  $$reopen('daily', '2024-03-10', 'r', '2024-03-09')$$,
  $$close_all('{}', '2024-03-31')$$,
  $$close_all('{daily, NULL}', '2024-03-31')$$,
  $$close_all('{daily, sales}', '2024-03-31')$$]) call;
SELECT waive('usage', NULL, NULL, 'broken meter'), run('usage');
-- A release without dates leaves a waived date alone.  A release that names the date publishes it.
SELECT waive('daily', NULL, NULL, 'three days');
SELECT run_id IS NULL FROM release('daily', NULL, NULL, 'whatever is held');
SELECT inserted FROM release('daily', '2024-03-09', '2024-03-09', 'that day');
SELECT close_all('{daily, means, daily}', '2262-03-31') \gset
SELECT mart, problem FROM unnest('{daily, monthly, usage, means}'::regclass[]) mart, verify_audit(mart);

DROP SCHEMA :test CASCADE;
