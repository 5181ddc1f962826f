-- Every way to write a fact makes a placeholder, and every way to write its member fills it.
\set test dimension_writes
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/dimension.sql

CREATE TABLE products (product_key serial PRIMARY KEY, sku text NOT NULL UNIQUE, name text NOT NULL,
                       price integer NOT NULL, stocked boolean DEFAULT true, weight integer,
                       is_inferred boolean);
CREATE TABLE orders (id integer PRIMARY KEY, ordered_on date DEFAULT '2024-03-01', sku text,
                     product_key integer REFERENCES products);
CREATE VIEW resolved AS
SELECT id, o.sku, p.sku AS member, name FROM orders o LEFT JOIN products p USING (product_key) ORDER BY 1;
SELECT track('orders', 'ordered_on') \gset
SELECT track_dimension('products', '{sku}', 'product_key', unknown => '{"price": -1}') \gset

-- Linking resolves the facts that are there.
INSERT INTO products (sku, name, price) VALUES ('known', 'Known', 5);
INSERT INTO orders (id, sku) VALUES (1, 'known'), (2, 'a');
SELECT link('orders', 'products', '{sku}', 'product_key') \gset
SELECT sku, name, price, stocked, weight, is_inferred FROM products ORDER BY 1;

INSERT INTO orders (id, sku) VALUES (3, 'b'), (4, 'b'), (5, NULL) RETURNING id, product_key IS NULL;
COPY orders (id, sku) FROM stdin;
6	c
7	c
8	known
\.
MERGE INTO orders o USING (VALUES (8, 'd'), (9, 'e')) v (id, sku) ON o.id = v.id
WHEN MATCHED THEN UPDATE SET sku = v.sku WHEN NOT MATCHED THEN INSERT (id, sku) VALUES (id, sku);
UPDATE orders SET sku = 'f' WHERE id = 4;
INSERT INTO orders (id, sku) VALUES (7, 'g') ON CONFLICT (id) DO UPDATE SET sku = excluded.sku;
TABLE resolved;
SELECT waiting('products');

-- The real rows keep the placeholders' keys, so no fact is rewritten.
CREATE TABLE keys AS SELECT sku, product_key FROM products;
CREATE TABLE addresses AS SELECT id, ctid AS address FROM orders;
INSERT INTO products (sku, name, price) VALUES ('a', 'by INSERT', 1), ('new', 'New', 1) RETURNING sku;
COPY products (sku, name, price) FROM stdin;
b	by COPY	2
\.
INSERT INTO products (sku, name, price) VALUES ('c', 'by upsert', 3)
ON CONFLICT (sku) DO UPDATE SET name = excluded.name, price = excluded.price;
INSERT INTO products (sku, name, price) VALUES ('d', 'by DO NOTHING', 4) ON CONFLICT DO NOTHING;
MERGE INTO products p USING (VALUES ('e', 'by MERGE')) v (sku, name) ON p.sku = v.sku
WHEN MATCHED THEN UPDATE SET name = v.name;
UPDATE products SET name = 'by UPDATE' WHERE sku = 'f';
CREATE VIEW feed AS SELECT 'g' AS sku, 'by merge_dimension' AS name, 7 AS price;
SELECT * FROM merge_dimension('products', 'feed');
SELECT sku, name, is_inferred, p.product_key = k.product_key FROM products p JOIN keys k USING (sku) ORDER BY 1;
SELECT count(*) FROM orders JOIN addresses USING (id) WHERE orders.ctid <> address;
SELECT count(*), bool_and(resolved_at >= inferred_at), waiting('products')
FROM inferred_members WHERE dimension = 'products'::regclass;

-- A fact that loses its natural key loses its member, and a wrong surrogate key is put right.
UPDATE orders SET sku = NULL WHERE id = 1;
UPDATE orders SET product_key = NULL WHERE id = 2;
INSERT INTO orders (id, sku, product_key) VALUES (10, 'b', -1);
SELECT * FROM resolved WHERE id IN (1, 2, 10);

-- Both sides in one statement, in either order.
WITH member AS (INSERT INTO products (sku, name, price) VALUES ('h', 'first', 1) RETURNING sku)
INSERT INTO orders (id, sku) SELECT 11, sku FROM member;
WITH fact AS (INSERT INTO orders (id, sku) VALUES (12, 'i') RETURNING sku)
INSERT INTO products (sku, name, price) SELECT sku, 'second', 1 FROM fact;
SELECT * FROM resolved WHERE id > 10;

-- An update that sets the flag itself leaves a placeholder one.
INSERT INTO orders (id, sku) VALUES (13, 'typo');
UPDATE products SET name = 'Ask sales', is_inferred = true WHERE sku = 'typo';
SELECT waiting('products');

-- The list follows a placeholder whose key is corrected, and one that is deleted.
DELETE FROM orders WHERE id = 13;
UPDATE products SET sku = 'type' WHERE sku = 'typo';
SELECT waiting('products');
DELETE FROM products WHERE sku = 'type';
SELECT waiting('products');

-- Facts whose member is removed get a placeholder, unless a foreign key forbids the removal.
DELETE FROM orders WHERE id NOT IN (2, 3);
\set VERBOSITY sqlstate
DELETE FROM products WHERE sku = 'a';
ALTER TABLE orders DROP CONSTRAINT orders_product_key_fkey;
DELETE FROM products WHERE sku = 'a';
TABLE resolved;
TRUNCATE products;
SELECT waiting('products');
INSERT INTO products (sku, name, price) VALUES ('a', 'reloaded', 1), ('b', 'reloaded', 1);
TABLE resolved;

-- Without the link, facts are left alone.
SELECT unlink('orders', 'products') \gset
INSERT INTO orders (id, sku) VALUES (14, 'z') RETURNING product_key;
SELECT untrack_dimension('products') \gset
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'products'::regclass;
SELECT count(*) FROM inferred_members WHERE dimension = 'products'::regclass;

DROP SCHEMA :test CASCADE;
