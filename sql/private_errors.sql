-- An error that may quote a table's values is shown only to the owner of the mart or table.
\set test private_errors
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql
CREATE ROLE regress_outsider;
GRANT USAGE, CREATE ON SCHEMA :test TO regress_outsider;

CREATE TABLE notes (day date, note text, changed timestamptz);
CREATE VIEW numbers AS SELECT day, note::integer AS n, changed FROM notes;
SELECT track('notes', 'day'), track('numbers', 'day', modified_at => 'changed', capture => 'watermark');
SELECT create_mart('cast_in_query', 'SELECT day, sum(note::integer) AS n FROM notes GROUP BY 1');
SELECT create_mart('cast_in_view', 'SELECT day, count(*) AS n FROM numbers GROUP BY 1');
CREATE TABLE stores AS SELECT 1 AS store, 'confidential' AS code;
SELECT create_mart('cast_in_join', 'SELECT sold_on, sum(code::integer) FROM sales JOIN stores USING (store) GROUP BY 1');
GRANT SELECT ON cast_in_query, cast_in_view TO regress_outsider;
ALTER TABLE sales OWNER TO regress_outsider;
INSERT INTO notes VALUES ('2024-01-01', 'confidential', now());
INSERT INTO sales VALUES ('2024-01-01', 1);

SELECT * FROM live(NULL::cast_in_query);
SET ROLE regress_outsider;
SELECT * FROM live(NULL::cast_in_query);
SELECT * FROM verify('cast_in_query');
SELECT * FROM verify('cast_in_view');
-- The source's owner runs the marts of others by retiring.
SELECT retire('sales', '2023-01-01');
RESET ROLE;

-- Whoever writes to a dimension repoints facts that they may not be able to read.
CREATE TABLE members (sk integer, id integer, is_inferred boolean);
CREATE TABLE pay (day date, id integer, sk integer CHECK (sk < 10), salary integer);
INSERT INTO members VALUES (1, 1, false);
SELECT track('pay', 'day'), track_dimension('members', '{id}', 'sk', inferred => NULL), link('pay', 'members', '{id}', 'sk');
INSERT INTO pay VALUES ('2024-01-01', 1, NULL, 99);
GRANT ALL ON members TO regress_outsider;
UPDATE members SET sk = 10;
SET ROLE regress_outsider;
UPDATE members SET sk = 10;
RESET ROLE;

DROP SCHEMA :test CASCADE;
DROP ROLE regress_outsider;
