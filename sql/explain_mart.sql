-- explain_mart() says what a change to each table costs, and which index is missing.
\set test explain_mart
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

CREATE TABLE "Buyers" (buyer integer PRIMARY KEY, region text, "e-mail" text);
CREATE TABLE blocked ("e-mail" text);
CREATE TABLE settings (least_amount integer);
INSERT INTO "Buyers" SELECT n, 'region ' || n % 4, n || '@example.com' FROM generate_series(0, 399) n;
INSERT INTO settings VALUES (11);
INSERT INTO blocked VALUES ('7@example.com');
ANALYZE "Buyers", blocked;
CREATE FUNCTION explained(name text, query text, grain text[] = NULL)
RETURNS TABLE (relation regclass, cost text, reason text, suggested_index text) LANGUAGE sql AS $$
  CALL make(name, query, grain);
  SELECT * FROM explain_mart(name::regclass)
$$;

SELECT * FROM explained('regions', $$
  SELECT sold_on, region, sum(amount) FROM sales JOIN "Buyers" USING (buyer) GROUP BY 1, 2 $$);
SELECT * FROM explained('allowed', $$
  SELECT region, count(*) FROM "Buyers" b
  WHERE NOT EXISTS (SELECT FROM blocked x WHERE x."e-mail" = lower(b."e-mail")) GROUP BY 1 $$);
SELECT * FROM explained('latest', 'SELECT DISTINCT ON (buyer) buyer, amount FROM sales ORDER BY buyer, id DESC');
SELECT * FROM explained('shoppers', 'SELECT shop, count(DISTINCT buyer) FROM sales GROUP BY 1');
SELECT * FROM explained('ranked', $$
  SELECT id, sold_on, rank() OVER (PARTITION BY sold_on ORDER BY amount) FROM sales $$, '{id}');
SELECT * FROM explained('large', $$
  SELECT sold_on, count(*) FROM sales WHERE amount > (SELECT least_amount FROM settings) GROUP BY 1 $$);
SELECT mart, strategy FROM marts WHERE mart IN (SELECT mart FROM own_marts) ORDER BY 1;

-- The statements run as they are, and then nothing is missing.
SELECT DISTINCT suggested_index FROM own_marts, explain_mart(mart) ORDER BY 1 \gexec
SELECT count(suggested_index) FROM own_marts, explain_mart(mart);

-- Runs do as it says.
UPDATE "Buyers" SET region = 'new' WHERE buyer = 1;
UPDATE settings SET least_amount = 12;
SELECT mart, method, is_exact FROM run();
INSERT INTO sales VALUES (5000, '2024-03-01', 0, 1, 50);
SELECT mart, method, is_exact FROM run();

SELECT * FROM explain_mart('sales');
SELECT * FROM explain_mart(NULL);
CREATE ROLE regress_late_arrival_curious;
GRANT USAGE ON SCHEMA :test TO regress_late_arrival_curious;
SET ROLE regress_late_arrival_curious;
SELECT * FROM explain_mart('regions');
RESET ROLE;

CALL drop_marts();
DROP SCHEMA :test CASCADE;
DROP ROLE regress_late_arrival_curious;
