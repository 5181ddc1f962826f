-- Past states of a mart, compared with copies made at the time.
\set test finality_history
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

CREATE TABLE copies (mart regclass, run_id bigint, contents jsonb[]);
CREATE PROCEDURE keep(mart regclass) LANGUAGE plpgsql AS $$
BEGIN
  PERFORM reconcile(mart);
  EXECUTE format('INSERT INTO copies SELECT $1, last_run($1),
                  ARRAY(SELECT jsonb_strip_nulls(to_jsonb(m)) FROM %s m ORDER BY 1)', mart) USING mart;
END $$;
-- Whether each copy equals as_of_run() and as_of().
CREATE FUNCTION faithful(mart regclass) RETURNS boolean[] LANGUAGE plpgsql AS $$
DECLARE
  verdicts boolean[];
BEGIN
  EXECUTE format($q$
    SELECT array_agg(
      contents = ARRAY(SELECT jsonb_strip_nulls(to_jsonb(m)) FROM as_of_run(NULL::%1$s, run_id) m ORDER BY 1) AND
      contents = ARRAY(SELECT jsonb_strip_nulls(to_jsonb(m)) FROM as_of(NULL::%1$s, started_at) m ORDER BY 1)
      ORDER BY run_id)
    FROM copies c JOIN runs USING (run_id) WHERE c.mart = $1 $q$, mart) INTO verdicts USING mart;
  RETURN verdicts;
END $$;

INSERT INTO sales VALUES ('2024-03-01', 10, 1), ('2024-03-01', 20, NULL), ('2024-03-02', 40, 1), (NULL, 1, 1);
SELECT create_mart('daily', :'daily', refreshed_column => 'changed_at');
SELECT create_mart('typed', $$
  SELECT sold_on, store, avg(amount::float8) / 7 AS ratio, avg(amount) AS mean,
         array_agg(amount ORDER BY amount) AS amounts, to_jsonb(max(amount)::text) AS doc,
         sum(amount * interval '1 day 1 second') AS span, max(sold_on + time '01:02:03.456') AS latest,
         max(amount)::text::bytea AS bytes, sum(amount)::money AS cash
  FROM sales GROUP BY 1, 2 $$);
CALL keep('daily'); CALL keep('typed');
INSERT INTO sales VALUES ('2024-03-01', 5, NULL), ('2024-03-03', 7, 2), (NULL, 2, 1);
CALL keep('daily'); CALL keep('typed');
DELETE FROM sales WHERE sold_on = '2024-03-02' OR amount = 5;
CALL keep('daily'); CALL keep('typed');
INSERT INTO sales VALUES ('2024-03-02', 40, 1), ('2024-03-03', 1, 1), (NULL, 3, 1);
CALL keep('daily'); CALL keep('typed');
SELECT faithful('daily'), faithful('typed');

-- Just before a run is the state of the run before, and before the first fill is an error.
SELECT min(started_at) AS filled, max(started_at) AS latest FROM runs WHERE mart = 'daily'::regclass \gset
SELECT sold_on, revenue FROM as_of(NULL::daily, :'latest'::timestamptz - interval '1 microsecond') ORDER BY 1;
SELECT outcome(format($$as_of(NULL::daily, %L::timestamptz - interval '1 microsecond')$$, :'filled'));
SELECT outcome($$as_of_run(NULL::daily, last_run('typed'))$$);

-- History holds across a new column and a finer grain.
SELECT create_mart('shaped', :'daily', refreshed_column => 'changed_at');
CALL keep('shaped');
INSERT INTO sales VALUES ('2024-03-01', 2, 2);
CALL keep('shaped');
SELECT create_mart('shaped', 'SELECT sold_on, sum(amount) AS revenue, count(*) AS n FROM sales GROUP BY 1',
                   refreshed_column => 'changed_at');
CALL keep('shaped');
SELECT create_mart('shaped', 'SELECT sold_on, store, sum(amount) AS revenue, count(*) AS n FROM sales GROUP BY 1, 2',
                   refreshed_column => 'changed_at');
CALL keep('shaped');
DELETE FROM sales WHERE amount = 2;
CALL keep('shaped');
SELECT faithful('shaped');

-- And across a coarser one.
ALTER TABLE shaped DROP COLUMN changed_at;
UPDATE copies SET contents = ARRAY(SELECT r - 'changed_at' FROM unnest(contents) r ORDER BY 1)
WHERE mart = 'shaped'::regclass;
SELECT create_mart('shaped', 'SELECT sold_on, max(store) AS store, sum(amount) AS revenue, count(*) AS n FROM sales GROUP BY 1');
CALL keep('shaped');
SELECT faithful('shaped');

-- And across a column that is renamed while the table is not a mart.
SELECT create_mart('edited', :'daily');
SELECT last_run('edited') AS filled \gset
INSERT INTO sales VALUES ('2024-03-03', 1);
SELECT run('edited'), run('daily');
SELECT drop_mart('edited', keep_table => true) \gset
ALTER TABLE edited RENAME revenue TO takings;
SELECT create_mart('edited', 'SELECT sold_on, sum(amount) AS takings FROM sales GROUP BY 1');
SELECT * FROM as_of_run(NULL::edited, :filled);
SELECT count(*) FROM as_of(NULL::edited, 'infinity');

-- Causes outlive late_rows.
SELECT clock_timestamp() AS since \gset
INSERT INTO sales VALUES ('2024-03-01', 100), ('2024-03-01', 200), ('2024-03-02', 1);
UPDATE sales SET amount = 11 WHERE amount = 10;
DELETE FROM sales WHERE amount = 20;
SELECT updated FROM reconcile('daily', 'corrections');
DELETE FROM late_arrival_internal.late_batch;
SELECT business_date, reason, rows_changed, impact, cause - 'written_by', cause ->> 'written_by' = user
FROM why_changed('daily', '2024-03-01', '2024-03-01', :'since'), jsonb_array_elements(causes) cause;
SELECT business_date, impact FROM why_changed('daily', NULL, NULL);

-- Cost: 100 dates of 40 rows, each restated three times, then one date twice more.
TRUNCATE sales;
SELECT drop_mart('daily'), drop_mart('typed'), drop_mart('shaped') \gset
INSERT INTO sales SELECT date '2024-01-01' + i % 100, 1, i / 100 FROM generate_series(0, 3999) i;
\set by_store 'SELECT sold_on, store, sum(amount) AS revenue FROM sales GROUP BY 1, 2'
SELECT create_mart('big', :'by_store'), create_mart('stamped', :'by_store', refreshed_column => 'changed_at');
DO $$
BEGIN
  FOR i IN 1..4 LOOP
    UPDATE sales SET amount = amount + 1 WHERE i < 4 OR sold_on = '2024-02-01';
    PERFORM run('big'), run('stamped');
  END LOOP;
END $$;
SELECT last_run('big') AS big_run, last_run('stamped') AS stamped_run \gset
UPDATE sales SET amount = amount + 1 WHERE sold_on = '2024-02-01';
SELECT run('big'), run('stamped');

CREATE FUNCTION audit_rows_read(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  counter CONSTANT text := $q$SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_all_tables
    WHERE schemaname = 'late_arrival_internal' AND relname IN ('restatement', 'cause')$q$;
  before bigint;
  after bigint;
BEGIN
  EXECUTE counter INTO before;
  EXECUTE query;
  EXECUTE counter INTO after;
  RETURN after - before;
END $$;
-- Each mart has 12,080 audit rows, of which 200 are of that date and 40 of the last run.
-- why_changed reads none of them, only a cause for each of its five runs.
CREATE VIEW costs AS
SELECT name, CASE WHEN n BETWEEN needed AND 3 * needed THEN 'few' ELSE n::text END AS rows_read
FROM (VALUES ('why_changed', 5, $$SELECT * FROM why_changed('big', '2024-02-01', '2024-02-01')$$),
             ('audit', 200, $$SELECT * FROM audit WHERE mart = 'big'::regclass AND business_date = '2024-02-01'$$),
             ('as_of', 40, format('SELECT * FROM as_of_run(NULL::big, %s)', :big_run)),
             ('as_of, refreshed', 200, format('SELECT * FROM as_of_run(NULL::stamped, %s)', :stamped_run))
     ) AS queries (name, needed, query), audit_rows_read(query) n;
TABLE costs;

DROP SCHEMA :test CASCADE;
