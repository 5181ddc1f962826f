-- A change to any joined table costs the rows that it joins to, with no set-up call.
\set test cost_joins
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

-- Buyers 0 to 399 live in 100 towns, and those lie in 50 counties: 80 sales to a county.
CREATE INDEX ON sales (buyer);
CREATE INDEX ON sales (id);
CREATE TABLE buyers (buyer bigint PRIMARY KEY, town integer, note text);
CREATE INDEX ON buyers (town);
CREATE TABLE towns (town smallint PRIMARY KEY, county text);
INSERT INTO buyers SELECT n, n % 100 FROM generate_series(0, 399) n;
INSERT INTO towns SELECT n, 'county ' || n % 50 FROM generate_series(0, 99) n;
ANALYZE buyers, towns;
CALL make('by_town', 'SELECT sold_on, town, sum(amount) FROM sales JOIN buyers USING (buyer) GROUP BY 1, 2');
CALL make('by_county', $$
  SELECT sold_on, county, sum(amount)
  FROM sales LEFT JOIN buyers USING (buyer) LEFT JOIN towns USING (town) GROUP BY 1, 2 $$);
CALL make('listed', 'SELECT id, sold_on, town FROM sales JOIN buyers USING (buyer)', '{id}');

-- Buyer 7 has ten sales, on ten dates.  Each leaves one group and comes to another.
UPDATE buyers SET town = 99 WHERE buyer = 7;
SELECT mart, count(*) FROM late_arrival.pending WHERE mart IN (SELECT mart FROM own_marts) GROUP BY 1 ORDER BY 1;
SELECT * FROM run(facts => 50, kept => 100);

-- Two hops away: town 8 has four buyers, whose 40 sales are on 40 dates.
UPDATE towns SET county = 'new' WHERE town = 8;
SELECT * FROM run(facts => 200, kept => 300);

-- A row that no sale is joined to, and a column that nothing reads.
INSERT INTO buyers VALUES (1000, 1);
UPDATE buyers SET note = 'moved';
SELECT mart, method, facts_read <> ALL ('{none, at most 5}') AS read_facts FROM run(facts => 5);

-- A buyer moves while one of the buyer's sales is deleted and another is corrected.
BEGIN;
UPDATE buyers SET town = 50 WHERE buyer = 9;
DELETE FROM sales WHERE id = 9;
UPDATE sales SET amount = 1 WHERE id = 409;
UPDATE towns SET county = 'other' WHERE town = 9;
COMMIT;
SELECT * FROM run(facts => 250, kept => 300);

-- Each date has its own causes: the town's on the first, and a late sale's alone on the second.
UPDATE towns SET county = 'last' WHERE town = 20;
INSERT INTO sales VALUES (5000, '2024-01-03', 0, 41, 5);
SELECT count(*) FROM run();
SELECT business_date, jsonb_path_query_array(causes, '$[*].source') AS sources
FROM why_changed('by_county', '2024-01-02', '2024-01-03')
WHERE run_id = (SELECT max(run_id) FROM runs WHERE mart = 'by_county'::regclass) ORDER BY 1;

-- Every row of a joined table changes.
UPDATE buyers SET town = (town + 1) % 100;
SELECT mart, is_exact FROM run();
CALL drop_marts();

-- Two tracked tables, in marts dated by either of them, and a table joined to itself.
CREATE TABLE refunds (sale integer, refunded_on date, amount integer);
CREATE INDEX ON refunds (sale);
INSERT INTO refunds SELECT n * 4, date '2024-08-01' + n % 30, 1 FROM generate_series(0, 999) n;
ANALYZE refunds;
SELECT track('refunds', 'refunded_on') \gset
CALL make('by_sale_date', 'SELECT sold_on, sum(r.amount) FROM sales JOIN refunds r ON sale = id GROUP BY 1');
CALL make('by_refund_date', 'SELECT refunded_on, shop, count(*) FROM sales JOIN refunds ON sale = id GROUP BY 1, 2');
CALL make('repeats', $$
  SELECT a.sold_on, count(*) FROM sales a JOIN sales b ON b.buyer = a.buyer AND b.id < a.id GROUP BY 1 $$);

BEGIN;
INSERT INTO sales VALUES (6000, '2024-03-01', 1, 3, 10);
INSERT INTO refunds VALUES (6000, '2024-09-09', 2), (12, '2024-09-09', 3);
COMMIT;
SELECT * FROM run(facts => 60, kept => 100);
SELECT DISTINCT ON (mart) mart, dates FROM runs
WHERE mart::text IN ('by_sale_date', 'by_refund_date') ORDER BY mart, run_id DESC;

DELETE FROM sales WHERE id = 6000;
DELETE FROM refunds WHERE sale = 6000;
SELECT * FROM run(facts => 60, kept => 100);
CALL drop_marts();

-- A mart may read no tracked table at all, as a model of a dimension does.
CALL make('homes', 'SELECT buyer, county FROM buyers JOIN towns USING (town)');
CREATE OR REPLACE FUNCTION facts_read() RETURNS numeric RETURN rows_read(ARRAY['buyers'::regclass]);
UPDATE towns SET county = 'renamed' WHERE town = 30;
SELECT * FROM run(facts => 40);

-- Each WITH query uses the one before it twice.  Past fifty scans they are not copied for each use.
CREATE FUNCTION doubling(levels integer) RETURNS text
RETURN (SELECT 'WITH c0 AS (SELECT sold_on, count(*) AS n FROM sales GROUP BY 1)'
               || string_agg(format(', c%s AS (SELECT sold_on, a.n + b.n AS n FROM c%s a JOIN c%2$s b USING (sold_on))',
                                    i, i - 1), '') || ' TABLE c' || levels
        FROM generate_series(1, levels) i);
CALL make('shallow', doubling(3), '{sold_on}');
CALL make('deep', doubling(30), '{sold_on}');
INSERT INTO sales VALUES (6001, '2024-03-01', 1, 3, 10);
SELECT mart, method, changed, is_exact FROM run();
CALL drop_marts();
DROP SCHEMA :test CASCADE;
