-- Control totals, and publishing only complete dates.
\set test finality_totals
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

\set by_store 'SELECT sold_on, store, sum(amount) AS revenue, count(*) AS n FROM sales GROUP BY 1, 2'
CREATE VIEW totals AS
SELECT business_date, scope, expected, actual, matches FROM control_totals ORDER BY 1, 2;
INSERT INTO sales VALUES ('2024-03-01', 10, 1), ('2024-03-01', 20, 2);
SELECT create_mart('daily', :'by_store');

-- "actual" comes from the query, so it is the same before and after a run.
SELECT expect('daily', '2024-03-01', '{"revenue": 35, "n": 3}') \gset
TABLE totals;
SELECT close_period('daily', '2024-03-31');
INSERT INTO sales VALUES ('2024-03-01', 5, 2);
TABLE totals;
SELECT run('daily');
TABLE totals;
SELECT * FROM statuses('daily');

-- A complete date that stops matching is provisional again, with an alert.
INSERT INTO sales VALUES ('2024-03-01', 1, 2);
SELECT run('daily');
SELECT * FROM statuses('daily');
SELECT * FROM new_alerts();

-- Repeating replaces a total, a tolerance includes its bound, and NULL removes the total.
SELECT expect('daily', '2024-03-01', '{"REVENUE": 35}', tolerance => '{"revenue": 1}') \gset
TABLE totals;
SELECT expect('daily', '2024-03-01', '{"revenue": 35}', tolerance => '{"revenue": 0.99}') \gset
TABLE totals;
SELECT expect('daily', '2024-03-01', NULL) \gset
TABLE totals;
SELECT close_period('daily', '2024-03-31') \gset
SELECT drop_mart('daily') \gset

-- Complete means: enough totals, all matching, and no row outside them.
SELECT create_mart('gated', :'by_store', publish => 'when_complete', expected_scopes => 2);
SELECT expect('gated', '2024-03-01', '{"revenue": 10}', '{"store": 1}') \gset
SELECT run('gated');
SELECT expect('gated', '2024-03-01', '{"revenue": 0}', '{"store": 3}') \gset
SELECT run('gated');
SELECT * FROM statuses('gated');
SELECT count(*) FROM verify('gated');
SELECT expect('gated', '2024-03-01', '{"revenue": 26}', '{"store": "2"}') \gset
SELECT run('gated');
SELECT * FROM statuses('gated');
INSERT INTO sales VALUES ('2024-03-02', 7, 1);
SELECT expect('gated', '2024-03-02', '{"revenue": 7}', '{"store": 1}') \gset
SELECT run('gated');

-- Once published, a date is corrected like any other.
INSERT INTO sales VALUES ('2024-03-01', 1, 1);
SELECT run('gated');
SELECT * FROM new_alerts();
SELECT expect('gated', '2024-03-01', '{"revenue": 11}', '{"store": 1}') \gset

-- An unpublished date needs force, and is held from then on.
SELECT close_period('gated', '2024-03-31');
SELECT close_period('gated', '2024-03-31', force => true) \gset
TABLE holds;
SELECT * FROM new_alerts();
SELECT inserted FROM release('gated', NULL, NULL, 'store 2 was shut');

-- Lifting the gate publishes what waited.
INSERT INTO sales VALUES ('2024-04-01', 9, 1);
SELECT run('gated');
SELECT create_mart('gated', :'by_store', expected_scopes => 2);
TABLE gated ORDER BY 1, 2;
SELECT drop_mart('gated') \gset

-- A month's total is stated for its first day.
SELECT create_mart('monthly', :'monthly');
SELECT expect('monthly', '2024-03-31', '{"revenue": 44}');
SELECT expect('monthly', '2024-03-01', '{"revenue": 44}') \gset
SELECT * FROM statuses('monthly');

DROP SCHEMA :test CASCADE;
