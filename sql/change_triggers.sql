-- The extension's triggers are disabled, enabled, renamed and dropped.
\set schema change_triggers
\set ECHO none
\getenv source_directory PG_ABS_SRCDIR
\i :source_directory/sql/include/change.sql
\set ECHO all

CREATE TABLE sales (day date, amount int) PARTITION BY RANGE (day);
CREATE TABLE part PARTITION OF sales DEFAULT;
CALL set_up('sales', 'daily');

ALTER TABLE sales DISABLE TRIGGER ALL;
INSERT INTO sales VALUES ('2024-01-01', 1);
SELECT outcome('daily');
SELECT FROM late_arrival.reconcile('daily');
ALTER TABLE sales ENABLE TRIGGER ALL;
SELECT outcome('daily');

-- A plain ENABLE TRIGGER does not fire in the replica role, but this write must still be captured.
SET session_replication_role = replica;
INSERT INTO sales VALUES ('2024-01-02', 1);
RESET session_replication_role;
SELECT outcome('daily'), counts('sales');

-- One trigger of one partition is disabled.  Then triggers go off and on again between two runs.
ALTER TABLE part DISABLE TRIGGER late_arrival_update;
UPDATE sales SET amount = 2;
SELECT outcome('daily');
ALTER TABLE part ENABLE ALWAYS TRIGGER late_arrival_update;
SELECT outcome('daily');
BEGIN;
ALTER TABLE part DISABLE TRIGGER USER;
UPDATE sales SET amount = 3;
ALTER TABLE part ENABLE TRIGGER USER;
COMMIT;
SELECT outcome('daily');

ALTER TABLE sales ENABLE REPLICA TRIGGER late_arrival_insert;
INSERT INTO sales VALUES ('2024-01-03', 1);
SELECT outcome('daily');
SELECT late_arrival.track('sales', 'day');
SELECT outcome('daily');

-- Tracking again repairs a renamed or dropped trigger, and leaves no second one to count.
ALTER TRIGGER late_arrival_insert ON sales RENAME TO other;
SELECT outcome('daily');
SELECT late_arrival.track('sales', 'day');
INSERT INTO sales VALUES ('2024-01-04', 1);
SELECT outcome('daily'), counts('sales');
DROP TRIGGER late_arrival_truncate ON part;
TRUNCATE part;
SELECT outcome('daily');
SELECT late_arrival.track('sales', 'day');
SELECT outcome('daily');

-- A mart's guard.
INSERT INTO sales VALUES ('2024-01-05', 1);
SELECT outcome('daily');
ALTER TABLE daily DISABLE TRIGGER ALL;
UPDATE daily SET total = 100;
SELECT outcome('daily');
ALTER TABLE daily ENABLE TRIGGER ALL;
SELECT outcome('daily');
DROP TRIGGER late_arrival_guard ON daily;
DELETE FROM daily;
SELECT outcome('daily');
CALL set_up('sales', 'daily');
SELECT outcome('daily');
DELETE FROM daily;

-- A joined table is repaired by create_mart.
CREATE TABLE rate AS SELECT 2 AS factor;
\set converted 'SELECT day, sum(amount * factor) AS total FROM sales, rate GROUP BY 1'
SELECT late_arrival.create_mart('converted', :'converted');
DROP TRIGGER late_arrival_update ON rate;
UPDATE rate SET factor = 3;
SELECT outcome('converted');
SELECT late_arrival.create_mart('converted', :'converted');
UPDATE rate SET factor = 4;
SELECT outcome('converted');

-- With the event triggers off too, the run itself notices.
ALTER EVENT TRIGGER late_arrival_ddl_end DISABLE;
ALTER TABLE sales DISABLE TRIGGER USER;
UPDATE sales SET amount = 5;
ALTER TABLE sales ENABLE TRIGGER USER;
CREATE TABLE unseen AS SELECT date '2025-01-01' AS day, 1 AS amount;
ALTER TABLE sales ATTACH PARTITION unseen FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
ALTER EVENT TRIGGER late_arrival_ddl_end ENABLE ALWAYS;
SELECT outcome('daily'), outcome('converted');

DROP SCHEMA change_triggers CASCADE;
