-- Dimensions whose valid_to is the last day of a version, as in a join with BETWEEN.
\set test dimension_inclusive
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/dimension.sql

CREATE TABLE customers (
  customer_key integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer_id integer NOT NULL,
  region text, is_inferred boolean, valid_from date, valid_to date NOT NULL DEFAULT '9999-12-31',
  is_current boolean,
  EXCLUDE USING gist (int4range(customer_id, customer_id + 1) WITH &&,
                      daterange(valid_from, valid_to + 1) WITH &&));
INSERT INTO customers (customer_id, region, valid_from, valid_to, is_current)
VALUES (1, 'north', '2024-03-01', '2024-03-19', false), (1, 'south', '2024-03-20', DEFAULT, true);
CREATE TABLE changes (customer_id integer, valid_from date, region text, email text, gone boolean);
CREATE TABLE sales (sold_on date, customer_id integer, customer_key integer);
INSERT INTO sales SELECT date '2024-03-01' + n, 1 FROM generate_series(0, 29) n;

-- Without the argument the table looks wrong.
SELECT track_dimension('customers', '{customer_id}', 'customer_key', valid_from => 'valid_from',
                       valid_to => 'valid_to', is_current => 'is_current') \gset
SELECT inclusive_end FROM dimensions WHERE dimension = 'customers'::regclass;
SELECT track_dimension('customers', '{customer_id}', 'customer_key', valid_from => 'valid_from',
                       valid_to => 'valid_to', is_current => 'is_current', inclusive_end => true) \gset
SELECT inclusive_end FROM dimensions WHERE dimension = 'customers'::regclass;

SELECT track('sales', 'sold_on'), link('sales', 'customers', '{customer_id}', 'customer_key'),
       create_mart('by_range', $$
         SELECT sold_on, region, count(*) FROM sales s JOIN customers c
         ON c.customer_id = s.customer_id AND sold_on BETWEEN valid_from AND valid_to
         GROUP BY 1, 2 $$, every => NULL) \gset
CREATE VIEW days AS
SELECT region, sum(count) AS by_range,
       (SELECT count(*) FROM sales JOIN customers c USING (customer_key) WHERE c.region = m.region)
FROM by_range m GROUP BY 1 ORDER BY 1;

-- A change within a version, on its last day, on its first day, and within the open one.
SELECT change(1, 10, 'east');
SELECT history(1), run('by_range');
SELECT change(1, 19, 'west');
SELECT history(1), run('by_range');
SELECT change(1, 20, 'coast');
SELECT history(1), run('by_range');
SELECT change(1, 25, 'hills');
SELECT history(1), run('by_range');
TABLE days;
SELECT relation, cost FROM explain_mart('by_range') ORDER BY relation::text;

-- The day after a version's last is no gap: a repeat on the last day changes nothing, and a change
-- that equals the next version makes that begin earlier.
SELECT change(1, 9, 'north');
SELECT change(1, 23, 'hills');
SELECT history(1), run('by_range');

-- A delete ends a version the day before.  One on its first day leaves it with no day.
SELECT change(1, 28, NULL);
SELECT change(1, 19, NULL);
SELECT history(1), run('by_range');
SELECT change(1, 28, 'lakes');
SELECT history(1), run('by_range');
TABLE days;

-- A placeholder is open, and so is the row that fills it.
INSERT INTO sales VALUES ('2024-03-05', 2);
SELECT region, valid_from, valid_to FROM customers WHERE customer_id = 2;
INSERT INTO changes VALUES (2, '2024-03-06', 'south'), (2, '-infinity', 'north');
SELECT merged();
SELECT region, valid_from, valid_to FROM customers WHERE customer_id = 2 ORDER BY 2;
SELECT run('by_range');

-- What merges have written passes the check at set-up, and untracking forgets the argument.
SELECT drop_mart('by_range', keep_table => true), unlink('sales', 'customers'),
       untrack_dimension('customers') \gset
SELECT track_dimension('customers', '{customer_id}', valid_from => 'valid_from',
                       valid_to => 'valid_to', inclusive_end => true) \gset
SELECT untrack_dimension('customers') \gset
SELECT track_dimension('customers', '{customer_id}', valid_from => 'valid_from') \gset
SELECT inclusive_end FROM dimensions WHERE dimension = 'customers'::regclass;

-- Other types and open ends.  Member 1 changes in June and then in March, 2 is new, and 3 is a
-- placeholder.
CREATE DOMAIN whole_second AS timestamp(0);
CREATE FUNCTION ends(type text, options text, open_end text) RETURNS SETOF text
LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('CREATE TABLE tiers (id integer, tier text, is_inferred boolean, since %1$s,
                                      until %1$s %2$s, is_current boolean);
                  INSERT INTO tiers VALUES (1, ''a'', false, ''2024-01-01'', %3$L, true)',
                 type, options, open_end);
  CREATE TABLE visits (day date, id integer);
  CREATE TABLE news AS SELECT 1 AS id, 'c' AS tier, timestamp '2024-06-01' AS since;
  PERFORM track_dimension('tiers', '{id}', valid_from => 'since', valid_to => 'until',
                          is_current => 'is_current', inclusive_end => true),
          track('visits', 'day'), link('visits', 'tiers', '{id}'), merge_dimension('tiers', 'news');
  UPDATE news SET tier = 'b', since = '2024-03-01 12:00:00.25';
  INSERT INTO news VALUES (2, 'd', '2024-01-01');
  PERFORM merge_dimension('tiers', 'news');
  INSERT INTO visits VALUES ('2024-01-01', 3);
  RETURN NEXT (SELECT string_agg(coalesce(until::text, 'NULL') || CASE WHEN is_current THEN '*' ELSE '' END,
                                 ', ' ORDER BY id, since) FROM tiers);
  PERFORM unlink('visits', 'tiers');
  DROP TABLE tiers, visits, news;
END $$;
SELECT ends('date', '', NULL);
SELECT ends('date', 'NOT NULL', 'infinity');
SELECT ends('date', '', 'infinity');
SELECT ends('date', '', '9999-12-31');
SELECT ends('date', 'NOT NULL', '9999-12-31');
SELECT ends('date', $$NOT NULL DEFAULT '2999-12-31'$$, '2999-12-31');
SELECT ends('timestamp', '', NULL);
SELECT ends('timestamptz(3)', $$DEFAULT 'infinity'$$, 'infinity');
SELECT ends('whole_second', '', '9999-12-31 23:59:59');

-- Ends that meet the next version overlap it.
CREATE TABLE prices (id integer, since timestamp, until timestamp, coarse timestamp(0),
                     first_key integer, last_key integer);
INSERT INTO prices VALUES (1, '2024-01-01', '2024-02-01'), (1, '2024-02-01', NULL);
\set prices '''prices'', ''{id}'', inferred => NULL'
SELECT track_dimension(:prices, valid_from => 'since', valid_to => 'until', inclusive_end => true);
UPDATE prices SET until = '2024-02-02' WHERE until IS NOT NULL;
SELECT track_dimension(:prices, valid_from => 'since', valid_to => 'until', inclusive_end => true);
-- A last second looks inclusive, and a longer gap does not.
UPDATE prices SET until = '2024-01-31 23:59:59' WHERE until IS NOT NULL;
SELECT track_dimension(:prices, valid_from => 'since', valid_to => 'until'), untrack_dimension('prices') \gset
UPDATE prices SET until = '2024-01-15' WHERE until IS NOT NULL;
SELECT track_dimension(:prices, valid_from => 'since', valid_to => 'until') \gset

SELECT track_dimension(:prices, valid_from => 'since', inclusive_end => true);
SELECT track_dimension(:prices, valid_from => 'since', valid_to => 'until', inclusive_end => NULL);
SELECT track_dimension(:prices, valid_from => 'first_key', valid_to => 'last_key', inclusive_end => true);
UPDATE prices SET coarse = until;
SELECT track_dimension(:prices, valid_from => 'since', valid_to => 'coarse', inclusive_end => true);
SELECT track_dimension(:prices, valid_from => 'since', valid_to => 'until', inclusive_end => true) \gset
ALTER TABLE prices ALTER until TYPE timestamp(0);

DROP SCHEMA :test CASCADE;
