-- Three field sales arrive a week late, and the background worker corrects the mart.
--
-- scripts/demo runs this file. To run it yourself, give it to psql in an empty database of a
-- server that has late_arrival in shared_preload_libraries. It writes the mart's report to the file
-- that the psql variable "report" names, or else to report.html.

\set ON_ERROR_STOP on
\if :{?report}
\else
  \set report report.html
\endif

CREATE EXTENSION late_arrival;

CREATE TABLE sales (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  sold_on date NOT NULL,
  region text NOT NULL DEFAULT 'Northeast',
  category text NOT NULL DEFAULT 'Electronics',
  amount numeric(12, 2) NOT NULL,
  received_at timestamptz NOT NULL
);
CREATE INDEX ON sales (sold_on);

-- 17 sales on 12 March and 19 on 13 March, each reported that evening.
INSERT INTO sales (sold_on, amount, received_at)
SELECT sold_on, amount, (sold_on + time '18:00') AT TIME ZONE 'UTC'
FROM (VALUES (date '2024-03-12', 2800, 16), ('2024-03-12', 3450, 1),
             ('2024-03-13', 2700, 18), ('2024-03-13', 2500, 1)) AS batch (sold_on, amount, copies),
     generate_series(1, copies);

SELECT late_arrival.track('sales', business_date => 'sold_on', arrived_at => 'received_at') \gset

SELECT late_arrival.create_mart('sales_daily', $$
  SELECT sold_on, region, category, sum(amount) AS revenue, count(*) AS n
  FROM sales GROUP BY 1, 2, 3
$$, every => '0') \gset

\echo
\echo 'The mart as it was published:'
SELECT * FROM sales_daily ORDER BY sold_on;

\echo 'On 19 March, three more sales for 12 March arrive:'
INSERT INTO sales (sold_on, amount, received_at)
VALUES ('2024-03-12', 1200, '2024-03-19 09:00+00'),
       ('2024-03-12', 850, '2024-03-19 09:00+00'),
       ('2024-03-12', 1350, '2024-03-19 09:00+00');

SELECT business_date, class, lag_days, new_row -> 'amount' AS amount FROM late_arrival.late_rows;

-- The commit has woken the worker. Nothing here calls reconcile().
DO $$
DECLARE
  deadline CONSTANT timestamptz := clock_timestamp() + interval '30 seconds';
BEGIN
  WHILE NOT EXISTS (SELECT FROM late_arrival.audit) LOOP
    IF clock_timestamp() > deadline THEN
      RAISE 'the background worker did not correct the mart within 30 seconds'
        USING HINT = 'Is late_arrival in shared_preload_libraries?';
    END IF;
    COMMIT;
    PERFORM pg_sleep(0.05);
  END LOOP;
END
$$;

\echo 'The mart after the background worker has corrected it:'
SELECT * FROM sales_daily ORDER BY sold_on;

\echo 'The audit row. 13 March was not rewritten, so it has none:'
SELECT mart_name, business_date, grain, change, before, after, impact FROM late_arrival.audit \gx

SELECT late_arrival.report('sales_daily') \g (format=unaligned tuples_only) :report
\echo
\echo 'To see the mart''s report, open this file in a browser:' :report
