-- A feed's updates and voids are as late as their modification times say.
CREATE SCHEMA feed_lag;
SET search_path = feed_lag, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
\pset format unaligned

CREATE TABLE log (id numeric, day date, amount integer, created timestamptz, changed timestamptz,
                  gone boolean);
-- The target has no modification time, and its partitions have their columns in different orders.
CREATE TABLE sales (id numeric, day date, amount integer, created timestamptz) PARTITION BY RANGE (day);
CREATE TABLE march (amount integer, created timestamptz, day date, id numeric);
ALTER TABLE sales ATTACH PARTITION march FOR VALUES FROM ('2024-03-01') TO ('2024-04-01');
CREATE TABLE other PARTITION OF sales DEFAULT;
SELECT track('sales', 'day', 'created'),
       create_feed('sales', 'log', 'sales', 'changed', '{id}', 'gone') \gset
SELECT create_mart('daily', 'SELECT day, sum(amount) FROM sales GROUP BY 1', every => NULL) \gset
-- Today's date would change the output from day to day.
CREATE VIEW lags AS
SELECT source, business_date, class,
       CASE WHEN arrival_date < '2025-01-01' THEN lag_days::text ELSE 'as written' END AS lag, row_count
FROM arrival_stats ORDER BY business_date, arrival_date, class;

INSERT INTO log SELECT id, '2024-03-12', 10, '2024-03-12 10:00Z', '2024-03-12 10:00Z'
FROM generate_series(1, 7) id;
SELECT * FROM pull('sales');
-- Keys 1, 2 and 3 change after 1, 8 and 5 days.  Key 4, written as 4.00, changes after 5 days.  Key
-- 5 has a time in the future, so it arrives when it is written.
INSERT INTO log VALUES
  (1, '2024-03-12', 11, '2024-03-12 10:00Z', '2024-03-13 10:00Z', false),
  (2, NULL, NULL, NULL, '2024-03-20 10:00Z', true),
  (3, '2024-03-12', 13, '2024-03-12 10:00Z', '2024-03-17 08:00Z', false),
  (4.00, '2024-03-12', 14, '2024-03-12 10:00Z', '2024-03-17 09:00Z', false),
  (5, '2024-03-12', 15, '2024-03-12 10:00Z', '2999-01-01', false);
SELECT * FROM pull('sales');
-- A plain write afterwards arrives when it is written.
DELETE FROM sales WHERE id = 6;
SELECT class, lag, row_count FROM lags WHERE source = 'sales'::regclass;
SELECT old_row ->> 'id' AS id, class, lag_days, arrived_at, processed_at > '2025-01-01' AS is_processed_now
FROM late_rows WHERE source = 'sales'::regclass AND arrived_at < '2025-01-01' ORDER BY 1;
SELECT lag_days, is_late, row_count FROM lag_distribution
WHERE source = 'sales'::regclass AND lag_days < 100 ORDER BY 1;
SELECT method FROM reconcile('daily');
TABLE daily;

-- An update that moves a row to another partition is a delete and an insert, both at its time.  A
-- new row has no such time, so without arrived_at it arrives when it is written.
CREATE TABLE till (id bigint, day date, changed timestamp);
CREATE TABLE moved (id bigint, day date, lag integer) PARTITION BY LIST (day);
CREATE TABLE moved_12 PARTITION OF moved FOR VALUES IN ('2024-03-12');
CREATE TABLE moved_other PARTITION OF moved DEFAULT;
SELECT track('moved', 'day', lag_column => 'lag'),
       create_feed('till', 'till', 'moved', 'changed', '{id}', time_zone => 'America/New_York') \gset
INSERT INTO till VALUES (1, '2024-03-12', '2024-03-12 10:00');
SELECT inserted FROM pull('till');
-- In UTC that is on the 15th.
INSERT INTO till VALUES (1, '2024-03-11', '2024-03-14 22:00');
SELECT updated FROM pull('till');
SELECT business_date, class, lag FROM lags WHERE source = 'moved'::regclass;
TABLE moved;

-- A modification time of type date is the same day in every zone.  Of several partial changes to a
-- key, the last one that alters a value gives the lag.
CREATE TABLE diary (shop text, id integer, day date, amount integer, changed date);
CREATE TABLE west (shop char(4), id integer, day date, amount integer, PRIMARY KEY (shop, id));
INSERT INTO west VALUES ('a', 1, '2024-03-12', 10), ('b', 1, '2024-03-12', 10);
SELECT track('west', 'day', time_zone => 'America/Los_Angeles'),
       create_feed('diary', 'diary', 'west', 'changed', nulls => 'keep') \gset
INSERT INTO diary VALUES ('a', 1, NULL, 11, '2024-03-15'), ('a', 1, NULL, NULL, '2024-03-19'),
                         ('b', 1, NULL, 12, '2024-03-16');
SELECT updated FROM pull('diary');
SELECT lag, row_count FROM lags WHERE source = 'west'::regclass AND class = 'updated';

SELECT drop_feed('sales'), drop_feed('till'), drop_feed('diary'), drop_mart('daily') \gset
DROP SCHEMA feed_lag CASCADE;
