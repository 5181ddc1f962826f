-- Loads of unusual types and names, of linked facts, and of more rows than work_mem holds.
CREATE SCHEMA snapshot_types;
SET search_path = snapshot_types, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
\pset format unaligned

CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TYPE pair AS (a integer, b text);
CREATE DOMAIN code AS varchar(4) NOT NULL;
CREATE TABLE "Odd {}" (
  c1 code COLLATE "C", "t.x" numeric, s timestamptz, d mood, modified char(3), list integer[],
  place point, duo pair, n integer GENERATED ALWAYS AS IDENTITY, PRIMARY KEY (c1, "t.x", s));
CREATE TABLE raw (
  c1 text COLLATE "POSIX", "t.x" text, s text, d text, modified text, list text, place text,
  duo text, n text, changed timestamptz);
INSERT INTO raw VALUES
  ('a', '7', '2024-03-01', 'low', 'x', '{1,NULL}', '(1,2)', '(,)', '50', '2024-03-02'),
  ('b', '7', '2024-03-01', NULL, NULL, NULL, NULL, NULL, '51', '2024-03-02');
SELECT * FROM apply_snapshot('"Odd {}"', 'raw');
SELECT * FROM apply_snapshot('"Odd {}"', 'raw');
-- A row of NULLs is not NULL.
UPDATE raw SET duo = '(,)' WHERE c1 = 'b';
SELECT * FROM apply_snapshot('"Odd {}"', 'raw');
SELECT create_feed('odd', 'raw', '"Odd {}"', 'changed') \gset
UPDATE raw SET place = '(3,4)' WHERE c1 = 'a';
SELECT * FROM pull('odd');
-- The key is the same in another scale and zone, so this is an older version.
UPDATE raw SET "t.x" = '7.00', s = '2024-03-01 09:00+09', d = 'high', changed = '2024-01-01';
SELECT create_feed('odd', 'raw', '"Odd {}"', 'changed', time_zone => 'Asia/Tokyo') \gset
SELECT * FROM pull('odd');
TABLE "Odd {}" ORDER BY 1;

-- A surrogate key is the link's to fill, and is no difference.
CREATE TABLE shops (shop_key serial PRIMARY KEY, shop text UNIQUE, is_inferred boolean DEFAULT false);
CREATE TABLE sales (id integer PRIMARY KEY, day date, shop text, shop_key integer);
CREATE TABLE export AS
SELECT i AS id, date '2024-03-01' AS day, 'shop ' || i % 3 AS shop, NULL::integer AS shop_key,
       timestamptz '2024-03-01' AS changed
FROM generate_series(1, 6000) i;
SELECT track('sales', 'day'), track_dimension('shops', '{shop}', 'shop_key') \gset
SELECT link('sales', 'shops', '{shop}', 'shop_key') \gset
SET work_mem = '64kB';
SELECT * FROM apply_snapshot('sales', 'export', taken_at => '2024-03-04');
SELECT * FROM apply_snapshot('sales', 'export', taken_at => '2024-03-04');
UPDATE export SET shop = 'shop 0';
SELECT create_feed('export', 'export', 'sales', 'changed') \gset
SELECT * FROM pull('export');
SELECT shops.shop, count(*) FROM sales JOIN shops USING (shop_key) GROUP BY 1;

-- A time far in the future does not shut out the next snapshot.
SELECT * FROM apply_snapshot('sales', 'export', taken_at => '2999-01-01');
TRUNCATE export;
SELECT * FROM apply_snapshot('sales', 'export', max_missing => 1);

SELECT drop_feed('odd'), drop_feed('export') \gset
DROP SCHEMA snapshot_types CASCADE;
