-- A set-up script runs again after what it made was dropped.
\set test setup_again
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

CREATE PROCEDURE set_up() LANGUAGE plpgsql SET search_path = shop, late_arrival AS $$
BEGIN
  CREATE SCHEMA shop;
  CREATE TABLE orders (day date, store integer, customer integer, sk integer, amount integer)
  PARTITION BY RANGE (day);
  CREATE TABLE all_orders PARTITION OF orders DEFAULT;
  CREATE TABLE stores AS SELECT 1 AS store, 'north' AS region;
  CREATE TABLE regions AS SELECT 'north' AS region, 'A' AS manager;
  CREATE TABLE customers (sk serial, customer integer, is_inferred boolean);
  CREATE TABLE inbox (day date, store integer, customer integer, amount integer, changed timestamptz);
  CREATE VIEW polled AS TABLE inbox;
  PERFORM track('orders', 'day');
  PERFORM track('polled', 'day', modified_at => 'changed', capture => 'watermark');
  PERFORM track_dimension('customers', '{customer}', 'sk');
  PERFORM link('orders', 'customers', '{customer}', 'sk');
  PERFORM create_feed('orders_feed', 'inbox', 'orders', 'changed', '{customer}');
  PERFORM create_mart('by_region', 'SELECT day, region, sum(amount) AS revenue FROM orders
    JOIN stores USING (store) JOIN customers USING (sk) GROUP BY 1, 2', every => NULL);
  PERFORM create_mart('by_manager', 'SELECT day, manager, sum(revenue) AS revenue FROM by_region
    JOIN regions USING (region) GROUP BY 1, 2', every => NULL);
  PERFORM create_mart('waiting', 'SELECT day, manager, sum(amount) AS revenue FROM polled
    JOIN stores USING (store) JOIN regions USING (region) GROUP BY 1, 2', every => NULL);
  INSERT INTO inbox VALUES ('2024-03-12', 1, 7, 100, now());
  PERFORM pull('orders_feed');
  UPDATE regions SET manager = 'B';
  PERFORM reconcile('by_manager'), reconcile('waiting');
END $$;

CALL set_up();
DROP SCHEMA shop CASCADE;
CALL set_up();
DROP SCHEMA shop CASCADE;
CALL set_up();
TABLE shop.by_manager UNION ALL TABLE shop.waiting;
SELECT mart, state, pending_dates FROM marts WHERE mart::text LIKE 'shop.%' ORDER BY mart::text;
SELECT drop_feed('orders_feed');
DROP SCHEMA shop CASCADE;

-- One joined table is dropped and made again, while another mart still waits for it.
\set joined 'SELECT sold_on, region, sum(amount) AS revenue FROM sales JOIN stores USING (store) GROUP BY 1, 2'
CREATE TABLE stores AS SELECT 1 AS store, 'north' AS region;
INSERT INTO sales VALUES ('2024-03-12', 100);
SELECT create_mart('first', :'joined'), create_mart('second', :'joined');
SELECT drop_mart('first');
DROP TABLE stores CASCADE;
CREATE TABLE stores AS SELECT 1 AS store, 'south' AS region;
SELECT create_mart('first', :'joined');
SELECT run('second');
TABLE first UNION ALL TABLE second;

DROP SCHEMA :test CASCADE;
