-- Tracking a table that belongs to a loader.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS late_arrival;
CREATE ROLE regress_loader;
CREATE ROLE regress_modeller;
CREATE ROLE regress_analyst;
CREATE SCHEMA privileges_loader;
GRANT USAGE, CREATE ON SCHEMA privileges_loader TO PUBLIC;
SET search_path = privileges_loader, late_arrival;
SET DateStyle = ISO;
\pset tuples_only on
\pset format unaligned

SET ROLE regress_loader;
CREATE TABLE orders (day date, amount integer, class text, note varchar(10));
INSERT INTO orders VALUES ('2024-03-12', 1);

-- It takes both SELECT and TRIGGER, with every row visible.
GRANT SELECT ON orders TO regress_modeller;
GRANT TRIGGER ON orders TO regress_analyst;
SET ROLE regress_modeller;
SELECT track('orders', 'day');
SET ROLE regress_analyst;
\set VERBOSITY terse
SELECT track('orders', 'day');
SET ROLE regress_loader;
GRANT SELECT, TRIGGER ON orders TO regress_modeller, regress_analyst;
ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
SET ROLE regress_modeller;
SELECT track('orders', 'day');
SET ROLE regress_loader;
ALTER TABLE orders DISABLE ROW LEVEL SECURITY;
\set VERBOSITY default

-- Stamping writes to the rows, so it is the owner's to ask for.
SET ROLE regress_modeller;
SELECT track('orders', 'day', class_column => 'class');
SELECT track('orders', 'day');
SELECT create_mart('daily', 'SELECT day, sum(amount) AS total FROM orders GROUP BY 1', every => NULL);

-- The loader writes and widens as it likes, and needs no privilege on the mart.
SET ROLE regress_loader;
ALTER TABLE orders ALTER amount TYPE numeric, ALTER note TYPE text;
INSERT INTO orders VALUES ('2024-03-12', 0.5);
SET ROLE regress_modeller;
SELECT updated FROM reconcile('daily');
TABLE daily;

-- Another role may repeat the call, and no more.
SET ROLE regress_analyst;
SELECT track('orders', 'day');
SELECT track('orders', 'day', late_after => 9);
\set VERBOSITY terse
SELECT track('orders', 'day', expect_every => '1 hour');
SELECT touch('orders');
SELECT untrack('orders');
ALTER TABLE orders ALTER amount TYPE integer;
SELECT late_after, expect_every FROM sources WHERE source = 'orders'::regclass;

-- The owner and the role that tracked it may change it, but only the owner may retire rows.
SET ROLE regress_loader;
SELECT track('orders', 'day', late_after => 3);
RESET ROLE;
ALTER ROLE regress_modeller RENAME TO regress_builder;
SET ROLE regress_builder;
SELECT track('orders', 'day', late_after => 4, expect_every => '1 hour'), touch('orders');
SELECT late_after, expect_every FROM sources WHERE source = 'orders'::regclass;
SELECT retire('orders', '2024-01-01');

-- When the loader makes the table again, that role's call hands the marts and the history over.
SET ROLE regress_loader;
DROP TABLE orders CASCADE;
CREATE TABLE orders AS SELECT date '2024-03-12' AS day, 7::numeric AS amount, '' AS class;
GRANT SELECT, TRIGGER ON orders TO regress_builder, regress_analyst;
SET ROLE regress_builder;
SELECT track('orders', 'day');
SELECT updated FROM reconcile('daily');
TABLE daily;
SELECT sum(row_count) FROM arrival_stats WHERE source = 'orders'::regclass;

-- Once the owner has the rows stamped, nobody else may undo that.
SET ROLE regress_loader;
SELECT track('orders', 'day', class_column => 'class');
SET ROLE regress_builder;
SELECT track('orders', 'day', class_column => 'class');
\set VERBOSITY default
SELECT track('orders', 'day');
\set VERBOSITY terse

-- The right ends with the privileges, and with untrack.
SET ROLE regress_loader;
SELECT track('orders', 'day');
REVOKE TRIGGER ON orders FROM regress_builder;
SET ROLE regress_builder;
SELECT touch('orders');
SET ROLE regress_loader;
GRANT TRIGGER ON orders TO regress_builder;
SET ROLE regress_builder;
SELECT drop_mart('daily'), untrack('orders');
SET ROLE regress_analyst;
SELECT track('orders', 'day');
SET ROLE regress_builder;
SELECT untrack('orders');

RESET ROLE;
DROP SCHEMA privileges_loader CASCADE;
DROP ROLE regress_loader, regress_builder, regress_analyst;
