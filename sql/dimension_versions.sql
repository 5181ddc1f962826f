-- Type 2 history, and what merge_dimension counts.
\set test dimension_versions
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/dimension.sql

CALL set_up_versions();
CREATE VIEW regions AS
SELECT string_agg(format('%s %s', coalesce(to_char(sold_on, 'FMDD'), 'undated'), region), ', ' ORDER BY sold_on)
FROM sales JOIN customers USING (customer_key);

-- The first version fills the placeholder, and serves the facts from before it too.
INSERT INTO sales SELECT make_date(2024, 3, day), 1, 1 FROM unnest('{1, 10, 15, 20, 25, NULL}'::integer[]) day;
SELECT change(1, 5, 'north', 'old@example.com');
SELECT change(1, 20, 'south', 'new@example.com');
TABLE regions;

-- A late version splits an interval, and repoints only the facts within it.  Repointing a fact is
-- not counted as an arrival.
CREATE TABLE addresses AS SELECT ctid AS address FROM sales;
SELECT change(1, 15, 'west', 'between@example.com');
SELECT history(1), * FROM regions;
SELECT sold_on FROM sales WHERE ctid NOT IN (TABLE addresses);
SELECT class, sum(row_count) FROM arrival_stats WHERE source = 'sales'::regclass GROUP BY 1 ORDER BY 1;
SELECT count(*) FROM late_rows WHERE source = 'sales'::regclass AND old_row IS NOT NULL;

-- A type 1 column has the latest change's value in every version.
SELECT DISTINCT email FROM customers;
SELECT change(1, 22, 'south', 'newest@example.com');
SELECT change(1, 21, 'south', 'outdated@example.com');
SELECT DISTINCT history(1), email FROM customers;

-- Merging the same changes again writes nothing.
CREATE TABLE versions AS SELECT ctid AS address FROM customers;
INSERT INTO changes VALUES (1, '2024-03-05', 'north', 'old@example.com'), (1, '2024-03-15', 'west', NULL),
                           (1, '2024-03-22', 'south', 'newest@example.com'), (1, '2024-03-15', 'west', NULL);
SELECT merged();
SELECT count(*) FROM customers WHERE ctid NOT IN (TABLE versions);

-- A change at the time of a version corrects it.  A fact whose date changes changes version.
SELECT change(1, 15, 'east');
UPDATE sales SET sold_on = '2024-03-19' WHERE sold_on = '2024-03-25';
TABLE regions;

-- A delete ends the version and its facts stay.  A return begins another.
INSERT INTO sales VALUES ('2024-03-28', 1, 1);
SELECT change(1, 24, NULL), history(1);
SELECT change(1, 27, 'south'), history(1);

-- A delete may come before the row that it deletes.
SELECT change(2, 9, NULL);
SELECT change(2, 3, 'north'), history(2);

-- Three versions, in every order and in one batch, give one history.
CREATE FUNCTION histories(first_id integer, regions text[]) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  id integer := first_id;
  arrival integer[];
  day integer;
BEGIN
  INSERT INTO changes SELECT id, make_date(2024, 3, d), regions[d], NULL, regions[d] IS NULL
  FROM generate_series(1, 3) d;
  PERFORM merged();
  RETURN NEXT history(id);
  FOREACH arrival SLICE 1 IN ARRAY '{{1,2,3}, {1,3,2}, {2,1,3}, {2,3,1}, {3,1,2}, {3,2,1}}'::integer[] LOOP
    id := id + 1;
    FOREACH day IN ARRAY arrival LOOP PERFORM change(id, day, regions[day]); END LOOP;
    RETURN NEXT history(id);
  END LOOP;
END $$;
SELECT h, count(*) FROM histories(10, '{A, B, C}') h GROUP BY 1;
SELECT h, count(*) FROM histories(20, '{A, B, A}') h GROUP BY 1;
SELECT h, count(*) FROM histories(30, '{A, A, B}') h GROUP BY 1;
SELECT h, count(*) FROM histories(40, '{A, NULL, A}') h GROUP BY 1;

-- A member that is removed by hand starts afresh.
SELECT change(3, 1, 'north'), change(3, 9, 'north');
DELETE FROM customers WHERE customer_id = 3;
SELECT change(3, 2, 'south'), history(3);

-- Plain SQL that ends the current row and inserts the next fills a placeholder, and repoints.
TRUNCATE sales;
INSERT INTO sales VALUES ('2024-03-01', 4, 1), ('2024-03-20', 4, 1);
UPDATE customers SET valid_to = '2024-03-05', is_current = false WHERE customer_id = 4 AND is_current;
INSERT INTO customers (customer_id, region, valid_from) VALUES (4, 'north', '2024-03-05');
UPDATE customers SET valid_to = '2024-03-10', is_current = false WHERE customer_id = 4 AND is_current;
INSERT INTO customers (customer_id, region, valid_from) VALUES (4, 'south', '2024-03-10');
SELECT history(4), * FROM regions;

-- Filling placeholders does not read the facts.
INSERT INTO sales SELECT '2024-03-01', id, 1 FROM generate_series(101, 103) id;
BEGIN;
SELECT pg_stat_get_xact_numscans('sales'::regclass) AS scans \gset
INSERT INTO customers (customer_id, region, valid_from) SELECT id, 'north', '2024-03-05' FROM generate_series(101, 103) id;
SELECT pg_stat_get_xact_numscans('sales'::regclass) - :scans, waiting('customers');
COMMIT;

-- One INSERT may bring a member's whole history.
TRUNCATE sales;
INSERT INTO sales VALUES ('2024-03-01', 6, 1), ('2024-03-20', 6, 1);
INSERT INTO customers (customer_id, region, valid_from, valid_to, is_current)
VALUES (6, 'south', '2024-03-10', NULL, true), (6, 'north', '2024-03-01', '2024-03-10', false);
TABLE regions;

-- Bad changes are refused whole.
INSERT INTO changes VALUES (5, '2024-03-01', 'north'), (5, '2024-03-01', 'south');
SELECT outcome('merged()');
UPDATE changes SET valid_from = NULL;
SELECT outcome('merged()'), history(5);

-- Without valid_to, a version lasts until the next.
CREATE TABLE prices (item integer, price integer, since date, is_inferred boolean);
CREATE TABLE news (item integer, price integer, since date, gone boolean);
SELECT track_dimension('prices', '{item}', valid_from => 'since') \gset
INSERT INTO news VALUES (1, 10, '2024-03-01'), (1, 20, '2024-03-05'), (1, 20, '2024-03-09');
SELECT * FROM merge_dimension('prices', 'news');
SELECT * FROM merge_dimension('prices', 'news');
TRUNCATE news;
INSERT INTO news VALUES (1, 30, '2024-03-07');
SELECT * FROM merge_dimension('prices', 'news');
SELECT since, price FROM prices ORDER BY 1;
SELECT outcome($$merge_dimension('prices', 'news', deleted => 'gone')$$);

-- A type 1 dimension keeps the latest change, and the columns that the changes lack.
CREATE TABLE items (item integer, price integer, note text, is_inferred boolean);
INSERT INTO items VALUES (1, 5, 'kept');
SELECT track_dimension('items', '{item}') \gset
INSERT INTO news VALUES (1, 20, '2024-03-05'), (2, 7, '2024-03-05');
SELECT * FROM merge_dimension('items', 'news', 'since');
DELETE FROM news WHERE price = 30;
SELECT * FROM merge_dimension('items', 'news', 'since');
SELECT item, price, note FROM items ORDER BY 1;

-- A date means the start of that day in the source's zone, whatever the connection's.
CREATE TABLE plans (plan_key serial, plan integer, fee integer, is_inferred boolean,
                    since timestamptz, until timestamptz NOT NULL DEFAULT '9999-12-31 00:00+00');
CREATE TABLE bills (day date, plan integer, plan_key integer);
CREATE TABLE calls (at timestamp, plan integer, plan_key integer);
SELECT track('bills', 'day', time_zone => 'Asia/Tokyo'), track('calls', 'at', time_zone => 'Asia/Tokyo'),
       track_dimension('plans', '{plan}', 'plan_key', valid_from => 'since', valid_to => 'until') \gset
SELECT link('bills', 'plans', '{plan}', 'plan_key'), link('calls', 'plans', '{plan}', 'plan_key') \gset
CREATE TABLE fees (plan, fee, since) AS
VALUES (1, 1, timestamptz '2024-01-01 00:00+09'), (1, 2, '2024-03-10 00:00+09'), (1, 3, '2024-03-10 08:00+09');
SET TimeZone = 'America/Los_Angeles';
INSERT INTO bills VALUES ('2024-03-09', 1), ('2024-03-10', 1), ('2024-03-11', 1);
SELECT * FROM merge_dimension('plans', 'fees');
INSERT INTO calls VALUES ('2024-03-10 07:59:59.999999', 1), ('2024-03-10 08:00', 1);
SET TimeZone = 'UTC';
SELECT day, fee, until FROM bills JOIN plans USING (plan_key) ORDER BY 1;
SELECT at, fee FROM calls JOIN plans USING (plan_key) ORDER BY 1;

DROP SCHEMA :test CASCADE;
