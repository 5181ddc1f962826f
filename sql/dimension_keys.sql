-- Kinds of key, several roles, partitions, and the cache of members.
\set test dimension_keys
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/dimension.sql

-- A composite key under other names and types, a uuid surrogate key, and quoted names.
CREATE TABLE "Stores" ("Key" uuid PRIMARY KEY DEFAULT gen_random_uuid(), "Chain" varchar(10),
                       "No" bigint, code char(2), is_inferred boolean, UNIQUE ("Chain", "No"));
CREATE TABLE visits (day integer, chain text, store smallint, store_key uuid NOT NULL REFERENCES "Stores");
SELECT track('visits', 'day'), track_dimension('"Stores"', '{chain,no}', 'key') \gset
SELECT link('visits', '"Stores"', '{chain,store}', 'store_key') \gset
INSERT INTO visits VALUES (20240301, 'a', 1), (20240301, 'a', -2), (-1, 'it''s', 1), (NULL, 'a', 1);
SELECT "Chain", "No", code, count(*) FROM visits JOIN "Stores" ON "Key" = store_key
WHERE (chain, store) = ("Chain", "No") GROUP BY 1, 2, 3 ORDER BY 1, 2;
SELECT waiting('"Stores"');

-- Equal keys that are stored differently are one member.  There need be no surrogate key.
CREATE TABLE rates (rate numeric PRIMARY KEY, label text, is_inferred boolean);
CREATE TABLE loans (day date, rate numeric REFERENCES rates);
SELECT track('loans', 'day'), track_dimension('rates', '{rate}') \gset
SELECT link('loans', 'rates', '{rate}') \gset
INSERT INTO loans VALUES ('2024-03-01', 1.5), ('2024-03-01', 1.50);
TABLE rates;

-- Two links to one dimension, from a table that has a partition with its columns in another order.
CREATE TABLE ports (port_key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, code text,
                    is_inferred boolean, since date, until date);
CREATE TABLE trips (day date, origin text, target text, origin_key integer REFERENCES ports,
                    target_key bigint REFERENCES ports) PARTITION BY RANGE (day);
CREATE TABLE trips_march PARTITION OF trips FOR VALUES FROM ('2024-03-01') TO ('2024-04-01');
SELECT track('trips', 'day'),
       track_dimension('ports', '{code}', 'port_key', valid_from => 'since', valid_to => 'until') \gset
SELECT link('trips', 'ports', '{origin}', 'origin_key'), link('trips', 'ports', '{target}', 'target_key') \gset
CREATE TABLE trips_april (target_key bigint, origin_key integer, target text, origin text, day date);
ALTER TABLE trips ATTACH PARTITION trips_april FOR VALUES FROM ('2024-04-01') TO ('2024-05-01');
CREATE VIEW routes AS
SELECT day, o.code AS origin, o.since AS origin_since, t.code AS target, t.since AS target_since
FROM trips LEFT JOIN ports o ON o.port_key = origin_key LEFT JOIN ports t ON t.port_key = target_key ORDER BY 1;
INSERT INTO trips VALUES ('2024-03-05', 'AMS', 'AMS'), ('2024-03-06', 'AMS', 'OSL');
INSERT INTO trips_april (day, origin, target) VALUES ('2024-04-05', 'OSL', 'AMS');
SELECT waiting('ports');
UPDATE ports SET is_inferred = false, since = '2024-01-01', until = '2024-04-01' WHERE code = 'AMS';
INSERT INTO ports (code, since) VALUES ('AMS', '2024-04-01');
UPDATE trips SET day = '2024-04-20' WHERE day = '2024-03-05';
TABLE routes;
SELECT natural_key, surrogate_key FROM links WHERE source = 'trips'::regclass ORDER BY 1;

-- A placeholder that was rolled back is never served again.
CALL set_up_versions();
CREATE VIEW misplaced AS
SELECT count(*) FROM sales s WHERE customer_key IS DISTINCT FROM (
  SELECT customer_key FROM customers c WHERE c.customer_id = s.customer_id
  ORDER BY valid_from <= sold_on DESC, abs(sold_on - greatest(valid_from, '2000-01-01')) LIMIT 1);
BEGIN;
INSERT INTO sales VALUES ('2024-03-10', 1, 1);
ROLLBACK;
BEGIN;
SAVEPOINT attempt;
INSERT INTO sales VALUES ('2024-03-10', 1, 1);
ROLLBACK TO attempt;
INSERT INTO sales VALUES ('2024-03-10', 1, 1);
-- Nor is a version that was rolled back, and a new one is seen at once.
SELECT change(1, 1, 'north');
SAVEPOINT attempt;
SELECT change(1, 5, 'south');
INSERT INTO sales VALUES ('2024-03-10', 1, 1);
TABLE misplaced;
ROLLBACK TO attempt;
INSERT INTO sales VALUES ('2024-03-10', 1, 1);
COMMIT;
SELECT history(1), waiting('customers'), * FROM misplaced;

-- So many members that the dimension is read whole, with unknown ones among them.
INSERT INTO changes SELECT id, make_date(2024, 3, day), 'r' || day
FROM generate_series(101, 300) id, unnest('{5, 15}'::integer[]) day;
SELECT merged();
BEGIN;
INSERT INTO sales SELECT make_date(2024, 3, day), id, 1
FROM unnest('{1, 14, 15}'::integer[]) day, generate_series(101, 320) id;
SELECT change(300, 10, 'late');
INSERT INTO sales VALUES ('2024-03-12', 300, 1);
COMMIT;
SELECT count(*), count(*) FILTER (WHERE is_inferred), (TABLE misplaced) FROM customers;

-- More than the cache holds, in two roles at once.
CREATE TABLE pages (page_key serial, address text, is_inferred boolean);
CREATE INDEX ON pages USING hash (address);
CREATE TABLE clicks (day date, here text, there text, here_key integer, there_key integer);
INSERT INTO pages SELECT n, repeat('x', 100000) || n FROM generate_series(1, 100) n;
SELECT track('clicks', 'day'), track_dimension('pages', '{address}', 'page_key') \gset
SELECT link('clicks', 'pages', '{here}', 'here_key'), link('clicks', 'pages', '{there}', 'there_key') \gset
INSERT INTO clicks SELECT '2024-03-01', address, address FROM pages;
SELECT count(*) FROM clicks JOIN pages ON page_key = here_key AND page_key = there_key AND address = here;

DROP SCHEMA :test CASCADE;
