-- Claims that come as full exports, with the quoted names of SQL Server.
CREATE SCHEMA snapshot_claims;
SET search_path = snapshot_claims, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
\pset format unaligned

CREATE TABLE "Claims" (
  "ClaimID" integer PRIMARY KEY, "ServiceDate" date, "ProcedureCode" text,
  "ClaimAmount" numeric(10, 2), "InsurancePayment" numeric(10, 2), "CreatedAt" date);
CREATE TABLE export (LIKE "Claims");
SELECT track('"Claims"', 'ServiceDate', arrived_at => 'CreatedAt') \gset
INSERT INTO export VALUES
  (1001, '2024-02-01', '99213', 350, 280, '2024-02-03'),
  (1002, '2024-02-03', '93000', 1200, 960, '2024-02-05'),
  (1003, '2024-02-10', '99214', 425, 340, '2024-02-12');
SELECT * FROM apply_snapshot('"Claims"', 'export');
SELECT create_mart('billed', $$
  SELECT "ServiceDate", "ProcedureCode", sum("ClaimAmount") AS billed, sum("InsurancePayment") AS paid
  FROM "Claims" GROUP BY 1, 2 $$);

INSERT INTO export VALUES
  (1004, '2024-02-07', '99214', 425, 0, '2024-03-15'),
  (1005, '2024-02-14', '93010', 890, 712, '2024-03-18');
SELECT * FROM apply_snapshot('"Claims"', 'export');
SELECT dates, inserted, updated, deleted FROM reconcile('billed');
SELECT business_date, lag_days, class, row_count FROM arrival_stats
WHERE source = '"Claims"'::regclass ORDER BY 1;
TABLE billed ORDER BY 1;
SELECT business_date, change FROM audit WHERE mart = 'billed'::regclass ORDER BY 1;
SELECT * FROM apply_snapshot('billed', 'export');

-- Without an arrival column, taken_at is the arrival time, on the source's calendar.
CREATE TABLE visits (id integer PRIMARY KEY, seen_on date, fee integer);
CREATE TABLE seen (LIKE visits);
SELECT track('visits', 'seen_on', time_zone => 'America/New_York') \gset
SELECT create_mart('fees', 'SELECT seen_on, sum(fee) FROM visits GROUP BY 1', horizon => 30);
INSERT INTO seen VALUES (1, '2024-03-01', 1), (2, '2024-03-02', 2), (3, '2024-03-02', 3);
SELECT * FROM apply_snapshot('visits', 'seen', taken_at => '2024-03-05 03:00Z');
UPDATE seen SET fee = 20 WHERE id = 2;
DELETE FROM seen WHERE id = 3;
SELECT * FROM apply_snapshot('visits', 'seen', taken_at => '2024-03-09 12:00Z', max_missing => 0.5);
SELECT business_date, arrival_date, class, row_count FROM arrival_stats
WHERE source = 'visits'::regclass ORDER BY 1, 2, 3;
SELECT class, arrived_at FROM late_rows WHERE source = 'visits'::regclass ORDER BY 1;
-- Holds go by the real clock, and so do later writes.
SELECT inserted, held FROM reconcile('fees');
INSERT INTO visits VALUES (9, '2024-03-09', 9);
SELECT class FROM arrival_stats WHERE source = 'visits'::regclass AND business_date = '2024-03-09';

-- An arrival column that the export lacks gets taken_at, once.
CREATE TABLE stamped (LIKE visits INCLUDING ALL, came timestamptz, class text);
SELECT track('stamped', 'seen_on', arrived_at => 'came', class_column => 'class') \gset
SELECT * FROM apply_snapshot('stamped', 'seen', taken_at => '2024-03-04 12:00Z');
SELECT * FROM apply_snapshot('stamped', 'seen', taken_at => '2024-03-20 12:00Z');
TABLE stamped ORDER BY 1;

-- Stamps go by taken_at too, and processed_at by the real clock.
CREATE TABLE classed (LIKE visits INCLUDING ALL, lag integer);
SELECT track('classed', 'seen_on', lag_column => 'lag') \gset
SELECT * FROM apply_snapshot('classed', 'seen', taken_at => '2024-03-04 12:00Z');
SELECT id, lag FROM classed ORDER BY 1;
SELECT arrived_at, processed_at > '2024-04-01' AS is_real FROM late_rows WHERE source = 'classed'::regclass;

DROP SCHEMA snapshot_claims CASCADE;
