-- With nulls => 'keep', a NULL in a change leaves the target's value.
CREATE SCHEMA feed_partial;
SET search_path = feed_partial, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
\pset format unaligned

CREATE DOMAIN label AS varchar(5) NOT NULL;
CREATE TABLE log (id integer, shop text, amount integer, note text, changed timestamptz, gone boolean);
CREATE TABLE sales (id integer PRIMARY KEY, shop label, amount integer, note text);
CREATE FUNCTION minute(n integer) RETURNS timestamptz
RETURN timestamptz '2024-03-12 10:00Z' + n * interval '1 minute';
SELECT create_feed('sales', 'log', 'sales', 'changed', nulls => 'ignore');
SELECT create_feed('sales', 'log', 'sales', 'changed', nulls => NULL);
SELECT create_feed('sales', 'log', 'sales', 'changed', voided => 'gone', nulls => 'keep',
                   overlap => '1 hour') \gset
SELECT nulls FROM watermarks WHERE feed = 'sales';

-- Several changes of a key in one pull add up, and a void leaves nothing to keep.
INSERT INTO log VALUES
  (1, NULL, NULL, 'n3', minute(3)), (1, 'a', 10, 'n1', minute(1)), (1, NULL, 20, NULL, minute(2)),
  (2, 'a', 10, 'n1', minute(1)), (2, 'b', NULL, NULL, minute(3)),
  (3, 'a', 10, 'n1', minute(1)), (4, 'a', 10, 'n1', minute(1));
INSERT INTO log VALUES (2, 'x', 99, 'x', minute(2), true);
SELECT * FROM pull('sales');
SELECT * FROM pull('sales');
TABLE sales ORDER BY 1;

-- The origin drops its old rows.  An empty string is a value, and a change of all NULLs writes
-- nothing.
TRUNCATE log;
INSERT INTO log VALUES (1, NULL, 50, '', minute(5)), (2, NULL, NULL, NULL, minute(5)),
                       (3, 'c', NULL, NULL, minute(5)), (4, NULL, NULL, NULL, minute(5));
UPDATE log SET gone = true WHERE id = 4;
SELECT * FROM pull('sales');
TABLE sales ORDER BY 1;

-- Late changes reach the columns that nothing newer has set, also under a new name.  Key 1 gets its
-- shop, key 2 nothing from before its void, key 3 is emptied by a late void, and key 4 starts anew.
ALTER TABLE sales RENAME shop TO store;
ALTER TABLE log RENAME shop TO store;
TRUNCATE log;
INSERT INTO log VALUES (1, 'late', 40, 'n4', minute(4), false), (2, 'a', 10, 'n1', minute(1), false),
                       (3, NULL, NULL, NULL, minute(4), true),
                       (4, 'a', 10, 'n1', minute(1), false), (4, 'd', NULL, NULL, minute(6), false);
SELECT * FROM pull('sales');
SELECT * FROM pull('sales');
TABLE sales ORDER BY 1;

-- Two feeds may each bring some of the columns, at their own pace.
CREATE TABLE parts (id integer PRIMARY KEY, amount integer, note text, changed timestamptz);
CREATE TABLE amounts (id integer, amount integer, changed timestamptz);
CREATE TABLE notes (id integer, note text, changed timestamptz);
SELECT create_feed('amounts', 'amounts', 'parts', 'changed', nulls => 'keep'),
       create_feed('notes', 'notes', 'parts', 'changed', nulls => 'keep') \gset
INSERT INTO amounts VALUES (1, 10, minute(2));
INSERT INTO notes VALUES (1, 'n1', minute(1));
SELECT * FROM pull('amounts');
SELECT * FROM pull('notes');
TABLE parts;

-- What someone else has written with a newer time is not undone by the overlap.
UPDATE parts SET amount = 30, note = 'mine', changed = minute(3);
INSERT INTO amounts VALUES (1, NULL, minute(4));
SELECT * FROM pull('amounts');
SELECT * FROM pull('notes');
TABLE parts;

-- Turning to 'keep' reads the origin again, and brings back what NULLs had wiped out.
TRUNCATE log;
CREATE TABLE wiped (id integer PRIMARY KEY, amount integer, note text);
INSERT INTO log VALUES (1, NULL, 10, 'n1', minute(1)), (1, NULL, 20, NULL, minute(200));
SELECT create_feed('sales', 'log', 'wiped', 'changed') \gset
SELECT * FROM pull('sales');
TABLE wiped;
SELECT create_feed('sales', 'log', 'wiped', 'changed', nulls => 'keep') \gset
SELECT * FROM pull('sales');
TABLE wiped;

-- Reading it again also fills a column that the target has gained since.
ALTER TABLE wiped ADD store text;
UPDATE log SET store = 'a' WHERE changed = minute(1);
INSERT INTO log VALUES (1, NULL, 30, NULL, minute(300));
SELECT * FROM pull('sales');
SELECT set_watermark('sales', NULL) \gset
SELECT * FROM pull('sales');
TABLE wiped;

-- A void counts against older changes also when the row came back at the very same time.
TRUNCATE log;
INSERT INTO log VALUES (1, NULL, NULL, NULL, minute(301), true), (1, NULL, 40, NULL, minute(301), false);
SELECT create_feed('sales', 'log', 'wiped', 'changed', voided => 'gone', nulls => 'keep') \gset
SELECT * FROM pull('sales');
UPDATE log SET gone = false, note = 'old', changed = minute(300) WHERE gone;
SELECT * FROM pull('sales');
TABLE wiped;

SELECT drop_feed('sales'), drop_feed('amounts'), drop_feed('notes') \gset
DROP SCHEMA feed_partial CASCADE;
