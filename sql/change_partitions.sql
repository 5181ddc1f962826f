-- Partitioned sources and marts.
\set schema change_partitions
\set ECHO none
\getenv source_directory PG_ABS_SRCDIR
\i :source_directory/sql/include/change.sql
\set ECHO all

-- The mart is by year, so that each of its dates spans partitions.
CREATE TABLE sales (id int, day date, amount int, UNIQUE (id, day)) PARTITION BY RANGE (day);
CREATE TABLE jan PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
CREATE TABLE feb (junk int, amount int, day date, id int);
ALTER TABLE feb DROP junk;
ALTER TABLE sales ATTACH PARTITION feb FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
SELECT late_arrival.track('sales', 'day');
SELECT late_arrival.create_mart('yearly', $$
  SELECT date_trunc('year', day::timestamp)::date AS year, sum(amount) AS total FROM sales GROUP BY 1 $$);

-- Routed and direct writes, whatever the order of the columns.
INSERT INTO sales VALUES (1, '2024-01-10', 1), (2, '2024-02-10', 2);
INSERT INTO jan VALUES (3, '2024-01-11', 4);
INSERT INTO feb VALUES (8, '2024-02-11', 4);
UPDATE feb SET amount = 16 WHERE id = 4;
SELECT outcome('yearly'), counts('sales');
SELECT DISTINCT business_date FROM late_arrival.arrival_stats WHERE source = 'sales'::regclass ORDER BY 1;

-- A move is a delete and an insert, also when a foreign key follows the row.
UPDATE sales SET day = '2024-02-12', amount = 32 WHERE id = 3;
SELECT outcome('yearly'), counts('sales');
CREATE TABLE notes (id int, day date, FOREIGN KEY (id, day) REFERENCES sales (id, day) ON UPDATE CASCADE);
INSERT INTO notes VALUES (3, '2024-02-12');
BEGIN;
UPDATE sales SET day = '2024-01-12', amount = 4 WHERE id = 3;
SELECT outcome('yearly'), counts('sales');
COMMIT;
DROP TABLE notes;

-- New partitions: empty, with partitions of their own, and the default.
CREATE TABLE mar PARTITION OF sales FOR VALUES FROM ('2024-03-01') TO ('2024-04-01') PARTITION BY HASH (id);
CREATE TABLE mar_0 PARTITION OF mar FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE mar_1 PARTITION OF mar FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE rest PARTITION OF sales DEFAULT;
SELECT outcome('yearly');
INSERT INTO mar SELECT n, '2024-03-05', 1 FROM generate_series(11, 20) n;
INSERT INTO rest VALUES (5, NULL, 1), (6, '2023-06-01', 1);
SELECT outcome('yearly'), counts('sales');
TRUNCATE mar_0;
SELECT pending('yearly');
SELECT outcome('yearly');
TRUNCATE rest;
SELECT outcome('yearly');
DROP TABLE rest;
SELECT outcome('yearly');

-- A tree that is attached with its rows, and changed in the replica role.
CREATE TABLE apr (LIKE sales) PARTITION BY LIST (id);
CREATE TABLE apr_7 PARTITION OF apr FOR VALUES IN (7);
CREATE TABLE apr_8 PARTITION OF apr FOR VALUES IN (8);
INSERT INTO apr VALUES (7, '2024-04-30', 64), (8, '2024-04-01', 128);
SET session_replication_role = replica;
ALTER TABLE sales ATTACH PARTITION apr FOR VALUES FROM ('2024-04-01') TO ('2024-05-01');
SELECT outcome('yearly');
UPDATE apr_7 SET amount = 65;
SELECT outcome('yearly');
TRUNCATE apr_7;
SELECT outcome('yearly');
RESET session_replication_role;

-- A detached table keeps no trigger, and its writes count for nothing.
ALTER TABLE sales DETACH PARTITION apr;
SELECT outcome('yearly');
SELECT count(*) FROM pg_trigger WHERE tgrelid IN (SELECT relid FROM pg_partition_tree('apr'));
INSERT INTO apr VALUES (7, '2024-04-02', 1);
SELECT outcome('yearly'), counts('sales');
ALTER TABLE sales DETACH PARTITION feb CONCURRENTLY;
SELECT outcome('yearly');
ALTER TABLE sales ATTACH PARTITION feb FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
SELECT outcome('yearly');
ALTER TABLE feb RENAME TO february;
DROP TABLE february;
SELECT outcome('yearly');
DROP TABLE mar;
SELECT outcome('yearly');
TABLE yearly;

-- Only the dates within a partition's bounds become pending.
SELECT late_arrival.create_mart('daily', 'SELECT day, sum(amount) AS total FROM sales GROUP BY 1');
BEGIN;
DROP TABLE jan;
SELECT pending('daily');
ROLLBACK;
SELECT outcome('daily');
TRUNCATE sales;
SELECT outcome('daily'), outcome('yearly');

-- Partitions that cannot be watched.
CREATE UNLOGGED TABLE may PARTITION OF sales FOR VALUES FROM ('2024-05-01') TO ('2024-06-01');
CREATE UNLOGGED TABLE may (LIKE sales);
ALTER TABLE sales ATTACH PARTITION may FOR VALUES FROM ('2024-05-01') TO ('2024-06-01');
ALTER TABLE jan SET UNLOGGED;
SELECT late_arrival.track('jan', 'day');

-- A partitioned mart, with another mart over it.
CREATE TABLE parted (day date, total bigint) PARTITION BY RANGE (day);
CREATE TABLE parted_early PARTITION OF parted FOR VALUES FROM (MINVALUE) TO ('2024-01-15');
CALL set_up('sales', 'parted');
SELECT late_arrival.create_mart('above', 'SELECT day, sum(total) AS total FROM parted GROUP BY 1');
CREATE TABLE parted_late PARTITION OF parted FOR VALUES FROM ('2024-01-15') TO (MAXVALUE);
INSERT INTO sales VALUES (1, '2024-01-01', 1), (2, '2024-01-20', 2);
SELECT outcome('parted'), outcome('above');
DELETE FROM parted_late;
TRUNCATE parted_early;
DROP TABLE parted_late;
CREATE TABLE parted_late PARTITION OF parted FOR VALUES FROM ('2024-01-15') TO (MAXVALUE);
SELECT outcome('parted'), outcome('above');

-- Rows that come with a partition reach the mart above, although the run has nothing to write.
ALTER TABLE parted DETACH PARTITION parted_late;
UPDATE sales SET amount = 3 WHERE id = 2;
UPDATE parted_late SET total = 3;
ALTER TABLE parted ATTACH PARTITION parted_late FOR VALUES FROM ('2024-01-15') TO (MAXVALUE);
SELECT outcome('parted'), outcome('above');

CREATE TABLE parent (day date, total bigint) PARTITION BY RANGE (day);
ALTER TABLE parent ATTACH PARTITION daily DEFAULT;

CREATE TABLE tracked (day date, total bigint);
SELECT late_arrival.track('tracked', 'day');
ALTER TABLE parted ATTACH PARTITION tracked DEFAULT;

-- A table's owner needs no other privilege to maintain its partitions.
CREATE ROLE regress_change_owner;
GRANT ALL ON SCHEMA change_partitions TO regress_change_owner;
SET ROLE regress_change_owner;
CREATE TABLE visits (day int, amount int) PARTITION BY RANGE (day);
CALL set_up('visits', 'visited');
CREATE TABLE visits_jan PARTITION OF visits FOR VALUES FROM (20240101) TO (20240201);
CREATE TABLE visits_feb AS SELECT 20240229 AS day, 1 AS amount;
ALTER TABLE visits ATTACH PARTITION visits_feb FOR VALUES FROM (20240201) TO (20240301);
INSERT INTO visits VALUES (20240131, 1), (20240199, 1);
SELECT outcome('visited'), counts('visits');
TRUNCATE visits_jan;
SELECT outcome('visited');
RESET ROLE;
DROP OWNED BY regress_change_owner CASCADE;
DROP ROLE regress_change_owner;

DROP SCHEMA change_partitions CASCADE;
