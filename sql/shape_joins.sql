-- Joins and set operations.
CREATE SCHEMA shape_joins;
SET search_path = shape_joins;
\getenv abs_srcdir PG_ABS_SRCDIR
\i :abs_srcdir/sql/include/shape.sql

CALL create_facts('sales');
CALL create_facts('refunds');
CREATE TABLE regions (region text PRIMARY KEY, manager text);
INSERT INTO regions VALUES ('north', 'first'), ('south', 'second');

-- A change to a joined table corrects the dates of the facts that it is joined to.
SELECT * FROM define('by_manager', $$
  SELECT day, manager, sum(amount) AS total FROM sales JOIN regions USING (region) GROUP BY 1, 2 $$);
SELECT * FROM define('with_unmanaged', $$
  SELECT day, manager, sum(amount) AS total FROM sales LEFT JOIN regions USING (region)
  GROUP BY 1, 2 $$);
INSERT INTO sales (day, region, amount) VALUES ('2024-02-01', 'north', 5), ('2024-02-01', 'east', 7);
SELECT * FROM run('by_manager', 4);
SELECT * FROM run('with_unmanaged', 4);
UPDATE regions SET manager = 'first' WHERE region = 'south';
SELECT * FROM run('by_manager');
SELECT * FROM run('with_unmanaged');
SELECT * FROM with_unmanaged WHERE day = '2024-02-01' ORDER BY manager;
DELETE FROM sales WHERE id > 182;

-- Two sources joined by date: a change to either costs its dates, and both scans are restricted.
SELECT kind, d.*
FROM unnest('{inner, left, right, full}'::text[]) kind,
     define(kind || '_net', format($$
       SELECT day, sum(s.amount) AS sold, sum(r.amount) AS refunded
       FROM sales s %s JOIN refunds r USING (day, region) GROUP BY 1 $$, kind)) d;
DELETE FROM refunds WHERE day = '2024-01-10';
DELETE FROM sales WHERE day = '2024-01-20';
SELECT name, r.*
FROM unnest('{inner_net, left_net, right_net, full_net}'::regclass[]) name, run(name, 4) r;
SELECT * FROM full_net WHERE sold IS NULL OR refunded IS NULL ORDER BY day;

-- A self-join a fixed number of days apart.
SELECT * FROM define('week_on_week', $$
  SELECT now.day, now.region, now.amount - before.amount AS growth
  FROM sales now JOIN sales before ON before.region = now.region AND before.day + 7 = now.day $$,
  '{region}');
UPDATE sales SET amount = 13 WHERE (day, region) = ('2024-03-01', 'north');
SELECT * FROM run('week_on_week', 8);
SELECT * FROM week_on_week WHERE growth <> 0 ORDER BY day;

-- The shift on the other side, and by months: 29, 30 and 31 March all look back on 29 February.
SELECT * FROM define('month_on_month', $$
  SELECT now.day, now.region, now.amount - before.amount AS growth
  FROM sales now
  JOIN sales before ON before.region = now.region AND before.day = now.day - interval '1 month' $$,
  '{region}');
UPDATE sales SET amount = 12 WHERE (day, region) = ('2024-02-29', 'north');
SELECT * FROM run('month_on_month', 40);
SELECT business_date, impact FROM late_arrival.audit WHERE mart = 'month_on_month'::regclass
ORDER BY 1;

-- Days joined to their month's total: a refund changes every day of its month, and a sale one day.
SELECT * FROM define('against_month', $$
  SELECT s.day, sum(s.amount) AS sold, min(m.refunded) AS refunded
  FROM sales s
  JOIN (SELECT date_trunc('month', day) AS month, sum(amount) AS refunded FROM refunds GROUP BY 1) m
    ON m.month = date_trunc('month', s.day)
  GROUP BY 1 $$);
UPDATE refunds SET amount = 20 WHERE (day, region) = ('2024-02-10', 'north');
SELECT * FROM run('against_month');
UPDATE sales SET amount = 20 WHERE (day, region) = ('2024-02-10', 'north');
SELECT * FROM run('against_month');

-- UNION ALL of several sources, told apart by a label; and EXCEPT.
SELECT * FROM define('ledger', $$
  SELECT 'sale' AS kind, day, sum(amount) AS total FROM sales GROUP BY day
  UNION ALL
  SELECT 'refund', day, -sum(amount) FROM refunds GROUP BY day $$);
SELECT * FROM define('unrefunded', $$
  SELECT day, region FROM sales EXCEPT SELECT day, region FROM refunds $$);
DELETE FROM refunds WHERE (day, region) = ('2024-03-15', 'south');
SELECT * FROM run('ledger', 3);
SELECT * FROM run('unrefunded', 3);
SELECT * FROM ledger WHERE day = '2024-03-15' ORDER BY kind;
SELECT * FROM unrefunded ORDER BY 1, 2;

-- A sale on the optional side of the join decides whether its region has an undated row, so a
-- change cannot be confined to the sale's own date.
SELECT * FROM define('optional', $$
  SELECT day, region, sum(amount) AS total FROM regions LEFT JOIN sales USING (region)
  GROUP BY 1, 2 $$);
DELETE FROM sales WHERE region = 'south';
SELECT inserted, deleted, equals_query FROM run('optional');
SELECT * FROM optional WHERE region = 'south';

CALL clean_up();
