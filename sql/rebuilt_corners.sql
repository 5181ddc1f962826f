-- Swaps and changes of type after which the stored text of a query would give wrong figures.
\set test rebuilt_corners
\getenv source_directory PG_ABS_SRCDIR
\i :source_directory/sql/include/cost.sql
\i :source_directory/sql/include/rebuild.sql

CREATE VIEW states AS SELECT mart, state FROM health;
\set bills 'SELECT date ''2024-03-12'' AS day, 1 AS shop, 10 AS amount, '
\set net 'SELECT day, sum(amount - coalesce(discount, 0)) AS net FROM '

-- The server writes coalesce((discount)::integer, 0), which would round 0.4 away.
CALL rebuild('TABLE', 'bills', :'bills' || '1::smallint AS discount', 'SELECT track(''bills'', ''day'')');
CREATE VIEW staged AS SELECT * FROM bills;
CALL make('direct', :'net' || 'bills GROUP BY 1');
CALL make('viewed', :'net' || 'staged GROUP BY 1');
CALL rebuild('TABLE', 'bills', :'bills' || '0.4 AS discount');
CALL rebuild('VIEW', 'staged', 'SELECT * FROM bills');
SELECT mart, is_exact FROM run();
SELECT * FROM direct, viewed;

-- A loader has to drop a view to change a column under it.  In one transaction, nobody is alerted.
CALL drop_marts();
CALL make('again', 'SELECT day, sum(coalesce(shop, amount::bigint)) AS total FROM staged GROUP BY 1');
BEGIN;
DROP VIEW staged CASCADE;
ALTER TABLE bills ALTER shop TYPE numeric USING 1.25;
CREATE VIEW staged AS SELECT * FROM bills;
COMMIT;
SELECT mart, is_exact FROM run();
SELECT total, alerts FROM again, health;
CALL drop_marts();

-- A view over the old table is replaced, under a view that the mart reads.
CREATE VIEW outer_view AS SELECT * FROM staged;
CALL make('layered', 'SELECT day, sum(amount) FROM outer_view GROUP BY 1');
CALL rebuild('TABLE', 'bills', 'TABLE bills', $$
  SELECT track('bills', 'day');
  CREATE OR REPLACE VIEW staged AS SELECT day, shop, amount * 3 AS amount, discount FROM bills $$);
SELECT mart, changed, is_exact FROM run();

-- The old table is kept as an archive, and the view reads both.  That is 30 + 5.
ALTER TABLE bills RENAME TO old_bills;
CREATE TABLE bills (LIKE old_bills);
CREATE OR REPLACE VIEW staged AS
SELECT day, shop, amount * 3 AS amount, discount FROM old_bills UNION ALL SELECT * FROM bills;
SELECT track('bills', 'day');
INSERT INTO bills VALUES ('2024-03-12', 1, 5, 0);
SELECT mart, is_exact FROM run();
TABLE layered;
CALL drop_marts();
DROP TABLE old_bills CASCADE;

-- One mart is given the new table before the old is dropped.  The other mart follows, and the new
-- table is tracked.
CALL make('early', 'SELECT day, sum(amount) FROM bills GROUP BY 1');
CALL make('later', 'SELECT day, count(*) FROM bills GROUP BY 1');
CALL rebuild('TABLE', 'bills', 'TABLE bills UNION ALL TABLE bills',
             $$ SELECT create_mart('early', 'SELECT day, sum(amount) FROM bills GROUP BY 1', every => NULL) $$);
SELECT mart, changed, is_exact FROM run();
SELECT business_date FROM sources WHERE source = 'bills'::regclass;
CALL drop_marts();

-- Swaps under a query that selects a whole row, which names the table's type, and under one that
-- gives a view's columns other names.
CREATE VIEW staged AS SELECT * FROM bills;
CALL make('whole', 'SELECT day, count(DISTINCT r::text) FROM (SELECT day, b AS r FROM bills b) s GROUP BY 1');
CALL make('listed', 'SELECT a, sum(c) FROM staged s (a, b, c) GROUP BY 1');
CALL rebuild('TABLE', 'bills', 'TABLE bills');
CALL rebuild('VIEW', 'staged', 'SELECT * FROM bills');
SELECT mart, method, is_exact FROM run();
TABLE states;
CALL drop_marts();
DROP VIEW staged;

-- A polled view stays a source.
CREATE VIEW polled AS SELECT day, amount, day::timestamp AS seen FROM bills;
SELECT track('polled', 'day', 'seen', capture => 'watermark');
CALL make('watched', 'SELECT day, sum(amount) FROM polled GROUP BY 1');
CALL rebuild('VIEW', 'polled', 'SELECT day, amount + 1 AS amount, day::timestamp AS seen FROM bills');
SELECT capture FROM sources WHERE source = 'polled'::regclass;
SELECT mart, changed, is_exact FROM run();
CALL drop_marts();
DROP VIEW polled;

-- A change of type does not mend a mart whose other table was dropped and is still empty.
CREATE TABLE shops AS SELECT 1 AS shop, 'north'::varchar(10) AS region;
CALL make('regional', 'SELECT day, region, sum(amount) FROM bills JOIN shops USING (shop) GROUP BY 1, 2');
DROP TABLE bills CASCADE;
CREATE TABLE bills (day date, shop integer, amount real, kind channel);
ALTER TABLE shops ALTER region TYPE text;
TABLE states;
CALL drop_marts();

-- A column that is added along with a change of type must not become part of a NATURAL JOIN.
SELECT track('bills', 'day');
INSERT INTO bills VALUES ('2024-03-12', 1, 123456.7, 'web');
CALL make('joined', 'SELECT day, count(*) FROM bills NATURAL JOIN shops GROUP BY 1');
ALTER TABLE shops ALTER shop TYPE bigint, ADD day date;
SELECT mart, changed FROM run();
-- A change of type does not let the same command drop a column that is in use without CASCADE.
\set VERBOSITY terse
ALTER TABLE bills ALTER shop TYPE bigint, DROP day;
\set VERBOSITY default
CALL drop_marts();

-- From a float to a numeric, from one enum to another, and from one collation to another.
CALL make('typed', 'SELECT day, kind, region, sum(amount) AS total FROM bills JOIN (SELECT shop, region FROM shops) s USING (shop)
                    WHERE kind <> ''phone'' GROUP BY 1, 2, 3');
ALTER TYPE channel RENAME TO old_channel;
CREATE TYPE channel AS ENUM ('app', 'web', 'shop', 'phone');
ALTER TABLE bills ALTER amount TYPE numeric(12, 2) USING 123456.7, ALTER kind TYPE channel USING kind::text::channel;
ALTER TABLE shops ALTER region TYPE text COLLATE "POSIX";
INSERT INTO bills VALUES ('2024-03-12', 1, 9.99, 'web');
SELECT mart, is_exact FROM run();
SELECT total, pg_typeof(kind), pg_collation_for(region) FROM typed;
CALL drop_marts();

-- A difference that was carried forward is known by its key, so that must be written as before.
CALL make('carried', 'SELECT day, shop, sum(amount) FROM bills GROUP BY 1, 2');
SELECT close_period('carried', '2024-03-31');
INSERT INTO bills VALUES ('2024-03-12', 1, 1, 'web');
SELECT carry_forward('carried', '2024-03-12', '2024-03-12', '2024-04-01', 'a late bill');
ALTER TABLE carried ALTER shop TYPE text;
ALTER TABLE bills ALTER shop TYPE bigint;
SELECT held FROM reconcile('carried');
SELECT count(*) FROM held WHERE mart = 'carried'::regclass;
ALTER TABLE bills ALTER shop TYPE text;
CALL drop_marts();

-- The parent of a tracked partition.
CREATE TABLE parent (day date, amount integer) PARTITION BY RANGE (day);
CREATE TABLE child PARTITION OF parent DEFAULT;
SELECT track('child', 'day');
CALL make('of_child', 'SELECT day, sum(amount) FROM child GROUP BY 1');
ALTER TABLE parent ALTER amount TYPE numeric;
INSERT INTO parent VALUES ('2024-03-12', 0.5);
SELECT mart, changed, is_exact FROM run();

DROP SCHEMA rebuilt_corners CASCADE;
