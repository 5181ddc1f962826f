-- A release that goes on into the marts above.
\set test finality_cascade
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

INSERT INTO sales VALUES ('2024-03-10', 100, 1), ('2024-03-20', 10, 1), ('2024-02-10', 1, 1);
SELECT create_mart('daily', :'daily');
SELECT create_mart('monthly', $$SELECT date_trunc('month', sold_on::timestamp)::date AS month, sum(revenue) AS revenue,
  count(*) AS days, max(revenue) AS best, min(revenue) AS worst FROM daily GROUP BY 1$$);
SELECT create_mart('copied', 'SELECT month, revenue FROM monthly', grain => '{month}');
SELECT create_mart('yearly', $$SELECT date_trunc('year', month::timestamp)::date AS year, sum(revenue) AS revenue
  FROM copied GROUP BY 1$$);
SELECT close_period('daily', '2024-03-15'), close_period('monthly', '2024-03-31'), close_period('yearly', '2024-12-31') \gset

-- 5 is held in the month alone, since its day is open.  25 and 7 are held in the days.
INSERT INTO sales VALUES ('2024-03-21', 5), ('2024-03-10', 25), ('2024-02-10', 7);
SELECT mart, updated, held FROM release('daily', '2024-03-01', '2024-03-31', 'found', cascade => true);
TABLE monthly ORDER BY 1;
TABLE yearly;
TABLE holds;
SELECT mart, action, reason, details ->> 'cascade_from' FROM runs WHERE mart_schema = :'test' AND reason = 'found' ORDER BY run_id;
SELECT business_date, run_id IS NULL, source, old_row, new_row FROM changed_rows('monthly', NULL, NULL);

-- Without it, the mart above holds the release.
SELECT mart, updated FROM release('daily', NULL, NULL, 'alone');
SELECT run('monthly');
SELECT business_date, impact -> 'revenue' FROM held WHERE mart = 'monthly'::regclass ORDER BY 1;

-- What was waived above stays waived, and nothing new is held.
SELECT waive('monthly', NULL, NULL, 'small');
INSERT INTO sales VALUES ('2024-03-10', 1000);
SELECT mart, updated, held FROM release('daily', NULL, NULL, 'more', cascade => true);
SELECT month, revenue FROM monthly ORDER BY 1;
TABLE holds;

-- A month that is not published yet gets the released share alone.
SELECT create_mart('stores', 'SELECT sold_on, store, sum(amount) AS revenue FROM sales GROUP BY 1, 2', closed_through => '2024-03-15');
SELECT create_mart('store_months', $$SELECT date_trunc('month', sold_on::timestamp)::date AS month, store, sum(revenue) AS revenue
  FROM stores GROUP BY 1, 2$$, closed_through => '2024-03-31');
INSERT INTO sales VALUES ('2024-03-01', 30, 2), ('2024-03-30', 4, 2);
SELECT mart, inserted FROM release('stores', NULL, NULL, 'new store', cascade => true);
SELECT * FROM store_months WHERE store = 2;
SELECT impact FROM held WHERE mart = 'store_months'::regclass;
SELECT mart, problem FROM unnest('{daily, monthly, copied, yearly, store_months}'::regclass[]) mart, verify_audit(mart);
SELECT v.* FROM unnest('{daily, monthly, copied, yearly, store_months}'::regclass[]) mart, verify(mart) v;

DROP SCHEMA :test CASCADE;
