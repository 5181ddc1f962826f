-- Exports and feeds that come as text: the order of dates, empty rows and bad values.
CREATE SCHEMA snapshot_text;
SET search_path = snapshot_text, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
\pset format unaligned

CREATE TABLE days (day date PRIMARY KEY, at timestamptz, span daterange, note text);
CREATE TABLE export (day text, at varchar, span text, note text, remark text);
SELECT track('days', 'day') \gset
SELECT * FROM apply_snapshot('days', 'export', date_order => 'YMD');

-- None of these can be read both ways, and a text column holds no dates.
INSERT INTO export VALUES ('2024-03-04', '03/13/2024 10:00', '[05/05/2024,)', '03/04/2024'),
                          ('5 Mar 2024', 'infinity', 'empty', NULL), ('20240306', NULL, NULL, NULL);
SELECT inserted FROM apply_snapshot('days', 'export');
UPDATE export SET at = '01.02.24 10:00' WHERE day = '20240306';
SELECT updated FROM apply_snapshot('days', 'export');
UPDATE export SET at = NULL, span = '[2024-01-01,06-07-2024)' WHERE day = '20240306';
SELECT updated FROM apply_snapshot('days', 'export');
SELECT unchanged FROM apply_snapshot('days', 'export', date_order => 'MDY');

-- The connection's own setting neither counts nor changes.
TRUNCATE days, export;
INSERT INTO export VALUES ('03/04/2024', '01.02.2024 10:00', '[05/06/2024,13/06/2024)'),
                          ('13/04/2024', '2024-01-02', NULL);
SET DateStyle = 'ISO, DMY';
SELECT * FROM apply_snapshot('days', 'export');
SET DateStyle = 'ISO, YMD';
SELECT inserted FROM apply_snapshot('days', 'export', date_order => 'dmy');
SHOW DateStyle;
TABLE days ORDER BY 1;
DELETE FROM export WHERE day = '03/04/2024';
SELECT * FROM apply_snapshot('days', 'export', date_order => 'DMY', max_missing => 1,
                             from_date => '2024-04-01', to_date => '2024-04-30');

-- A feed reads its origin again when the order changes.
CREATE TABLE log (id integer, day text, changed timestamptz);
CREATE TABLE sales (id integer PRIMARY KEY, day date);
INSERT INTO log VALUES (1, '03/04/2024', '2024-04-03'), (2, '04/04/2024', '2024-04-04');
SELECT create_feed('sales', 'log', 'sales', 'changed', date_order => '');
SELECT create_feed('sales', 'log', 'sales', 'changed') \gset
SELECT * FROM pull('sales');
SELECT create_feed('sales', 'log', 'sales', 'changed', date_order => 'MDY') \gset
SELECT * FROM pull('sales');
SELECT create_feed('sales', 'log', 'sales', 'changed', date_order => 'DMY') \gset
SELECT * FROM pull('sales');
TABLE sales ORDER BY 1;
SELECT date_order FROM watermarks WHERE feed = 'sales';
-- The first of these is too old to be read, so it is not the one to blame.
INSERT INTO log VALUES (3, 'soon', '2020-01-01'), (4, '13/04/2024', '2024-04-14'),
                       (5, 'later', '2024-04-14');
SELECT * FROM pull('sales');
SELECT drop_feed('sales') \gset

-- Rows that are empty in every column are skipped.  One with a remark alone is not empty.
CREATE DOMAIN quantity AS integer CHECK (VALUE > 0);
CREATE TABLE lines (shop text, line integer, price numeric, count quantity, PRIMARY KEY (shop, line));
CREATE TABLE sheet (shop text, line text, price varchar, count char(3), remark text, page integer);
INSERT INTO sheet VALUES (NULL, NULL, NULL, NULL, NULL), ('a', '1', '1.5', '1', NULL), ('', '', '', '', ''),
                         ('a', '2', '2.5', '2', NULL), ('', NULL, '', NULL, ''), ('b', '1', '3.5', '3', NULL);
SELECT * FROM apply_snapshot('lines', 'sheet');
INSERT INTO sheet (page) VALUES (2);
SELECT * FROM apply_snapshot('lines', 'sheet');
UPDATE sheet SET page = NULL, remark = 'Total' WHERE page = 2;
SELECT * FROM apply_snapshot('lines', 'sheet');
DELETE FROM sheet WHERE remark = 'Total';
CREATE VIEW blanks AS SELECT * FROM sheet WHERE coalesce(shop, '') = '';
SELECT * FROM apply_snapshot('lines', 'blanks');

-- An error names the key: of a value, of a cast in a view, of a domain, and of the key itself.
INSERT INTO sheet VALUES ('c''s', '7', 'n/a', '1'), ('d', '8', '1', '1');
SELECT * FROM apply_snapshot('lines', 'sheet');
CREATE VIEW converted AS SELECT shop, line, price::numeric, count FROM sheet WHERE shop <> '';
SELECT * FROM apply_snapshot('lines', 'converted');
UPDATE sheet SET price = '1', count = '0' WHERE line = '7';
SELECT * FROM apply_snapshot('lines', 'sheet');
UPDATE sheet SET count = '1', line = 'seven' WHERE line = '7';
SELECT * FROM apply_snapshot('lines', 'sheet');

-- Neither a row that a view hides nor a column that is not granted is read.
CREATE ROLE regress_snapshot_text;
GRANT USAGE ON SCHEMA snapshot_text TO regress_snapshot_text;
ALTER TABLE lines OWNER TO regress_snapshot_text;
UPDATE sheet SET price = 'secret', line = '7' WHERE line = 'seven';
CREATE VIEW shown AS SELECT * FROM sheet WHERE shop IS DISTINCT FROM 'c''s';
GRANT SELECT (shop, line, price, count) ON shown TO regress_snapshot_text;
SET ROLE regress_snapshot_text;
SELECT * FROM apply_snapshot('lines', 'shown');
SELECT * FROM apply_snapshot('lines', 'sheet');
RESET ROLE;
UPDATE sheet SET price = 'free' WHERE shop = 'd';
SET ROLE regress_snapshot_text;
SELECT * FROM apply_snapshot('lines', 'shown');
RESET ROLE;

DROP SCHEMA snapshot_text CASCADE;
DROP ROLE regress_snapshot_text;
