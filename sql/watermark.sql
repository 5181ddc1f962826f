-- Capture by watermark: no triggers, and each reconcile looks for rows past the last it saw.
\set schema watermark
\set ECHO none
\getenv source_directory PG_ABS_SRCDIR
\i :source_directory/sql/include/change.sql
\set ECHO all
SET TimeZone = 'Asia/Tokyo';
SET IntervalStyle = postgres;

CREATE TABLE sales (id integer, day date, amount integer, arrived timestamptz, modified timestamptz);
INSERT INTO sales VALUES (1, '2024-03-12', 10, '2024-03-12 10:00Z', NULL),
                         (2, '2024-03-01', 20, '2024-03-12 11:00Z', NULL);
SELECT late_arrival.track('sales', 'day', 'arrived', 'modified', capture => 'watermark');
SELECT capture, overlap, full_scan_every FROM late_arrival.sources WHERE source = 'sales'::regclass;
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid = 'sales'::regclass;
SELECT late_arrival.create_mart('daily', 'SELECT day, sum(amount) AS total FROM sales GROUP BY 1');
SELECT late_arrival.create_mart('again', 'SELECT day, count(*) AS n FROM sales GROUP BY 1');
SELECT outcome('daily'), counts('sales');

-- Each mart applies a row once, however often the overlap reads it again.
INSERT INTO sales VALUES (3, '2024-03-02', 5, '2024-03-13 09:00Z', NULL);
SELECT count(*) AS faults FROM late_arrival.verify('daily');
SELECT outcome('daily');
SELECT outcome('daily'), outcome('again'), counts('sales');

-- Rows that commit late: one with the same time, one within the overlap, one undated.
INSERT INTO sales VALUES (4, '2024-03-02', 1, '2024-03-13 09:00Z', NULL),
                         (5, '2024-03-13', 2, '2024-03-13 08:56Z', NULL),
                         (6, NULL, 3, '2024-03-13 08:59Z', NULL);
SELECT outcome('daily');
SELECT outcome('daily'), counts('sales');

-- An update, and a second one that leaves the time as it is.
UPDATE sales SET amount = 11, modified = '2024-03-14 09:00Z' WHERE id = 1;
SELECT dates FROM late_arrival.reconcile('daily');
UPDATE sales SET amount = 12 WHERE id = 1;
SELECT outcome('daily'), counts('sales');

-- A time in the future is seen once, and hides nothing that comes before it.
INSERT INTO sales VALUES (7, '2024-03-03', 7, '2024-03-15 09:00Z', '2999-01-01');
SELECT outcome('daily');
SELECT outcome('daily');
INSERT INTO sales VALUES (8, '2024-03-04', 8, clock_timestamp(), NULL);
SELECT outcome('daily');

-- A hard delete and a row with no time wait for the full scan.
DELETE FROM sales WHERE id = 2;
INSERT INTO sales VALUES (9, '2024-03-05', 9, NULL, NULL);
SELECT outcome('daily');
SELECT business_date FROM late_arrival.verify('daily') ORDER BY 1;
UPDATE late_arrival_internal.watermark SET scanned_at = scanned_at - interval '1 day';
SELECT outcome('daily');
SELECT outcome('daily');

-- A run that rolls back leaves the watermark where it was.
INSERT INTO sales VALUES (10, '2024-03-06', 10, clock_timestamp(), NULL);
BEGIN;
SELECT outcome('daily');
ROLLBACK;
SELECT outcome('daily');

-- The capture can change under a mart.
SELECT late_arrival.track('sales', 'day', 'arrived', 'modified');
DELETE FROM sales WHERE id = 10;
SELECT outcome('daily');

-- A view is a source of its own: nothing behind it is watched.  Its times have no zone, and the
-- second is in the hour that New York's clocks repeat.
CREATE TABLE raw (day date, amount integer, changed timestamp);
CREATE VIEW cleaned AS SELECT day, abs(amount) AS amount, changed FROM raw;
INSERT INTO raw VALUES ('2024-11-01', -1, '2024-11-03 00:30');
SELECT late_arrival.track('cleaned', 'day', modified_at => 'changed', time_zone => 'America/New_York',
                          capture => 'watermark', overlap => '1 hour', full_scan_every => NULL);
SELECT late_arrival.create_mart('viewed', 'SELECT day, sum(amount) AS total FROM cleaned GROUP BY 1');
SELECT strategy_reason FROM late_arrival.marts WHERE mart = 'viewed'::regclass;
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid = 'raw'::regclass;
INSERT INTO raw VALUES ('2024-11-02', 2, '2024-11-03 01:50');
SELECT outcome('viewed');
INSERT INTO raw VALUES ('2024-10-01', 3, '2024-11-03 01:05');
SELECT dates, inserted FROM late_arrival.reconcile('viewed');
SELECT counts('cleaned');
ALTER VIEW cleaned RENAME TO tidy;
ALTER VIEW tidy RENAME changed TO modified;
INSERT INTO raw VALUES ('2024-10-01', 4, '2024-11-04');
SELECT outcome('viewed');
DROP VIEW tidy CASCADE;
SELECT outcome('viewed');

\set VERBOSITY default
SELECT late_arrival.track('raw', 'day', capture => 'log');
SELECT late_arrival.track('raw', 'day', capture => 'watermark');
SELECT late_arrival.track('raw', 'day', 'changed', capture => 'watermark', overlap => '-1 day');
SELECT late_arrival.track('raw', 'day', 'changed', capture => 'watermark', lag_column => 'amount');
DROP SCHEMA watermark CASCADE;
