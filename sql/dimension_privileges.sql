-- Who may load, link, merge and look.
\set test dimension_privileges
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/dimension.sql

CREATE ROLE regress_dimension_owner;
CREATE ROLE regress_dimension_loader;
GRANT USAGE, CREATE ON SCHEMA :test TO PUBLIC;
CREATE VIEW visible WITH (security_invoker) AS
SELECT (SELECT count(*) FROM dimensions WHERE dimension::text = 'customers') AS dimensions,
       (SELECT count(*) FROM links WHERE dimension::text = 'customers') AS links,
       (SELECT count(*) FROM inferred_members WHERE dimension::text = 'customers') AS members;
GRANT SELECT ON visible TO PUBLIC;

SET ROLE regress_dimension_owner;
CALL set_up_versions();
GRANT INSERT ON sales TO regress_dimension_loader;
GRANT ALL ON changes TO regress_dimension_loader;

-- A loader needs only INSERT on the facts, and learns nothing of the dimension.
SET ROLE regress_dimension_loader;
INSERT INTO sales VALUES ('2024-03-01', 1, 1), ('2024-03-20', 1, 1), ('2024-03-01', 2, 1), ('2024-03-01', 3, 1);
TABLE visible;
CREATE TABLE own (day date, customer_id integer, customer_key integer);
SELECT track('own', 'day') \gset
SELECT outcome(call) FROM (VALUES
  ($$link('own', 'customers', '{customer_id}', 'customer_key')$$),
  ($$change(1, 1, 'north')$$),
  ($$track_dimension('customers', '{customer_id}')$$),
  ($$untrack_dimension('customers')$$),
  ($$unlink('sales', 'customers')$$)) calls (call);

-- INSERT on the dimension is enough to fill a placeholder.
SET ROLE regress_dimension_owner;
TABLE visible;
GRANT INSERT ON customers TO regress_dimension_loader;
SET ROLE regress_dimension_loader;
INSERT INTO customers (customer_id, region, valid_from) VALUES (1, 'north', '2024-03-01');

-- Merging needs no right to update the facts.  A link shows only to those who can read both tables.
SET ROLE regress_dimension_owner;
GRANT SELECT, UPDATE ON customers TO regress_dimension_loader;
SET ROLE regress_dimension_loader;
SELECT change(1, 10, 'south'), history(1);
TABLE visible;

-- Under row security, a role fills only a placeholder that its policies let it update.
SET ROLE regress_dimension_owner;
ALTER TABLE customers ENABLE ROW LEVEL SECURITY;
CREATE POLICY only_two ON customers USING (customer_id IN (2, 9));
SET ROLE regress_dimension_loader;
TABLE visible;
INSERT INTO customers (customer_id, region, valid_from) VALUES (2, 'allowed', '2024-03-01'), (9, 'new', '2024-03-01');
INSERT INTO customers (customer_id, region, valid_from) VALUES (3, 'forbidden', '2024-03-01');
INSERT INTO sales VALUES ('2024-03-20', 1, 1);
RESET ROLE;
SELECT sold_on, s.customer_id, region FROM sales s JOIN customers USING (customer_key) ORDER BY 2, 1;

DROP SCHEMA :test CASCADE;
DROP ROLE regress_dimension_owner, regress_dimension_loader;
