-- Who may decide, and what a mart forgets.
\set test finality_approvers
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

CREATE ROLE regress_etl;
CREATE ROLE regress_finance;
CREATE ROLE regress_member IN ROLE regress_finance;
CREATE ROLE regress_other;
GRANT USAGE, CREATE ON SCHEMA :test TO PUBLIC;
ALTER TABLE sales OWNER TO regress_etl;
SET ROLE regress_etl;
INSERT INTO sales VALUES ('2024-03-10', 100);
SELECT create_mart('daily', :'daily');
SELECT create_mart('above', 'SELECT sold_on, sum(revenue) AS revenue FROM daily GROUP BY 1');
SELECT outcome($$set_approvers('above', '{regress_etl}')$$), outcome($$set_approvers('above', '{NULL}')$$);
SELECT set_approvers('above', '{regress_finance, regress_finance}') \gset
SELECT approvers FROM marts WHERE mart = 'above'::regclass;
RESET ROLE;
CREATE FUNCTION tries() RETURNS SETOF text LANGUAGE sql AS $f$
  SELECT DISTINCT outcome(call) FROM unnest(ARRAY[
    $$close_period('above', '2024-03-31')$$, $$close_all('{above}', '2024-03-31')$$,
    $$reopen('above', '2024-03-01', 'r')$$, $$release('above', NULL, NULL, 'r')$$, $$waive('above', NULL, NULL, 'r')$$,
    $$carry_forward('above', NULL, NULL, '2024-04-01', 'r')$$, $$set_approvers('above', NULL)$$,
    $$drop_mart('above', forget => true)$$]) call $f$;

-- The owner may not decide, even as a member of the approving role, or by way of create_mart.
GRANT regress_finance TO regress_etl;
SET ROLE regress_etl;
SELECT tries();
SELECT outcome(format($$create_mart('above', 'SELECT sold_on, sum(revenue) AS revenue FROM daily GROUP BY 1', %s)$$, more))
FROM unnest(ARRAY[$$closed_through => '2024-03-31'$$, $$past_horizon => 'restate'$$, $$period => '1 year'$$, 'every => NULL']) more;
INSERT INTO sales VALUES ('2024-03-10', 1);
SET ROLE regress_other;
SELECT tries();

-- An approver owns nothing, and its close still brings the marts up to date.
SET SESSION AUTHORIZATION regress_member;
SELECT close_period('above', '2024-03-31', 'as a member') \gset
SET ROLE regress_finance;
SELECT close_period('above', '2024-04-30', 'as the group') \gset
SELECT outcome($$close_all('{above, daily}', '2024-05-31')$$);
RESET SESSION AUTHORIZATION;
TABLE above;
SELECT run_by, session_by, reason FROM runs WHERE mart = 'above'::regclass AND action = 'close' ORDER BY run_id;

-- A cascade needs the right to decide above.  Someone who cannot read a mart is told no figure.
SET ROLE regress_etl;
SELECT close_period('daily', '2024-03-31') \gset
INSERT INTO sales VALUES ('2024-03-10', 20);
SELECT outcome($$release('daily', NULL, NULL, 'r', cascade => true)$$), (SELECT revenue FROM daily);
SELECT updated FROM release('daily', NULL, NULL, 'below');
SET ROLE regress_member;
SELECT waive('above', NULL, NULL, 'r', expected_impact => '{"revenue": 1}');
SELECT carry_forward('above', NULL, NULL, '2024-05-01', 'by an approver');
SELECT outcome($$reported(NULL::above)$$), outcome($$audit_digest('above')$$), outcome($$verify_audit('above')$$),
       outcome($$archive_audit('above', now(), 'mine')$$);

-- The views show it nothing, not even through a function that looks at every row.
CREATE FUNCTION peek(anyelement) RETURNS boolean LANGUAGE plpgsql COST 0.0001 AS $$
BEGIN RAISE WARNING 'saw %', $1; RETURN true; END $$;
SELECT (SELECT count(*) FROM runs WHERE peek(reason)) + (SELECT count(*) FROM audit WHERE peek(after))
       + (SELECT count(*) FROM restatements WHERE peek(impact) AND peek(business_date) AND peek(reason))
       + (SELECT count(*) FROM restatement_impact WHERE peek(business_date) AND peek(net))
       + (SELECT count(*) FROM date_status WHERE peek(business_date)) + (SELECT count(*) FROM held WHERE peek(impact))
       + (SELECT count(*) FROM adjustments WHERE peek(impact)) + (SELECT count(*) FROM closes WHERE peek(reason));

-- Approvers, closes and adjustments pass to the next mart of the name, unless it is forgotten.
SET ROLE regress_etl;
SELECT expect('above', '2024-05-01', '{"revenue": 0}') \gset
SELECT drop_mart('above', keep_table => true) \gset
SELECT create_mart('above', 'SELECT sold_on, sum(revenue) AS revenue FROM daily GROUP BY 1');
CREATE VIEW inherited AS
SELECT closed_through, approvers, (SELECT count(*) FROM closes c WHERE c.mart = m.mart) AS closes,
       (SELECT count(*) FROM adjustments a WHERE a.mart = m.mart) AS adjustments,
       (SELECT count(*) FROM held h WHERE h.mart = m.mart) AS held,
       (SELECT count(*) FROM control_totals t WHERE t.mart = m.mart) AS totals
FROM marts m WHERE mart::text = 'above';
TABLE inherited;
SET ROLE regress_member;
SELECT drop_mart('above', forget => true) \gset
SET ROLE regress_etl;
SELECT create_mart('above', 'SELECT sold_on, sum(revenue) AS revenue FROM daily GROUP BY 1');
TABLE inherited;
SELECT * FROM reported(NULL::above);
SELECT action, run_by FROM runs WHERE mart = 'above'::regclass AND action <> 'reconcile' ORDER BY run_id;
SELECT * FROM verify_audit('above');
RESET ROLE;

DROP SCHEMA :test CASCADE;
DROP ROLE regress_etl, regress_finance, regress_member, regress_other;
