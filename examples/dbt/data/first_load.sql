-- What a loader would keep up to date: 500 customers, and 30 orders of 3 lines on each day from
-- 1 January 2022 to 19 March 2024.  Every order comes to 60.
CREATE SCHEMA raw;
CREATE TABLE raw.customers (id integer PRIMARY KEY, name text, region text);
CREATE TABLE raw.orders (id integer PRIMARY KEY, ordered_on date, customer integer, status text);
CREATE TABLE raw.order_lines (id integer PRIMARY KEY, order_id integer, quantity integer, cents integer);

INSERT INTO raw.customers
SELECT n, 'Customer ' || n, (ARRAY['North', 'East', 'South', 'West'])[1 + n % 4]
FROM generate_series(1, 500) n;
INSERT INTO raw.orders
SELECT n, date '2022-01-01' + (n - 1) / 30, 1 + n % 500, 'paid' FROM generate_series(1, 809 * 30) n;
INSERT INTO raw.order_lines
SELECT 3 * id - 3 + quantity, id, quantity, 1000 FROM raw.orders, generate_series(1, 3) quantity;

-- A run finds the rows that a change is joined to by these.  explain_mart names any that is missing.
CREATE INDEX ON raw.orders (ordered_on);
CREATE INDEX ON raw.orders (customer);
CREATE INDEX ON raw.order_lines (order_id);
ANALYZE raw.customers, raw.orders, raw.order_lines;
