-- Tracking, reconfiguring, touching and untracking a source.
CREATE SCHEMA tracking;
SET search_path = tracking, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never

\pset null (null)

CREATE TABLE "Claims" ("ServiceDate" date, "CreatedAt" date, amount integer);
INSERT INTO "Claims" VALUES ('2024-02-01', '2024-02-03', 1), ('2024-02-07', '2024-03-15', 2);
CREATE VIEW stats AS
SELECT business_date, lag_days, class, row_count FROM arrival_stats
WHERE source::text = '"Claims"' ORDER BY 1, 2, 3;

-- Column names match in any case, and rows already present are counted.
SELECT track('"Claims"', 'servicedate', arrived_at => 'CREATEDAT') \gset
SELECT source, business_date, arrived_at, modified_at, late_after, time_zone, class_column, lag_column
FROM sources WHERE source = '"Claims"'::regclass;
TABLE stats;

-- Repeating the call counts nothing again, writes nothing and blocks no writer.
BEGIN;
SELECT track('"Claims"', 'ServiceDate', arrived_at => 'CreatedAt') \gset
SELECT pg_current_xact_id_if_assigned() AS wrote;
SELECT mode FROM pg_locks WHERE relation = '"Claims"'::regclass AND mode <> 'AccessShareLock';
COMMIT;

-- Other arguments apply from now on, and history stays.
SELECT track('"Claims"', 'ServiceDate', arrived_at => 'CreatedAt', late_after => 40) \gset
INSERT INTO "Claims" VALUES ('2024-02-07', '2024-03-15', 3);
TABLE stats;

-- Without arrived_at, nothing is known about the rows already present.
CREATE TABLE older AS SELECT date '2024-01-01' AS d;
SELECT track('older', 'd') \gset
SELECT count(*) FROM arrival_stats WHERE source = 'older'::regclass;

-- Set-up rolls back.
CREATE TABLE undone (d date);
BEGIN;
SELECT track('undone', 'd') \gset
INSERT INTO undone VALUES ('2024-01-01');
ROLLBACK;
INSERT INTO undone VALUES ('2024-01-01');
SELECT count(*) FROM sources WHERE source = 'undone'::regclass;

-- touch includes both ends, and counts no rows.
SELECT create_mart('billed', 'SELECT "ServiceDate", sum(amount) FROM "Claims" GROUP BY 1');
SELECT touch('"Claims"', '2024-02-06', '2024-02-08') \gset
SELECT business_date FROM pending WHERE mart = 'billed'::regclass ORDER BY 1;
SELECT dates, inserted, updated, deleted FROM reconcile('billed');
TABLE stats;

-- A NULL end is open.  A run reads exactly the rows that the touch covers.
INSERT INTO "Claims" VALUES ('2024-02-20', '2024-02-20', 4), (NULL, '2024-02-20', 5);
CREATE FUNCTION seen(amount integer) RETURNS integer IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
  RAISE WARNING 'read %', amount;
  RETURN amount;
END $$;
SELECT create_mart('billed', 'SELECT "ServiceDate", max(seen(amount)) AS sum FROM "Claims" GROUP BY 1');
SELECT touch('"Claims"', to_date => '2024-02-01') \gset
SELECT updated FROM reconcile('billed');
SELECT touch('"Claims"', from_date => '2024-02-20') \gset
SELECT updated FROM reconcile('billed');
SELECT touch('"Claims"') \gset
SELECT updated FROM reconcile('billed');

-- untrack leaves no trigger behind, and writes are no longer counted.
SELECT drop_mart('billed') \gset
SELECT untrack('"Claims"') \gset
SELECT count(*) FROM pg_trigger WHERE tgrelid = '"Claims"'::regclass;
SELECT count(*) FROM sources WHERE source = '"Claims"'::regclass;
INSERT INTO "Claims" VALUES ('2024-05-01', '2024-05-01', 6);
SELECT count(*) FROM stats WHERE business_date = '2024-05-01';

DROP SCHEMA tracking CASCADE;
