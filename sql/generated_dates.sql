-- A generated business date.  From PostgreSQL 18 on it is virtual: a row has no value for it, and a
-- trigger's WHEN clause gets its expression instead.  Before 18, that clause is written by hand.
\set test generated_dates
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql
\set ECHO none
SELECT current_setting('server_version_num')::integer >= 180000 AS has_virtual \gset
SELECT CASE WHEN :'has_virtual' THEN 'VIRTUAL' ELSE 'STORED' END AS kind \gset
\set ECHO all

CREATE TABLE visits (seen_at timestamp, fee integer, seen_on date GENERATED ALWAYS AS (seen_at::date) :kind);
INSERT INTO visits SELECT timestamp '2024-01-01 10:00' + n * interval '1 day', 1 FROM generate_series(0, 99) n;
SELECT track('visits', 'seen_on');
\if :has_virtual
\else
CREATE OR REPLACE TRIGGER late_arrival_insert AFTER INSERT ON visits FOR EACH ROW
WHEN (late_arrival_internal.count_insert(NEW.tableoid, NEW.seen_at::date))
EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE visits ENABLE ALWAYS TRIGGER late_arrival_insert;
\endif
SELECT create_mart('daily', 'SELECT seen_on, sum(fee) AS fees FROM visits GROUP BY 1');

INSERT INTO visits VALUES ('2024-03-12 09:00', 10);
UPDATE visits SET seen_at = '2024-01-02 08:00' WHERE seen_on = '2024-01-01';
DELETE FROM visits WHERE seen_on = '2024-02-01';
SELECT business_date, class, row_count FROM arrival_stats WHERE source = 'visits'::regclass ORDER BY 1;
SELECT business_date, class FROM late_rows WHERE source = 'visits'::regclass ORDER BY 1;
SELECT business_date FROM pending WHERE mart = 'daily'::regclass ORDER BY 1;
SELECT run('daily');
SELECT count(*) FROM verify('daily');

-- A dimension's triggers could not read a virtual key.
CREATE TABLE members (code text, key text GENERATED ALWAYS AS (lower(code)) :kind, is_inferred boolean);
SELECT outcome($$track_dimension('members', '{key}', inferred => NULL)$$) LIKE '0A000%' = :'has_virtual';

DROP SCHEMA :test CASCADE;
