-- Dates that become final by age.
\set test finality_horizon
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

INSERT INTO sales SELECT date '2024-03-01' + i, 10 FROM generate_series(0, 2) i;
SELECT create_mart('daily', :'daily', horizon => 5);
SELECT create_mart('monthly', :'monthly', horizon => 5);
SELECT create_mart('layered', $$
  SELECT date_trunc('month', sold_on::timestamp)::date AS month, sum(revenue) AS revenue
  FROM daily GROUP BY 1 $$, horizon => 5);

-- The time of the write decides.  1 March ends as 2 March begins, so it is final from 7 March.
CALL sell_at('2024-03-06 23:59:59', '2024-03-01', 1);
CALL sell_at('2024-03-08 00:00:00', '2024-03-02', 2);
-- One write after the horizon holds the whole date.
CALL sell_at('2024-03-04', '2024-03-03', 4);
CALL sell_at('2024-03-20', '2024-03-03', 8);
SELECT run('daily');
TABLE daily ORDER BY 1;
SELECT * FROM new_alerts();

-- A mart over a mart goes by the time of the first write, too.
SELECT run('layered');
TABLE layered;

-- A month's horizon counts from its last day.
CALL sell_at('2024-04-05 23:59:59', '2024-03-02', 100);
SELECT run('monthly');
CALL sell_at('2024-04-06 00:00:00', '2024-03-02', 200);
SELECT run('monthly');
TABLE monthly;
SELECT drop_mart('monthly'), drop_mart('layered') \gset

-- A timely write does not carry a held difference in with it.
CALL sell_at('2024-03-04', '2024-03-03', 16);
SELECT run('daily');
TABLE holds;

-- Dropping the horizon leaves final what was final.
SELECT create_mart('daily', :'daily');
INSERT INTO sales VALUES ('2024-03-01', 1000);
SELECT run('daily');
SELECT * FROM statuses('daily');

-- 'restate' applies and alerts, except on closed dates.
SELECT close_period('daily', '2024-03-01') \gset
SELECT count(*) > 0 FROM new_alerts();
SELECT create_mart('daily', :'daily', horizon => 5, past_horizon => 'restate');
TABLE daily ORDER BY 1;
SELECT * FROM new_alerts();
INSERT INTO sales VALUES ('2024-03-01', 1), ('2024-03-02', 1);
SELECT run('daily');
SELECT * FROM new_alerts();

-- After a reopening the horizon counts again.
SELECT create_mart('daily', :'daily', horizon => 5);
SELECT reopen('daily', '2024-03-03', 'recount') \gset
INSERT INTO sales VALUES ('2024-03-02', 1), ('2024-03-03', 1);
SELECT run('daily');
SELECT * FROM statuses('daily');
SELECT drop_mart('daily') \gset

-- Recent, future and undated rows are provisional.
TRUNCATE sales;
INSERT INTO sales VALUES (current_date - 7, 1), (current_date - 3, 1), (current_date + 9, 1), (NULL, 1);
SELECT create_mart('recent', :'daily', horizon => 5);
SELECT status FROM date_status WHERE mart = 'recent'::regclass ORDER BY business_date;
SELECT drop_mart('recent') \gset

-- The horizon passes at midnight in the source's zone.
TRUNCATE sales;
SELECT track('sales', 'sold_on', time_zone => 'Asia/Tokyo') \gset
SELECT create_mart('tokyo', :'daily', horizon => 0);
CALL sell_at('2024-03-01 14:59:59+00', '2024-03-01', 1);
CALL sell_at('2024-03-02 15:00:00+00', '2024-03-02', 2);
SELECT run('tokyo');
TABLE tokyo;

DROP SCHEMA :test CASCADE;
