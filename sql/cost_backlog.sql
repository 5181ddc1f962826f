-- Marks that pile up are condensed, and each mart still gets just the changes that it is owed.
\set test cost_backlog
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

CREATE PROCEDURE sell_one_by_one() LANGUAGE plpgsql AS $$
BEGIN
  FOR i IN 1..600 LOOP
    INSERT INTO sales VALUES (5000, '2024-03-01', 1, 7, 1);
    COMMIT;
  END LOOP;
END $$;
\set lifetime 'SELECT buyer, sum(amount) FROM sales GROUP BY 1'
CALL make('prompt', :'lifetime');
CALL make('behind', :'lifetime');
CALL make('far_behind', :'lifetime');

-- All the marks are for the same date, but "behind" has already applied the first one, so it must
-- not get that change again.  A run that reads many marks also tidies them.
INSERT INTO sales VALUES (5000, '2024-03-01', 1, 7, 10000);
SELECT method FROM reconcile('behind');
CALL sell_one_by_one();
SELECT method FROM reconcile('prompt');
SELECT * FROM run();
SELECT p.sum, b.sum, f.sum FROM prompt p JOIN behind b USING (buyer) JOIN far_behind f USING (buyer)
WHERE buyer = 7;

-- Condensed marks are condensed again, with one mart running in between.
CALL sell_one_by_one();
SELECT method FROM reconcile('prompt');
SELECT method FROM reconcile('behind');
CALL sell_one_by_one();
SELECT method FROM reconcile('prompt');
SELECT * FROM run();

-- Looking at what is pending does not read the marts.
INSERT INTO sales VALUES (5000, '2024-03-01', 1, 7, 1);
BEGIN;
SELECT kept_rows_read() AS read_before \gset
SELECT mart, business_date FROM pending WHERE mart = 'prompt'::regclass;
SELECT against(30, kept_rows_read() - :read_before) AS kept_rows_read;
COMMIT;

DROP SCHEMA :test CASCADE;
