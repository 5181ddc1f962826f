-- The audit has every restatement, never changes, and outlives its mart.
CREATE SCHEMA audit_trail;
SET search_path = audit_trail, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never

\pset null (null)

CREATE TABLE sales (sold_on date, region text, amount numeric, clerk text);
INSERT INTO sales VALUES ('2024-03-01', 'north', 10, 'a'), ('2024-03-01', 'south', 20, 'a'),
                         ('2024-03-02', NULL, NULL, 'a');
SELECT track('sales', 'sold_on') \gset
SELECT create_mart('audited', $$
  SELECT sold_on, region, sum(amount) AS revenue, max(clerk) AS clerk FROM sales GROUP BY 1, 2 $$);
CREATE VIEW trail AS SELECT * FROM audit WHERE mart_name = 'audited';
CREATE VIEW history AS SELECT * FROM runs WHERE mart_name = 'audited';

-- The first fill is a run with no audit rows.
SELECT (SELECT count(*) FROM history) AS runs, (SELECT count(*) FROM trail) AS audit_rows;

UPDATE sales SET amount = 7.5, clerk = 'b' WHERE region IS DISTINCT FROM 'south';
DELETE FROM sales WHERE region = 'south';
INSERT INTO sales VALUES (NULL, 'west', 3, 'c');
SELECT run_id FROM reconcile('audited', reason => 'month-end corrections') \gset
SELECT business_date, grain, change, before, after, impact FROM trail ORDER BY 1, 3;
SELECT reason, run_by = current_user AS by_me, dates, inserted, updated, deleted,
       (SELECT count(*) FROM trail t
        WHERE t.run_id = h.run_id AND t.recorded_at BETWEEN started_at AND finished_at) AS audit_rows
FROM history h WHERE run_id = :run_id;

-- The audit rolls back with its run.
BEGIN;
DELETE FROM sales;
SELECT deleted FROM reconcile('audited');
SELECT count(*) FROM trail;
ROLLBACK;
SELECT count(*) FROM trail;

-- Not even a superuser can change it.
UPDATE audit SET impact = '{}'; \echo :SQLSTATE
\set VERBOSITY sqlstate
DELETE FROM audit;
INSERT INTO audit (change) VALUES ('insert');
UPDATE runs SET reason = 'other';
DELETE FROM runs;
SET session_replication_role = replica;
UPDATE late_arrival_internal.restatement SET impact = '{}';
DELETE FROM late_arrival_internal.restatement;
TRUNCATE late_arrival_internal.restatement;
UPDATE late_arrival_internal.run SET reason = 'other';
DELETE FROM late_arrival_internal.run;
TRUNCATE late_arrival_internal.run;
RESET session_replication_role;
\set VERBOSITY default

SELECT drop_mart('audited') \gset
DROP TABLE sales;
SELECT mart, mart_name, count(*) FROM trail GROUP BY 1, 2;
SELECT mart, mart_name, count(*) FROM history GROUP BY 1, 2;

DROP SCHEMA audit_trail CASCADE;
