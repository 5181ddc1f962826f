-- Two years of generated sales, up to yesterday, in a daily, a monthly and a fiscal mart that have
-- been closed and decided on.  "scripts/demo reports" and test_report.py draw their reports.

SELECT setseed(0.42);
SELECT date_trunc('month', current_date - 10)::date AS open_month \gset
SELECT (:'open_month'::date - interval '1 month')::date AS last_month,
       (:'open_month'::date - interval '2 months')::date AS month_before,
       (:'open_month'::date - interval '23 months')::date AS first_day \gset

CREATE ROLE controller;
CREATE ROLE accountant LOGIN IN ROLE controller;

CREATE TABLE sales (sold_on date, region text, amount numeric(12, 2), received_on date);
SELECT late_arrival.track('sales', 'sold_on', arrived_at => 'received_on');

-- Periods of four, four and five weeks.
CREATE TABLE calendar AS
SELECT monday + n AS day, monday + n / 91 * 91 + least(n % 91 / 28, 2) * 28 AS period_start
FROM (SELECT date_trunc('week', :'first_day'::date)::date) AS start (monday), generate_series(0, 909) n;

-- One sale in twelve is held up for days or weeks, and one in eight of those is a refund.
CREATE TEMPORARY TABLE generated AS
SELECT sold_on, region, CASE WHEN lag > 2 AND random() < 0.125 THEN -amount ELSE amount END AS amount,
       sold_on + lag AS received_on
FROM (SELECT day::date AS sold_on, region, round((20 + random() * random() * 900)::numeric, 2) AS amount,
             floor(CASE WHEN random() < 1 / 12.0 THEN 3 + random() ^ 3 * 60 ELSE random() ^ 3 * 3 END)::integer AS lag
      FROM generate_series(:'first_day'::timestamp, current_date - 1, '1 day') day,
           unnest('{North, South, West}'::text[]) region, generate_series(1, 4)) sale
WHERE sold_on + lag <= current_date;
INSERT INTO sales SELECT * FROM generated WHERE received_on - sold_on <= 2;

SELECT late_arrival.create_mart('sales_daily', $$
  SELECT sold_on, region, avg(amount) AS average_sale, sum(amount) AS revenue, count(*) AS orders
  FROM sales GROUP BY 1, 2 $$, every => NULL);
SELECT late_arrival.create_mart('sales_monthly', $$
  SELECT date_trunc('month', sold_on::timestamp)::date AS month, region,
         sum(revenue) / nullif(sum(orders), 0) AS average_sale, sum(revenue) AS revenue, sum(orders) AS orders
  FROM sales_daily GROUP BY 1, 2 $$, every => NULL);
SELECT late_arrival.create_mart('sales_fiscal', $$
  SELECT period_start, region, avg(amount) AS average_sale, sum(amount) AS revenue, count(*) AS orders
  FROM sales JOIN calendar ON day = sold_on GROUP BY 1, 2 $$, every => NULL);
\set marts '{sales_daily, sales_monthly, sales_fiscal}'

INSERT INTO sales SELECT * FROM generated WHERE received_on - sold_on > 2;
SELECT late_arrival.reconcile(reason => 'nightly load');

-- The bank's figures for last month, with 120.00 too much in the west.
SELECT late_arrival.expect('sales_monthly', month,
         jsonb_build_object('revenue', revenue + CASE WHEN region = 'West' THEN 120 ELSE 0 END),
         jsonb_build_object('region', region))
FROM sales_monthly WHERE month = :'last_month';

GRANT SELECT ON ALL TABLES IN SCHEMA public TO controller;
SELECT late_arrival.set_approvers(mart, '{controller}') FROM unnest(:'marts'::regclass[]) mart;

SET SESSION AUTHORIZATION accountant;
SELECT late_arrival.close_all(:'marts', :'last_month'::date - 1, to_char(:'month_before'::date, 'FMMonth "signed off"'));
SELECT late_arrival.close_all(:'marts', :'open_month'::date - 1, to_char(:'last_month'::date, 'FMMonth "signed off"'), force => true);
RESET SESSION AUTHORIZATION;

INSERT INTO sales VALUES (:'month_before'::date + 2, 'North', 12480.00, current_date),
                         (:'month_before'::date + 8, 'South', 3.15, current_date),
                         (:'month_before'::date + 15, 'West', 1875.40, current_date);
SET SESSION AUTHORIZATION accountant;
SELECT late_arrival.release('sales_daily', :'month_before', :'last_month'::date - 1, 'three invoices were keyed late');
\set above 'unnest(''{sales_monthly, sales_fiscal}''::regclass[]) mart'
SELECT late_arrival.release(mart, :'month_before', :'last_month'::date - 1,
                            'material: invoice 4471', '{"region": "North"}') FROM :above;
SELECT late_arrival.waive(mart, :'month_before', :'last_month'::date - 1,
                          'below the threshold', '{"region": "South"}') FROM :above;
SELECT late_arrival.carry_forward(mart, :'month_before', :'last_month'::date - 1, current_date,
                                  'agreed with the auditor', '{"region": "West"}') FROM :above;
RESET SESSION AUTHORIZATION;

-- A refund that has reached the monthly mart, and a sale that is still held underneath it.
INSERT INTO sales VALUES (:'month_before'::date + 20, 'North', -310.50, current_date);
SET SESSION AUTHORIZATION accountant;
SELECT late_arrival.release('sales_daily', :'month_before', :'last_month'::date - 1, 'refund confirmed');
RESET SESSION AUTHORIZATION;
INSERT INTO sales VALUES (:'month_before'::date + 24, 'West', 1250.00, current_date);
SELECT late_arrival.reconcile();
