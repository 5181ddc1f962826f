-- A signed figure never changes without a record.
\set test finality_signed
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

CREATE TYPE channel AS ENUM ('shop', 'web');
CREATE TABLE inv (d date, via channel, amt numeric, qty integer);
SELECT track('inv', 'd') \gset
INSERT INTO inv VALUES ('2024-03-12', 'shop', 100.49, 4), ('2024-04-02', 'web', 7.25, 1);
\set query 'SELECT d, via, sum(amt) AS amt, count(*) AS n FROM inv GROUP BY 1, 2'
SELECT create_mart('m', :'query');
SELECT close_period('m', '2024-03-31', 'signed') \gset
SELECT last_run('m') AS signed, audit_digest('m') AS digest \gset
\set as_signed 'SELECT * FROM as_of_run(NULL::m, :signed) ORDER BY 1'
CREATE TABLE told AS SELECT audit_id FROM audit;
CREATE FUNCTION new_audit() RETURNS TABLE (action text, day date, change text, before jsonb, after jsonb, impact jsonb)
LANGUAGE sql AS $$
  WITH fresh AS (INSERT INTO told SELECT audit_id FROM audit EXCEPT TABLE told RETURNING *)
  SELECT action, business_date, change, before, after, impact
  FROM audit JOIN fresh USING (audit_id) JOIN runs USING (run_id) ORDER BY run_id, 2, 3 $$;

-- A new type must hold every final value.  One that does leaves nothing to record.
ALTER TABLE m ALTER amt TYPE numeric(12, 0);
ALTER TABLE m ALTER amt TYPE numeric USING amt + 1;
ALTER TABLE m ALTER amt TYPE numeric USING NULL;
ALTER TABLE m ALTER d TYPE date USING d + 30;
ALTER TABLE m DROP n, ALTER amt TYPE integer;
ALTER TABLE m ALTER amt TYPE numeric(12, 3), ALTER n TYPE numeric(5, 1);
ALTER TABLE m ALTER n TYPE integer;
SELECT run('m'), (SELECT count(*) FROM new_audit());
:as_signed;
-- Open dates may change, with audit rows and no alert.
ALTER TABLE m ALTER amt TYPE numeric USING CASE WHEN d > '2024-03-31' THEN round(amt) ELSE amt END;
SELECT run('m');
SELECT * FROM new_audit();
SELECT * FROM new_alerts();

-- A past state that the present type cannot hold is refused if it was signed.
SELECT reopen('m', '2024-03-01', 'rounding') \gset
ALTER TABLE m ALTER amt TYPE integer;
:as_signed;
ALTER TABLE m ALTER amt TYPE numeric;
SELECT close_period('m', '2024-03-31') \gset
:as_signed;
SELECT count(*) FROM new_audit();

-- A renamed column keeps its figures, holds, adjustments, totals and history.
INSERT INTO inv VALUES ('2024-03-12', 'shop', 10, 1);
SELECT carry_forward('m', NULL, NULL, '2024-04-02', 'late');
INSERT INTO inv VALUES ('2024-03-12', 'shop', 25, 1), ('2024-04-02', 'web', 1, 1);
SELECT expect('m', '2024-04-02', '{"amt": 8.25}', '{"via": "web"}') \gset
SELECT create_mart('above', 'SELECT d, sum(amt) AS amt FROM m GROUP BY 1');
ALTER TABLE m RENAME amt TO net;
ALTER TABLE m RENAME d TO day;
ALTER TYPE channel RENAME VALUE 'shop' TO 'store';
\set query 'SELECT d AS day, via AS route, sum(amt) AS revenue, count(*) AS n FROM inv GROUP BY 1, 2'
SELECT create_mart('m', :'query', renames => '{"net": "revenue", "via": "route"}') FROM generate_series(1, 2);
SELECT run('above'), (SELECT state FROM marts WHERE mart = 'above'::regclass);
SELECT grain, published, impact FROM held WHERE mart = 'm'::regclass;
SELECT grain, impact FROM adjustments WHERE mart = 'm'::regclass;
SELECT scope, expected, matches FROM control_totals WHERE mart = 'm'::regclass;
SELECT * FROM reported(NULL::m) ORDER BY 1, 2;
:as_signed;
SELECT DISTINCT measure FROM restatement_impact WHERE mart = 'm'::regclass ORDER BY 1;
SELECT details FROM runs WHERE mart = 'm'::regclass AND action = 'rename' ORDER BY run_id;
SELECT outcome(format('create_mart(%L, %L, renames => %L)', 'm', :'query', given))
FROM unnest(ARRAY['[]', '{"a": 1}', '{"revenue": "typo"}', '{"revenue": "n", "n": "revenue"}']) given;
SELECT create_mart('both', 'SELECT d, 1 AS k, sum(amt) AS amt FROM inv GROUP BY 1 UNION ALL SELECT d, 2, count(*) FROM inv GROUP BY 1',
  grain => '{d, k}');
ALTER TABLE "both" RENAME amt TO figure;
SELECT create_mart('both', query, grain => grain), state FROM marts WHERE mart = '"both"'::regclass;
SELECT drop_mart('both'), drop_mart('above'), count(*) FROM new_audit(), new_alerts() \gset

-- A new measure is filled on the closed date, whose revenue stays as signed.
\set query 'SELECT d AS day, via AS route, sum(amt) AS revenue, count(*) AS n, sum(qty) AS units FROM inv GROUP BY 1, 2'
SELECT create_mart('m', :'query');
TABLE m ORDER BY 1;
SELECT * FROM new_audit();
SELECT impact FROM held WHERE mart = 'm'::regclass;
SELECT count(*) FROM restatement_impact WHERE mart = 'm'::regclass AND measure = 'units';

-- A dropped column is recorded.  It does not count as new when it comes back.
ALTER TABLE m DROP revenue;
SELECT * FROM new_audit();
SELECT * FROM new_alerts() WHERE kind = 'altered';
SELECT create_mart('m', :'query');
SELECT day, revenue FROM m ORDER BY 1;
:as_signed;
SELECT updated FROM release('m', NULL, NULL, 'fill it again');
SELECT count(*) FROM new_audit();

-- dbt changes a column's type by way of a temporary column, late_arrival_aside.  While that exists,
-- changes to the figures are not recorded.  They must be once it goes, even if by a rename.
ALTER TABLE m ADD late_arrival_aside integer, ALTER n TYPE bigint USING n + 1;
ALTER TABLE m RENAME late_arrival_aside TO other;
SELECT action, day, impact -> 'n' FROM new_audit();
ALTER TABLE m DROP other;
SELECT updated FROM release('m', NULL, NULL, 'put it back');
SELECT count(*) > 0 FROM new_audit(), new_alerts();

-- Edits made between drop_mart(keep_table => true) and the next create_mart are recorded.
SELECT drop_mart('m', keep_table => true) \gset
UPDATE m SET revenue = 999 WHERE day = '2024-03-12';
INSERT INTO m (day, route, revenue) VALUES ('2024-03-13', 'web', 1);
SELECT create_mart('m', :'query');
SELECT * FROM new_audit();
SELECT * FROM new_alerts() WHERE kind = 'altered';
:as_signed;

-- A table that takes its place and rounds the figures.
ALTER TABLE m RENAME TO m_old;
CREATE TABLE m (day date, route channel, takings numeric(10, -1), n bigint, units bigint);
SELECT create_mart('m', replace(:'query', 'revenue', 'takings'), renames => '{"revenue": "takings"}');
SELECT * FROM new_audit() WHERE day < '2024-04-01';
SELECT * FROM new_alerts() WHERE kind = 'altered';

-- Dropping the table, and making it again.
DROP TABLE m;
SELECT create_mart('m', replace(:'query', 'revenue', 'takings'));
SELECT * FROM new_audit();
SELECT * FROM new_alerts() WHERE kind IN ('altered', 'refilled');
:as_signed;
SELECT * FROM verify_audit('m', :'digest');

-- A partition of a mart that goes.
CREATE TABLE parts (d date, amt numeric) PARTITION BY RANGE (d);
CREATE TABLE parts_march PARTITION OF parts FOR VALUES FROM ('2024-03-01') TO ('2024-04-01');
CREATE TABLE parts_rest PARTITION OF parts DEFAULT;
SELECT create_mart('parts', 'SELECT d, sum(amt) AS amt FROM inv GROUP BY 1') \gset
SELECT close_period('parts', '2024-03-31'), count(*) FROM new_audit();
ALTER TABLE parts DETACH PARTITION parts_march;
UPDATE parts_march SET amt = 1;
ALTER TABLE parts ATTACH PARTITION parts_march FOR VALUES FROM ('2024-03-01') TO ('2024-04-01');
DROP TABLE parts_march;
SELECT * FROM new_audit();
SELECT * FROM verify_audit('parts');

-- Replacing or removing a control total is recorded.  Stating or repeating one is not.
SELECT expect('parts', '2024-03-12', total) FROM unnest('{"{\"amt\": 1}", "{\"amt\": 1.0}", "{\"amt\": 2}", NULL, NULL}'::jsonb[]) total \g /dev/null
SELECT from_date, details FROM runs WHERE mart = 'parts'::regclass AND action = 'expect' ORDER BY run_id;

DROP SCHEMA :test CASCADE;
