-- Closes on monthly marts, marts over marts and running totals.
\set test finality_layers
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

INSERT INTO sales VALUES ('2024-03-10', 10), ('2024-03-20', 20), ('2024-04-10', 40);

-- A month is closed with its last day, and any of its days names it.
SELECT create_mart('monthly', :'monthly');
SELECT close_period('monthly', '2024-04-29') \gset
SELECT * FROM statuses('monthly');
INSERT INTO sales VALUES ('2024-03-20', 1), ('2024-04-10', 2);
SELECT run('monthly');
SELECT updated FROM release('monthly', '2024-03-20', '2024-03-20', 'approved');
SELECT business_date, impact FROM why_changed('monthly', '2024-03-20', '2024-03-20');
INSERT INTO sales VALUES ('2024-03-10', 4);
SELECT run('monthly');
SELECT reopen('monthly', '2024-03-31', 'recount') \gset
SELECT run('monthly');
TABLE monthly ORDER BY 1;
SELECT * FROM new_alerts();
SELECT drop_mart('monthly') \gset

-- A hold below keeps the difference from the mart above, which then judges it for itself.
SELECT create_mart('daily', :'daily', closed_through => '2024-03-31');
SELECT create_mart('layered', $$
  SELECT date_trunc('month', sold_on::timestamp)::date AS month, sum(revenue) AS revenue
  FROM daily GROUP BY 1 $$, closed_through => '2024-03-31');
INSERT INTO sales VALUES ('2024-03-10', 100), ('2024-03-10', 200);
SELECT run('layered');
TABLE holds;
SELECT updated FROM release('daily', NULL, NULL, 'approved');
SELECT run('layered');
TABLE holds;
SELECT * FROM new_alerts();
SELECT updated FROM release('layered', NULL, NULL, 'approved');
TABLE layered ORDER BY 1;
SELECT impact, causes -> 0 ->> 'kind', causes -> 0 ->> 'rows' FROM why_changed('layered', NULL, NULL);

-- Closing the mart above reconciles the one below.
INSERT INTO sales VALUES ('2024-04-10', 8);
SELECT close_period('layered', '2024-04-30') \gset
TABLE layered ORDER BY 1;
SELECT drop_mart('layered'), drop_mart('daily') \gset

-- The mart above learns both causes when a held change is reopened and another lands on its date.
SELECT create_mart('below', :'daily', closed_through => '2024-03-31');
SELECT create_mart('above', replace(replace(:'monthly', 'sales', 'below'), 'amount', 'revenue'));
INSERT INTO sales VALUES ('2024-03-10', 1000), ('2024-03-10', 2000);
SELECT run('below'), run('above');
SELECT reopen('below', '2024-03-01', 'recount') \gset
UPDATE sales SET amount = 101 WHERE amount = 100;
SELECT run('above');
SELECT mart, impact, cause ->> 'kind', cause ->> 'rows'
FROM unnest('{below, above}'::regclass[]) mart, why_changed(mart, NULL, NULL), jsonb_array_elements(causes) cause
ORDER BY mart::text, 3;
SELECT drop_mart('above'), drop_mart('below') \gset

-- A running total is held on its closed dates and corrected on the open ones.
TRUNCATE sales;
INSERT INTO sales VALUES ('2024-03-10', 10), ('2024-03-20', 20), ('2024-04-10', 40);
SELECT create_mart('running', $$
  SELECT sold_on, sum(sum(amount)) OVER (ORDER BY sold_on) AS total FROM sales GROUP BY 1
$$, closed_through => '2024-03-31');
INSERT INTO sales VALUES ('2024-03-10', 1);
SELECT run('running');
TABLE running ORDER BY 1;
TABLE holds;
SELECT updated FROM release('running', '2024-03-20', NULL, 'approved');
TABLE running ORDER BY 1;
SELECT count(*) FROM verify('running');
SELECT drop_mart('running') \gset

-- A mart that goes from days to months keeps its closed days, and counts none of them twice.
TRUNCATE sales;
INSERT INTO sales VALUES ('2024-03-01', 10), ('2024-03-02', 20);
SELECT create_mart('coarser', :'daily', closed_through => '2024-03-15');
SELECT create_mart('coarser', replace(:'monthly', 'AS month', 'AS sold_on'));
INSERT INTO sales VALUES ('2024-03-20', 1);
SELECT run('coarser');
TABLE coarser ORDER BY 1;
TABLE holds;
SELECT reopen('coarser', '2024-03-01', 'monthly from now on') \gset
SELECT run('coarser');
TABLE coarser;

-- A coarser grain on a closed date is held, and its history keeps the rows that were signed.
INSERT INTO sales VALUES ('2024-03-01', 10, 2);
SELECT create_mart('merged', 'SELECT sold_on, store, sum(amount) AS revenue FROM sales GROUP BY 1, 2',
                   closed_through => '2024-03-31');
SELECT last_run('merged') AS signed \gset
ALTER TABLE merged DROP COLUMN store;
SELECT create_mart('merged', :'daily');
SELECT updated, deleted FROM release('merged', NULL, NULL, 'no more stores');
TABLE merged ORDER BY 1;
SELECT * FROM as_of_run(NULL::merged, :signed) ORDER BY 1;

DROP SCHEMA :test CASCADE;
