-- March is signed off, a late batch is held, and its release leaves a trail.
--
-- Run it with psql in an empty database.  It needs no background worker.

\set ON_ERROR_STOP on

CREATE EXTENSION late_arrival;

CREATE TABLE invoices (issued_on date NOT NULL, amount numeric(12, 2) NOT NULL);
INSERT INTO invoices SELECT date '2024-03-01' + i, 1000 FROM generate_series(0, 34) i;

SELECT late_arrival.track('invoices', business_date => 'issued_on') \gset
SELECT late_arrival.create_mart('revenue_monthly', $$
  SELECT date_trunc('month', issued_on::timestamp)::date AS month, sum(amount) AS revenue
  FROM invoices GROUP BY 1
$$, every => NULL) \gset

\echo 'March agrees with the ledger, and is closed:'
SELECT late_arrival.expect('revenue_monthly', '2024-03-01', '{"revenue": 31000}') \gset
SELECT late_arrival.close_period('revenue_monthly', '2024-03-31', 'March signed off') \gset
SELECT clock_timestamp() AS signed_at \gset
SELECT business_date, status FROM late_arrival.date_status ORDER BY 1;

\echo 'A late batch lands. April takes its share, and March keeps the signed figure:'
INSERT INTO invoices VALUES ('2024-03-12', 400), ('2024-03-28', 350), ('2024-04-02', 90);
SELECT late_arrival.reconcile('revenue_monthly') \gset
SELECT * FROM revenue_monthly ORDER BY month;

\echo 'The difference is held and alerted:'
SELECT business_date, published, actual, impact FROM late_arrival.held;
SELECT kind, business_date, row_count FROM late_arrival.alerts ORDER BY alert_id;

\echo 'It is released, with a reason:'
SELECT late_arrival.release('revenue_monthly', '2024-03-01', '2024-03-31', 'two invoices found') \gset
SELECT * FROM revenue_monthly ORDER BY month;

\echo 'What was signed:'
SELECT * FROM late_arrival.as_of(NULL::revenue_monthly, :'signed_at') ORDER BY month;

\echo 'Why March changed:'
SELECT reason, impact, cause ->> 'kind' AS kind, cause ->> 'source' AS source, cause -> 'rows' AS rows
FROM late_arrival.why_changed('revenue_monthly', '2024-03-01', '2024-03-31'),
     jsonb_array_elements(causes) AS cause;
