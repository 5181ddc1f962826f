-- A quarter's closes.  Late invoices are released, waived and carried forward, and then an auditor
-- checks the result.
--
-- Run it with psql in an empty database, as a superuser.  It needs no background worker.

\set ON_ERROR_STOP on

CREATE EXTENSION late_arrival;

CREATE TABLE invoices (
  invoice_id integer PRIMARY KEY,
  issued_on date NOT NULL,
  region text NOT NULL,
  amount numeric(12, 2) NOT NULL
);
-- Each day of the quarter has 600 in the north and 400 in the south.
INSERT INTO invoices
SELECT 2 * day + n, date '2024-01-01' + day, region, amount
FROM generate_series(0, 90) day, (VALUES (1, 'north', 600), (2, 'south', 400)) AS r (n, region, amount);

SELECT late_arrival.track('invoices', business_date => 'issued_on') \gset
SELECT late_arrival.create_mart('revenue_daily', $$
  SELECT issued_on, region, sum(amount) AS revenue FROM invoices GROUP BY 1, 2
$$, every => NULL) \gset
SELECT late_arrival.create_mart('revenue_monthly', $$
  SELECT date_trunc('month', issued_on::timestamp)::date AS month, sum(revenue) AS revenue
  FROM revenue_daily GROUP BY 1
$$, every => NULL) \gset

-- From here on the controller decides, and the marts' owner does not.
CREATE ROLE month_end_controller;
GRANT SELECT ON invoices, revenue_daily, revenue_monthly TO month_end_controller;
SELECT late_arrival.set_approvers(mart, '{month_end_controller}') FROM late_arrival.marts \g /dev/null

\echo 'January agrees with the ledger, and both marts are closed on one snapshot:'
SELECT late_arrival.expect('revenue_monthly', '2024-01-01', '{"revenue": 31000}') \gset
SET ROLE month_end_controller;
SELECT late_arrival.close_all('{revenue_daily, revenue_monthly}', '2024-01-31', 'January signed off') \gset
SELECT run_id AS january, digest AS january_digest FROM late_arrival.closes
WHERE mart = 'revenue_monthly'::regclass \gset
SELECT business_date, status FROM late_arrival.date_status WHERE mart = 'revenue_monthly'::regclass ORDER BY 1;
RESET ROLE;

\echo 'Two January invoices turn up. They are held, and these are the rows behind that:'
INSERT INTO invoices VALUES (1001, '2024-01-12', 'north', 5000), (1002, '2024-01-12', 'south', 0.40);
SELECT late_arrival.reconcile() \g /dev/null
SELECT business_date, grain ->> 'region' AS region, impact FROM late_arrival.held ORDER BY 1, 2;
SELECT business_date, class, new_row FROM late_arrival.changed_rows('revenue_daily', '2024-01-01', '2024-01-31');

\echo 'The large one is released, in the monthly mart too. The small one is waived:'
SET ROLE month_end_controller;
SELECT mart, updated FROM late_arrival.release('revenue_daily', '2024-01-01', '2024-01-31',
  'invoice 1001 was missed', scope => '{"region": "north"}', expected_impact => '{"revenue": 5000}',
  cascade => true);
SELECT late_arrival.waive('revenue_daily', '2024-01-01', '2024-01-31', 'below the threshold',
  expected_impact => '{"revenue": 0.40}') AS waived;
RESET ROLE;
SELECT late_arrival.expect('revenue_monthly', '2024-01-01', '{"revenue": 36000}') \gset

\echo 'February is closed. A credit note for it is carried forward into March:'
SET ROLE month_end_controller;
SELECT late_arrival.close_all('{revenue_daily, revenue_monthly}', '2024-02-29', 'February signed off') \gset
RESET ROLE;
INSERT INTO invoices VALUES (1003, '2024-02-20', 'south', -750);
SET ROLE month_end_controller;
SELECT late_arrival.carry_forward('revenue_daily', '2024-02-01', '2024-02-29', post_on => '2024-03-01',
  reason => 'credit note 1003', expected_impact => '{"revenue": -750}') AS carried;
SELECT late_arrival.close_all('{revenue_daily, revenue_monthly}', '2024-03-31', 'Q1 signed off') \gset
SELECT date_trunc('month', issued_on::timestamp)::date AS month, sum(revenue) AS reported
FROM late_arrival.reported(NULL::revenue_daily) GROUP BY 1 ORDER BY 1;

\echo 'The auditor asks who signed and decided what:'
SELECT action, from_date, to_date, run_by, reason, details -> 'impact' AS impact FROM late_arrival.runs
WHERE mart = 'revenue_daily'::regclass AND action IN ('close', 'release', 'waive', 'carry_forward')
ORDER BY run_id;

\echo 'What January was when it was signed, and what has been restated since:'
SELECT * FROM late_arrival.as_of_run(NULL::revenue_monthly, :january) WHERE month = '2024-01-01';
SELECT business_date, net FROM late_arrival.restatement_impact WHERE mart = 'revenue_monthly'::regclass;

\echo 'Whether the invoices add up to what was reported, held and waived:'
SELECT (SELECT sum(amount) FROM invoices) AS invoices,
       (SELECT sum(revenue) FROM late_arrival.reported(NULL::revenue_daily)) AS reported,
       (SELECT coalesce(sum((impact -> 'revenue')::numeric), 0) FROM late_arrival.held) AS held,
       (SELECT sum((impact -> 'revenue')::numeric) FROM late_arrival.adjustments WHERE post_on IS NULL) AS waived;

\echo 'And whether the audit is whole, and passes through the digest that was noted down in January:'
SELECT count(*) AS problems FROM late_arrival.verify_audit('revenue_monthly', :'january_digest');
RESET ROLE;

-- Roles belong to the whole server, so the example takes its own away again.
SELECT late_arrival.set_approvers(mart, NULL) FROM late_arrival.marts \g /dev/null
DROP OWNED BY month_end_controller;
DROP ROLE month_end_controller;
