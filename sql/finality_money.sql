-- A column of type money is reviewed, decided on and checked like any other amount.
\set test finality_money
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql
SET lc_monetary = 'C';

CREATE DOMAIN cash AS money;
CREATE TABLE tills (sold_on date, store integer, taken money);
INSERT INTO tills VALUES ('2024-03-10', 1, 1000), ('2024-04-01', 3, 10);
SELECT track('tills', 'sold_on') \gset
SELECT create_mart('daily', 'SELECT sold_on, store, sum(taken)::cash AS taken, max(taken) AS largest FROM tills GROUP BY 1, 2');
SELECT create_mart('monthly', $$SELECT date_trunc('month', sold_on::timestamp)::date AS month, sum(taken) AS taken
  FROM daily GROUP BY 1$$);
SELECT close_period('daily', '2024-03-15'), close_period('monthly', '2024-03-31') \gset

-- 5.00 is held in the month alone, since its day is open.
INSERT INTO tills VALUES ('2024-03-10', 1, 250.25), ('2024-03-10', 2, -0.30), ('2024-03-10', 3, 40.05), ('2024-03-21', 1, 5);
SELECT mart, held FROM reconcile('monthly');
TABLE holds;

SELECT outcome($$release('daily', NULL, NULL, 'till 1', '{"store": 1}', '{"taken": 250}')$$);
SELECT mart, updated FROM release('daily', NULL, NULL, 'till 1', '{"store": 1}', '{"taken": 250.25}', cascade => true);
TABLE monthly ORDER BY 1;
SELECT waive('daily', NULL, NULL, 'small', '{"store": 2}', '{"taken": -0.30}');
SELECT carry_forward('daily', NULL, NULL, '2024-04-01', 'in April', expected_impact => '{"taken": 40.05}');
SELECT * FROM reported(NULL::daily) ORDER BY 1, 2;

-- Only what comes later is held, and everything adds up to the query's total.
INSERT INTO tills VALUES ('2024-03-10', 3, 2);
SELECT run('daily');
SELECT (SELECT sum(taken) FROM tills), (SELECT sum(taken) FROM reported(NULL::daily)),
       (SELECT sum((impact -> 'taken')::numeric) FROM held WHERE mart = 'daily'::regclass),
       (SELECT sum((impact -> 'taken')::numeric) FROM adjustments WHERE mart = 'daily'::regclass AND post_on IS NULL);
SELECT business_date, net FROM restatement_impact WHERE mart = 'daily'::regclass AND measure = 'taken' ORDER BY 1;
SELECT report('daily') LIKE '%+250.25%';

-- A control total.
SELECT expect('daily', '2024-04-01', '{"taken": 12.50}') \gset
SELECT run('daily');
SELECT * FROM statuses('daily') WHERE column1 = '2024-04-01';
INSERT INTO tills VALUES ('2024-04-01', 3, 2.50);
SELECT run('daily');
SELECT * FROM statuses('daily') WHERE column1 = '2024-04-01';

SELECT count(*) FROM verify_audit('daily');

DROP SCHEMA :test CASCADE;
