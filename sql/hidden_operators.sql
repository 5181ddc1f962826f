-- Constructs whose operator cannot be qualified keep their meaning when a table is swapped.
\set test hidden_operators
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql
CREATE SCHEMA text_types;
CREATE EXTENSION citext SCHEMA text_types;
CREATE EXTENSION ltree SCHEMA text_types;
SET search_path = :test, late_arrival, text_types;

CREATE DOMAIN address AS citext;
CREATE TABLE orders (day date, gone text, email citext, contact address, shop integer, path ltree,
                     amount integer);
ALTER TABLE orders DROP COLUMN gone;
CREATE TABLE customers (email citext, contact address, shop bigint, path ltree, segment text);
CREATE TABLE shops (shop integer, town text);
INSERT INTO orders VALUES
  ('2024-03-12', 'ann@x', 'ann@x', 1, 'a.b', 1), ('2024-03-12', 'ANN@X', 'Ann@x', 1, 'a.b', 2),
  ('2024-03-12', 'Bob@x', 'cy@x', 2, 'a.c', 4), ('2024-03-13', NULL, 'ann@x', 1, NULL, 8),
  ('2024-03-13', 'BOB@X', NULL, NULL, 'a', 16), ('2024-03-13', NULL, NULL, 2, 'a', 32);
INSERT INTO customers VALUES
  ('ann@x', 'ANN@x', 1, 'a.b', 'retail'), ('bob@x', 'bob@x', 2, 'a', 'trade'),
  ('dee@x', NULL, NULL, 'z', 'new');
INSERT INTO shops VALUES (1, 'Leeds'), (2, 'York');
SELECT track('orders', 'day');

-- Each gives a day, a label and an amount, which the mart then sums.
CREATE TABLE cases (name text, query text);
INSERT INTO cases VALUES
  ('join_using', 'SELECT day, segment, amount FROM orders JOIN customers USING (email)'),
  ('join_domain', 'SELECT day, segment, amount FROM orders JOIN customers USING (contact)'),
  ('join_two_keys', 'SELECT day, shop::text, amount FROM orders LEFT JOIN customers USING (shop, email)
                     WHERE segment IS NOT NULL'),
  ('join_natural', 'SELECT day, segment, amount FROM orders
                    NATURAL JOIN (SELECT email, segment FROM customers) c'),
  ('join_full', 'SELECT day, lower(email) || segment, amount FROM orders FULL JOIN customers USING (email)'),
  ('join_named', 'SELECT j.day, j.segment || town || lower(k.email), amount
                  FROM ((orders JOIN shops USING (shop)) JOIN (SELECT email, segment FROM customers) c
                        USING (email)) j
                  JOIN (SELECT email FROM customers) again USING (email) AS k'),
  ('join_outer_ref', 'SELECT day, (SELECT max(town) FROM shops s WHERE lower(email) < ''b''), amount
                      FROM orders RIGHT JOIN customers USING (email), LATERAL (SELECT email AS e) l
                      WHERE e IS NOT NULL'),
  ('join_in_with', 'WITH j AS (SELECT * FROM orders JOIN (SELECT email, segment FROM customers) c USING (email))
                    SELECT day, segment, amount FROM j'),
  ('is_distinct', 'SELECT day, (email IS DISTINCT FROM contact)::text, amount FROM orders'),
  ('not_distinct', 'SELECT day, segment, amount FROM orders o
                    JOIN customers c ON o.email IS NOT DISTINCT FROM c.email'),
  ('row_distinct', 'SELECT day, ((shop, email) IS DISTINCT FROM (1, ''Ann@X''))::text, amount FROM orders'),
  ('null_if', 'SELECT day, lower(nullif(email, ''Ann@X'')), amount FROM orders'),
  ('null_if_grouped', 'SELECT day, lower(nullif(email, ''Ann@X'')), sum(amount) FROM orders
                       GROUP BY day, nullif(email, ''Ann@X'')'),
  ('simple_case', 'SELECT day, CASE contact WHEN ''ANN@X'' THEN CASE email WHEN ''Ann@X'' THEN ''both'' END
                               WHEN nullif(email, ''bob@x'') THEN ''same'' ELSE ''other'' END, amount FROM orders'),
  ('row_order', 'SELECT day, ((shop, email, amount) <= (1, ''Ann@X'', 1))::text, amount FROM orders'),
  ('row_in', 'SELECT day, ''in'', amount FROM orders
              WHERE amount > 0 AND (shop, email) IN (SELECT shop, email FROM customers)'),
  ('row_not_in', 'SELECT day, ((shop, email) NOT IN (SELECT shop, email FROM customers))::text, amount FROM orders'),
  ('row_correlated', 'WITH c AS (TABLE customers) SELECT day, ''in'', amount FROM orders o
                      WHERE (shop, (SELECT o.email)) IN (SELECT shop, email FROM c WHERE c.shop <= o.amount)'),
  ('row_all', 'SELECT day, ((shop, email) >= ALL (SELECT shop, email FROM customers WHERE shop = 1))::text, amount
               FROM orders'),
  ('row_subquery', 'SELECT day, ((shop, email) = (SELECT shop, email FROM customers WHERE shop = 1))::text, amount
                    FROM orders'),
  -- Without its schema on the path, this one cannot be read at all.
  ('no_cast', 'SELECT day, segment, amount FROM orders JOIN customers USING (path)');
UPDATE cases SET query = format(
  'SELECT day, label, sum(amount) AS amount FROM (%s) q (day, label, amount) GROUP BY 1, 2', query);

CREATE FUNCTION rows_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  result text;
BEGIN
  EXECUTE format('SELECT string_agg(r::text, '' '' ORDER BY r::text) FROM (%s) r', query) INTO result;
  RETURN result;
EXCEPTION WHEN undefined_function THEN
  RETURN 'no such operator';
END $$;
CREATE FUNCTION rows_off_path(query text) RETURNS text LANGUAGE sql
SET search_path = :test AS 'SELECT rows_of(query)';

-- The operator matters in every case: this lists none.
SELECT name FROM cases WHERE rows_of(query) = rows_off_path(query);

SELECT count(create_mart(name, query, 'day', '{label}', every => NULL)) FROM cases;
CREATE VIEW wrong AS
SELECT name, state, rows_of('TABLE ' || name) AS in_mart, rows_of(c.query) AS by_query
FROM cases c JOIN marts m ON m.mart = name::regclass
WHERE state <> 'ok' OR rows_of('TABLE ' || name) IS DISTINCT FROM rows_of(c.query)
   OR rows_off_path(m.query) IS DISTINCT FROM rows_of(c.query);
TABLE wrong;
TABLE join_using ORDER BY 1, 2;

-- Repeating the call finds each mart as it should be, and so makes no run.
SELECT max(run_id) AS last_run FROM runs \gset
SELECT count(create_mart(name, query, 'day', '{label}', every => NULL)) FROM cases;
SELECT count(*) FROM runs WHERE run_id > :last_run;

-- What dbt does to a table model.
CREATE TABLE orders_new AS TABLE orders;
ALTER TABLE orders RENAME TO orders_old;
ALTER TABLE orders_new RENAME TO orders;
SELECT track('orders', 'day');
DROP TABLE orders_old CASCADE;
SELECT count(*), sum(inserted + updated + deleted) FROM reconcile() JOIN cases ON mart = name::regclass;
TABLE wrong;

INSERT INTO orders VALUES ('2024-03-12', 'aNN@x', 'ANN@X', 1, 'a.b', 64);
SELECT count(*) FROM reconcile() JOIN cases ON mart = name::regclass;
TABLE wrong;
TABLE join_using ORDER BY 1, 2;

-- An author without the type on the path compares as text, and that meaning lasts too.
SET search_path = :test, late_arrival;
SELECT create_mart('as_text', query, 'day', '{label}', every => NULL) FROM cases WHERE name = 'join_using';
CREATE TABLE orders_new AS TABLE orders;
DROP TABLE orders CASCADE;
ALTER TABLE orders_new RENAME TO orders;
SELECT track('orders', 'day');
SELECT run('as_text');
TABLE as_text;
SET search_path = :test, late_arrival, text_types;

-- A user's view is not ours to rewrite.
CREATE VIEW segmented AS SELECT day, segment, amount FROM orders JOIN customers USING (email);
SELECT create_mart('over_view', 'SELECT day, segment, sum(amount) FROM segmented GROUP BY 1, 2');

-- The few that have no other form are refused.
SELECT create_mart('refused', 'SELECT day, nullif(unnest(ARRAY[email, contact]), ''x'') FROM orders');
SELECT create_mart('refused', $$SELECT day FROM orders GROUP BY day, email
  HAVING (count(*), email) IN (SELECT shop, email FROM customers)$$);
SELECT create_mart('refused', $$SELECT day, to_jsonb(j)
  FROM (orders JOIN (SELECT email FROM customers) c USING (email)) j$$);

DROP SCHEMA :test, text_types CASCADE;
