-- A customer moves, and marts follow by either kind of join.
\set test dimension_marts
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/dimension.sql

CALL set_up_versions();
SELECT change(1, 1, 'Northeast'), change(2, 1, 'Northeast'), change(3, 1, 'West');
INSERT INTO sales VALUES ('2024-03-05', 2, 1), ('2024-03-20', 2, 2), ('2024-03-22', 2, 4), ('2024-03-23', 3, 8);
SELECT create_mart('by_key', $$
  SELECT sold_on, region, sum(amount) AS revenue FROM sales JOIN customers USING (customer_key) GROUP BY 1, 2 $$);
SELECT create_mart('by_range', $$
  SELECT sold_on, region, sum(amount) AS revenue FROM sales s JOIN customers c
  ON c.customer_id = s.customer_id AND sold_on >= valid_from AND (sold_on < valid_to OR valid_to IS NULL)
  GROUP BY 1, 2 $$);
CREATE VIEW runs_of_both AS SELECT run('by_key') AS by_key, run('by_range') AS by_range;

-- Customer 1 moves on 20 March.  A sale dated 10 March that comes later counts for Northeast.
SELECT change(1, 20, 'Southeast');
INSERT INTO sales VALUES ('2024-03-10', 1, 16);
TABLE runs_of_both;
SELECT * FROM by_key WHERE sold_on = '2024-03-10';

-- Customer 2's move is itself reported late, and the sales from 20 March on shift.
SELECT change(2, 20, 'Southeast');
TABLE runs_of_both;
TABLE by_key ORDER BY 1;
(TABLE by_key EXCEPT TABLE by_range) UNION ALL (TABLE by_range EXCEPT TABLE by_key);
SELECT mart, business_date, rows_changed,
       jsonb_path_query_array(causes, '$[*].kind'), jsonb_path_query_array(causes, '$[*].source')
FROM unnest('{by_key, by_range}'::regclass[]) mart, why_changed(mart, '2024-03-20', NULL) ORDER BY mart::text, 2;

-- A column that neither reads touches nothing, and one that they read touches the member's dates.
UPDATE customers SET email = 'new@example.com';
TABLE runs_of_both;
UPDATE customers SET region = 'Pacific' WHERE customer_id = 3;
TABLE runs_of_both;

-- A fact counts under its placeholder until the member comes.
INSERT INTO sales VALUES ('2024-03-25', 4, 32);
TABLE runs_of_both;
SELECT * FROM by_range WHERE sold_on = '2024-03-25';
SELECT change(4, 1, 'Midwest');
TABLE runs_of_both;
SELECT * FROM by_range WHERE sold_on = '2024-03-25';

-- A mart that does not join by the key follows too.
SELECT create_mart('by_amount', $$
  SELECT sold_on, min(region) AS region FROM sales JOIN customers c ON c.customer_id = amount + 2 GROUP BY 1 $$);
UPDATE customers SET region = 'Coast' WHERE customer_id = 3;
SELECT updated FROM reconcile('by_amount');
TABLE by_amount ORDER BY 1;
SELECT drop_mart('by_amount') \gset

-- On a closed date, the dimension's change is held.
SELECT close_period('by_key', '2024-03-31') \gset
SELECT change(4, 24, 'Plains');
SELECT held FROM reconcile('by_key');
SELECT grain, impact FROM held WHERE mart = 'by_key'::regclass ORDER BY 1;
SELECT reopen('by_key', '2024-03-01', 'recount') \gset
SELECT count(*) FROM runs_of_both WHERE by_key || by_range ~ 'WRONG';

-- Renamed columns are followed, with changes pending, and those in use cannot be dropped.
INSERT INTO sales VALUES ('2024-03-26', 5, 64);
SELECT change(1, 28, 'Southeast');
UPDATE customers SET region = 'Gulf' WHERE customer_id = 3;
ALTER TABLE customers RENAME customer_id TO id;
ALTER TABLE customers RENAME valid_from TO since;
ALTER TABLE customers RENAME email TO mail;
ALTER TABLE changes RENAME customer_id TO id;
ALTER TABLE changes RENAME valid_from TO since;
ALTER TABLE sales RENAME customer_id TO buyer;
ALTER TABLE sales RENAME customer_key TO buyer_key;
SELECT natural_key, valid_from, overwrite FROM dimensions WHERE dimension = 'customers'::regclass;
INSERT INTO sales VALUES ('2024-03-27', 1, 128), ('2024-03-29', 1, 256), ('2024-03-27', 6, 512);
SELECT waiting('customers'), change(1, 26, 'Abroad');
SELECT count(*) FROM runs_of_both WHERE by_key || by_range ~ 'WRONG';
SELECT * FROM by_key WHERE sold_on IN ('2024-03-23', '2024-03-27', '2024-03-29') ORDER BY 1, 2;
ALTER TABLE customers DROP is_inferred;

DROP SCHEMA :test CASCADE;
