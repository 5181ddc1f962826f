-- live() reads the mart and what is pending, and not the source.
\set test cost_live
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

CREATE FUNCTION look(OUT mart regclass, OUT facts_read numeric, OUT is_exact boolean, OUT differs boolean)
RETURNS SETOF record LANGUAGE plpgsql AS $$
DECLARE
  definition text;
BEGIN
  FOR mart, definition IN TABLE own_marts LOOP
    facts_read = facts_read();
    EXECUTE format('CREATE TEMP TABLE seen AS SELECT * FROM live(NULL::%s)', mart);
    facts_read = facts_read() - facts_read;
    is_exact = are_alike('TABLE seen', definition);
    differs = NOT are_alike('TABLE seen', 'TABLE ' || mart);
    DROP TABLE seen;
    RETURN NEXT;
  END LOOP;
END $$;

CALL make('daily', 'SELECT sold_on, sum(amount) AS revenue FROM sales GROUP BY 1');
CALL make('lifetime', 'SELECT buyer, avg(amount), count(*) FROM sales GROUP BY 1');
CALL make('top_three', 'SELECT buyer, sum(amount) FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3');
CALL make('row_by_row', 'SELECT sold_on, id, amount FROM sales', '{sold_on,id}');
SELECT * FROM look();

-- Rows come, change and go, and one date loses them all.
INSERT INTO sales VALUES (5000, '2024-06-12', 1, 7, 1000), (5001, current_date, 1, 900, 1), (5002, NULL, 1, 7, 2);
UPDATE sales SET sold_on = '2024-06-13' WHERE id = 1500;
DELETE FROM sales WHERE sold_on = '2024-06-01';
SELECT * FROM look();

-- It sees the transaction's own writes, and writes nothing itself.
BEGIN;
INSERT INTO sales VALUES (5003, '2024-06-12', 1, 7, 1);
SELECT * FROM look();
ROLLBACK;
BEGIN READ ONLY;
SELECT revenue FROM live(NULL::daily) WHERE sold_on = '2024-06-12';
SELECT pg_current_xact_id_if_assigned();
COMMIT;
SELECT mart, changed, is_exact FROM run();
CALL drop_marts();

-- It shows what is held, with what is pending on top.
CALL make('daily', 'SELECT sold_on, sum(amount) AS revenue FROM sales GROUP BY 1');
SELECT close_period('daily', '2024-06-30') \gset
INSERT INTO sales VALUES (5004, '2024-06-12', 1, 7, 10);
SELECT held FROM reconcile('daily');
SELECT * FROM look();
INSERT INTO sales VALUES (5005, '2024-06-12', 1, 7, 100);
SELECT * FROM look();
SELECT updated FROM release('daily', NULL, NULL, 'audited');

-- Retired dates keep their figures, before and after a run sees the purge.
CREATE TABLE wanted AS TABLE daily;
SELECT retire('sales', '2024-03-01') \gset
DELETE FROM sales WHERE sold_on < '2024-03-01';
SELECT are_alike('SELECT * FROM live(NULL::daily)', 'TABLE wanted');
SELECT deleted FROM reconcile('daily');
INSERT INTO sales VALUES (5006, '2024-07-12', 1, 7, 41);
UPDATE wanted SET revenue = revenue + 41 WHERE sold_on = '2024-07-12';
SELECT facts_read FROM look();
SELECT are_alike('SELECT * FROM live(NULL::daily)', 'TABLE wanted');

DROP SCHEMA :test CASCADE;
