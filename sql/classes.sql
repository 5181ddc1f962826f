-- The class of each written row, and where it shows.
CREATE SCHEMA classes;
SET search_path = classes, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never

\pset null (null)

SELECT business_date, arrival_date, modified, classify(business_date, arrival_date, modified)
FROM (VALUES (date '2024-03-12', date '2024-03-14', false), ('2024-03-12', '2024-03-15', false),
             ('2024-03-12', '2024-03-01', false), ('2024-03-12', '2024-03-14', true),
             ('2024-03-12', '2024-03-15', true), (NULL, '2024-03-15', true),
             ('infinity', '2024-03-15', false), ('-infinity', '2024-03-15', false),
             ('2024-03-12', NULL, false)) AS cases (business_date, arrival_date, modified);
SELECT classify('2024-03-12', '2024-03-13', late_after => 0) AS strict,
       classify('2024-03-12', '2024-04-11', late_after => 30) AS lenient;
-- It is immutable, so a generated column may use it.
CREATE TABLE generated (d date, a date, class text GENERATED ALWAYS AS (classify(d, a)) STORED);
INSERT INTO generated VALUES ('2024-03-12', '2024-03-19') RETURNING class;

-- Stamping overwrites what the writer gave.
CREATE TABLE claims (
  id integer, served_on date, created_at timestamptz, changed_at timestamptz, class text, lag integer);
SELECT track('claims', 'served_on', arrived_at => 'created_at', modified_at => 'changed_at',
             class_column => 'class', lag_column => 'lag') \gset
INSERT INTO claims VALUES
  (1, '2024-03-12', '2024-03-14 23:59', NULL, 'mine', 99),
  (2, '2024-03-12', '2024-03-15 00:00', NULL, NULL, NULL),
  (3, '2024-03-13', '2024-03-13 10:00', '2024-03-13 10:01', NULL, NULL),
  (4, '2024-03-13', '2024-03-13 11:00', '2024-03-13 11:00', NULL, NULL),
  (5, '2024-03-13', '2024-03-20 10:00', '2024-03-21 10:00', NULL, NULL),
  (6, '2024-03-20', '2024-03-16 10:00', NULL, NULL, NULL),
  (7, NULL, '2024-03-17 10:00', NULL, NULL, 99),
  (8, 'infinity', '2024-03-17 11:00', NULL, NULL, NULL)
RETURNING id, class, lag;

SELECT (fact).id, business_date, lag_days, class, sequence, is_out_of_order
FROM classified(NULL::claims);
SELECT (fact).id, sequence, is_out_of_order
FROM classified(NULL::claims, arrived_since => '2024-03-15 00:00');

-- A backfill comes before every other class, and ends with its transaction.
BEGIN;
SET LOCAL late_arrival.backfill = on;
INSERT INTO claims VALUES (9, '2024-01-01', '2024-03-18'), (10, NULL, '2024-03-18')
RETURNING id, class, lag;
COMMIT;
COPY claims (id, served_on, created_at) FROM stdin;
11	2024-01-01	2024-03-18
\.
SELECT id, class, lag FROM claims WHERE id = 11;

SELECT business_date, arrival_date, lag_days, class, row_count
FROM arrival_stats WHERE source = 'claims'::regclass ORDER BY 1, 2, 4;
SELECT new_row -> 'id' AS id, business_date, arrived_at, lag_days, class, old_row,
       written_by = current_user AS by_me, processed_at <= clock_timestamp() AS processed
FROM late_rows WHERE source = 'claims'::regclass ORDER BY 1;

-- Without arrived_at, a row arrives when it is written.  So does every update and delete.
CREATE TABLE visits (id integer, visited_on date);
SELECT track('visits', 'visited_on') \gset
SELECT current_date AS first_day \gset
INSERT INTO visits VALUES (1, '2020-01-01'), (2, '2020-01-02'), (3, '2999-01-01');
UPDATE visits SET id = id + 10 WHERE id IN (1, 3);
DELETE FROM visits WHERE id IN (2, 13);
SELECT business_date, class, row_count, arrival_date BETWEEN :'first_day' AND current_date AS today
FROM arrival_stats WHERE source = 'visits'::regclass ORDER BY 1, 2;
SELECT business_date, class, old_row, new_row, lag_days = arrived_at::date - business_date AS lag_fits
FROM late_rows WHERE source = 'visits'::regclass ORDER BY 1, 2;

-- Counts stay exact past the cap on late rows.
CREATE TABLE flood (d date, a date);
SELECT track('flood', 'd', arrived_at => 'a') \gset
SET late_arrival.max_late_rows = 3;
INSERT INTO flood SELECT '2024-01-01', '2024-02-01' FROM generate_series(1, 50);
RESET late_arrival.max_late_rows;
SELECT (SELECT count(*) FROM late_rows WHERE source = 'flood'::regclass) AS kept, row_count
FROM arrival_stats WHERE source = 'flood'::regclass;

-- A row that jsonb cannot hold is still written and counted.
CREATE TABLE payloads (d date, body json);
SELECT track('payloads', 'd') \gset
INSERT INTO payloads VALUES ('2020-01-01', '"\u0000"');
SELECT class, row_count FROM arrival_stats WHERE source = 'payloads'::regclass;

DROP SCHEMA classes CASCADE;
