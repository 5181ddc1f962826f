-- Bad arguments and missing privileges.
\set test finality_refusals
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

INSERT INTO sales VALUES ('2024-03-01', 10);
SELECT create_mart('daily', 'SELECT sold_on, store, sum(amount) AS revenue FROM sales GROUP BY 1, 2');
SELECT create_mart('dateless', 'SELECT store, sum(amount) AS revenue FROM sales GROUP BY 1');
\set ECHO none
SELECT statement || E'\n  ' || outcome(statement) FROM unnest(ARRAY[
  $$create_mart('m', 'TABLE daily', horizon => -1)$$,
  $$create_mart('m', 'TABLE daily', past_horizon => 'drop')$$,
  $$create_mart('m', 'TABLE daily', publish => 'never')$$,
  $$create_mart('m', 'TABLE daily', expected_scopes => 0)$$,
  $$create_mart('m', 'TABLE daily', closed_through => 'infinity')$$,
  $$create_mart('m', 'TABLE dateless', horizon => 1)$$,
  $$close_period('sales', '2024-03-31')$$,
  $$close_period('dateless', '2024-03-31')$$,
  $$close_period('daily', NULL)$$,
  $$close_period('daily', 'infinity')$$,
  $$reopen('daily', '2024-03-01', NULL)$$,
  $$release('daily', '2024-03-01', '2024-03-31', ' ')$$,
  $$release('daily', '2024-03-31', '2024-03-01', 'backwards')$$,
  $$retire('daily', '2024-03-01')$$,
  $$retire('sales', 'infinity')$$,
  $$retire('sales', '2024-03-01')$$,
  $$expect('daily', '2024-03-01', '[]')$$,
  $$expect('daily', '2024-03-01', '{}')$$,
  $$expect('daily', '2024-03-01', '{"profit": 1}')$$,
  $$expect('daily', '2024-03-01', '{"store": 1}')$$,
  $$expect('daily', '2024-03-01', '{"revenue": "1"}')$$,
  $$expect('daily', '2024-03-01', '{"revenue": 1}', '{"revenue": 1}')$$,
  $$expect('daily', '2024-03-01', '{"revenue": 1}', '{}', '{"revenue": -1}')$$,
  $$expect('daily', 'infinity', '{"revenue": 1}')$$,
  $$as_of(NULL::sales, now())$$,
  $$as_of(NULL::daily, NULL)$$,
  $$as_of_run(NULL::daily, -1)$$,
  $$why_changed('sales', NULL, NULL)$$,
  $$why_changed('daily', '2024-03-31', '2024-03-01')$$]) statement;
\set ECHO all
SELECT action FROM runs WHERE mart = 'daily'::regclass;
SELECT count(*) FROM control_totals;
SELECT drop_mart('dateless') \gset

-- An owner decides, a reader of the mart reads, and anyone else sees nothing.
CREATE ROLE regress_finality_owner;
CREATE ROLE regress_finality_reader;
GRANT USAGE, CREATE ON SCHEMA :test TO PUBLIC;
CREATE FUNCTION abilities() RETURNS text LANGUAGE sql AS $f$
  SELECT string_agg(split_part(statement, '(', 1) || ' ' || split_part(outcome(statement), ' ', 1), ', ')
  FROM unnest(ARRAY[
    $$close_period('wages', '2024-03-31')$$, $$release('wages', NULL, NULL, 'approved')$$,
    $$reopen('wages', '2024-04-01', 'recount')$$, $$retire('pay', '2024-01-01')$$,
    $$expect('wages', '2024-04-01', '{"total": 1}')$$, $$as_of(NULL::wages, 'infinity')$$,
    $$why_changed('wages', NULL, NULL)$$]) statement $f$;
CREATE VIEW seen WITH (security_invoker) AS
SELECT (SELECT count(*) FROM held) AS held, (SELECT count(*) FROM date_status) AS dates,
       (SELECT count(*) FROM control_totals) AS totals, (SELECT count(*) FROM restatements) AS restated;
GRANT SELECT ON seen TO PUBLIC;

SET ROLE regress_finality_owner;
CREATE TABLE pay AS SELECT date '2024-03-01' AS paid_on, 10 AS amount;
SELECT track('pay', 'paid_on') \gset
SELECT create_mart('wages', 'SELECT paid_on, sum(amount) AS total FROM pay GROUP BY 1');
INSERT INTO pay VALUES ('2024-03-01', 1);
SELECT abilities();
INSERT INTO pay VALUES ('2024-03-01', 2);
SELECT run('wages');
TABLE seen;
SELECT causes FROM why_changed('wages', NULL, NULL);

SET ROLE regress_finality_reader;
SELECT abilities();
TABLE seen;

RESET ROLE;
GRANT SELECT ON wages TO regress_finality_reader;
SET ROLE regress_finality_reader;
SELECT abilities();
TABLE seen;
SELECT causes FROM why_changed('wages', NULL, NULL);

-- History does not get round row security.
RESET ROLE;
ALTER TABLE wages ENABLE ROW LEVEL SECURITY;
SET ROLE regress_finality_reader;
SELECT abilities();
TABLE seen;
RESET ROLE;
DROP OWNED BY regress_finality_owner, regress_finality_reader CASCADE;
DROP ROLE regress_finality_owner, regress_finality_reader;

DROP SCHEMA :test CASCADE;
