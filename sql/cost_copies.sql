-- Writers copy only what marts read, up to a cap, and nothing for an update that changes nothing.
\set test cost_copies
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

CREATE TABLE letters (id integer, sent_on date, status integer, pages integer, body text);
ALTER TABLE letters ALTER body SET STORAGE EXTERNAL;
SELECT track('letters', 'sent_on') \gset

-- The bytes that a statement copied for marts, and for late_rows.
CREATE FUNCTION copied_by(statement text, OUT for_marts text, OUT for_late_rows text) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE statement;
  SELECT against(100, coalesce(sum(length(changes)), 0)) INTO for_marts
  FROM late_arrival_internal.change_log WHERE xmin = pg_current_xact_id()::xid;
  SELECT CASE WHEN sum(length(changes)) >= 100000 THEN 'a body'
              ELSE against(200, coalesce(sum(length(changes)), 0)) END INTO for_late_rows
  FROM late_arrival_internal.late_batch WHERE xmin = pg_current_xact_id()::xid;
END $$;
\set send 'INSERT INTO letters VALUES (1, current_date, 0, 1, repeat(''x'', 100000))'

-- With no mart nothing is copied, and with one, not the body.
SELECT * FROM copied_by(:'send');
CALL make('sent', 'SELECT sent_on, sum(pages) FROM letters GROUP BY 1');
SELECT * FROM copied_by(:'send');
SELECT * FROM copied_by($$ INSERT INTO letters VALUES (2, '2024-03-01', 0, 1, repeat('x', 100000)) $$);
SELECT * FROM run();

-- An update of a column that the mart reads, and of one that it does not.
SELECT * FROM copied_by('UPDATE letters SET pages = 2 WHERE id = 2');
SELECT * FROM run();
SELECT * FROM copied_by('UPDATE letters SET status = 1 WHERE id = 2');
SELECT * FROM run();

-- late_rows keeps the long body when it is inserted, changed or deleted.  An update that leaves the
-- body alone keeps it only if copy_unchanged_values is on.
SET late_arrival.copy_unchanged_values = on;
SELECT * FROM copied_by('UPDATE letters SET status = 2 WHERE id = 2');
RESET late_arrival.copy_unchanged_values;
UPDATE letters SET status = 3, body = repeat('y', 100000) WHERE id = 2;
DELETE FROM letters WHERE id = 2;
SELECT old_row -> 'status' AS old_status, left(old_row ->> 'body', 25) AS old_body,
       new_row -> 'status' AS new_status, left(new_row ->> 'body', 25) AS new_body
FROM late_rows WHERE source = 'letters'::regclass ORDER BY processed_at;
SELECT * FROM run();

-- A second mart wants another column.  The first can use the copies from before and after that.
INSERT INTO letters VALUES (3, '2024-03-01', 5, 10);
CALL make('by_status', 'SELECT status, count(*) FROM letters GROUP BY 1');
INSERT INTO letters VALUES (4, '2024-03-01', 5, 100);
SELECT * FROM run();

-- Copying stops with the last mart.
CALL drop_marts();
SELECT * FROM copied_by(:'send');

-- An update that changes no value is not counted as an arrival, and leaves nothing pending.
CALL make('daily', 'SELECT sold_on, sum(amount) FROM sales GROUP BY 1');
CREATE VIEW noted AS
SELECT (SELECT coalesce(sum(row_count), 0) FROM arrival_stats WHERE source = 'sales'::regclass) AS counted,
       (SELECT count(*) FROM late_rows WHERE source = 'sales'::regclass) AS late_rows,
       (SELECT count(*) FROM pending WHERE mart = 'daily'::regclass) AS pending;
CREATE TABLE staged AS TABLE sales;
\set merge 'MERGE INTO sales USING staged s ON s.id = sales.id WHEN MATCHED THEN UPDATE SET sold_on = s.sold_on, amount = s.amount, channel = s.channel'
:merge;
TABLE noted;
UPDATE staged SET amount = NULL WHERE id = 5;
:merge;
:merge;
TABLE noted;
SELECT * FROM run();

-- If a statement's copies would exceed max_copy_size, its dates are rebuilt.  The next statement is
-- a delta again.
SET late_arrival.max_copy_size = '1kB';
SELECT for_marts FROM copied_by($$
  INSERT INTO sales SELECT n, '2024-03-01', 1, 1, 1 FROM generate_series(5001, 6000) n $$);
SELECT * FROM run(facts => 1100);
INSERT INTO sales VALUES (7000, '2024-03-01', 1, 1, 1);
SELECT * FROM run();
RESET late_arrival.max_copy_size;

DROP SCHEMA :test CASCADE;
