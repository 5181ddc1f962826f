-- Keeping the audit small, and keeping one mart's history out of another's way.
\set test audit_archive
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

INSERT INTO sales SELECT date '2024-01-01' + i % 50, 1, i / 50 FROM generate_series(0, 2499) i;
CREATE TABLE gifts AS SELECT date '2024-01-01' AS day, 1 AS amount;
SELECT track('gifts', 'day') \gset
SELECT create_mart('big', 'SELECT sold_on, store, sum(amount) AS revenue FROM sales GROUP BY 1, 2', refreshed_column => 'at');
SELECT create_mart('small', 'SELECT day, sum(amount) AS total FROM gifts GROUP BY 1');
UPDATE gifts SET amount = 2;
SELECT run('small');
-- Twelve runs of 2,500 audit rows.  The eighth stores a baseline.
CREATE TABLE states (n integer, run_id bigint, at timestamptz, contents text);
CREATE VIEW contents AS SELECT md5(string_agg(big::text, ',' ORDER BY sold_on, store)) FROM big;
DO $$
BEGIN
  FOR i IN 1..12 LOOP
    UPDATE sales SET amount = amount + 1;
    PERFORM run('big');
    INSERT INTO states SELECT i, last_run('big'), clock_timestamp(), md5 FROM contents;
  END LOOP;
END $$;
ANALYZE late_arrival_internal.restatement, late_arrival_internal.cause, late_arrival_internal.run;

CREATE FUNCTION rows_read(query text, OUT audit bigint, OUT causes bigint) LANGUAGE plpgsql AS $$
DECLARE
  counter CONSTANT text := $q$SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_all_tables
    WHERE schemaname = 'late_arrival_internal' AND relname = $1$q$;
  before_audit bigint;
  before_causes bigint;
BEGIN
  EXECUTE counter INTO before_audit USING 'restatement';
  EXECUTE counter INTO before_causes USING 'cause';
  EXECUTE query;
  EXECUTE counter INTO audit USING 'restatement';
  EXECUTE counter INTO causes USING 'cause';
  audit = audit - before_audit;
  causes = causes - before_causes;
END $$;
SELECT query, audit, causes < 20 FROM unnest(ARRAY[
  $$SELECT * FROM restatement_impact WHERE mart::text = 'small'$$,
  $$SELECT * FROM restatement_impact WHERE mart = 'small'::regclass$$,
  $$SELECT * FROM restatements WHERE mart::text = 'small'$$,
  $$SELECT * FROM date_status WHERE mart::text = 'small'$$,
  $$SELECT * FROM audit WHERE mart::text = 'small'$$,
  $$SELECT report('small')$$]) query, rows_read(query);
SELECT audit FROM rows_read($$SELECT report('big')$$);
-- A past state is read from the nearest baseline, or from the table.
SELECT n, audit / 2500 FROM states, rows_read(format('SELECT * FROM as_of_run(NULL::big, %s)', run_id))
WHERE n IN (1, 7, 8, 9) ORDER BY 1;

CREATE VIEW unfaithful AS
SELECT n FROM states
WHERE contents <> (SELECT md5(string_agg(r::text, ',' ORDER BY sold_on, store)) FROM as_of(NULL::big, at) r);
TABLE unfaithful;
SELECT audit_digest('big') AS digest, (SELECT at FROM states WHERE n = 3) AS third, (SELECT at FROM states WHERE n = 9) AS ninth,
       (SELECT sum(net) FROM restatement_impact WHERE mart = 'big'::regclass) AS restated \gset
SELECT archive_audit('big', '2000-01-01', 'old_audit'), archive_audit('big', '-infinity', 'old_audit');
SELECT archive_audit('big', :'third', 'old_audit'), archive_audit('big', :'third', 'old_audit');
SELECT outcome(format('as_of(NULL::big, %L)', at)), outcome(format('as_of_run(NULL::big, %s)', run_id)) FROM states WHERE n IN (2, 4) ORDER BY n;
DELETE FROM states WHERE n < 3;
TABLE unfaithful;
SELECT archive_audit('big', :'ninth', 'old_audit');
DELETE FROM states WHERE n < 9;
TABLE unfaithful;
SELECT * FROM verify_audit('big', upper(:'digest') || E'\n');
SELECT (SELECT count(*) FROM old_audit), (SELECT count(*) FROM audit WHERE mart = 'big'::regclass),
       (SELECT sum(net) FROM restatement_impact WHERE mart = 'big'::regclass) = :restated;

-- The source rows behind a released change are archived too, in a second table.
SELECT close_period('small', '2024-01-31') \gset
UPDATE gifts SET amount = 5;
SELECT updated FROM release('small', NULL, NULL, 'found');
UPDATE gifts SET amount = 6;
SELECT run('small'), archive_audit('small', 'infinity', '"Small Audit"');
SELECT old_row, new_row FROM "Small Audit_changed_rows";
SELECT run_id, new_row FROM changed_rows('small', NULL, NULL);
SELECT *, (SELECT count(*) FROM verify_audit('small')) FROM as_of(NULL::small, now());

-- Nothing is removed unless the archive has it.
CREATE TABLE narrow (audit_id bigint);
CREATE TABLE leaky (LIKE audit);
CREATE RULE drop_all AS ON INSERT TO leaky DO INSTEAD NOTHING;
SELECT outcome(format($$archive_audit('big', now(), %L)$$, name))
FROM unnest(ARRAY['narrow', 'leaky', 'pg_temp.t', 'a b', 'nowhere.t', 'small', NULL]) name;
SELECT outcome($$verify_audit('big', 'abc')$$);
SELECT problem FROM verify_audit('big', audit_digest('small'));
SELECT count(*) FROM audit WHERE mart = 'big'::regclass;

DROP SCHEMA :test CASCADE;
