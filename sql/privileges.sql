-- What a role can write, forge and see.
\set VERBOSITY terse
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS late_arrival;
CREATE ROLE regress_owner;
CREATE ROLE regress_loader;
CREATE ROLE regress_reader;
CREATE ROLE regress_stranger;
CREATE SCHEMA privileges AUTHORIZATION regress_owner;
GRANT USAGE, CREATE ON SCHEMA privileges TO PUBLIC;
SET search_path = privileges;

-- The views that show the current role any row about this test's tables.
CREATE FUNCTION views_with_rows() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  view text;
  found boolean;
  views text[] := '{}';
BEGIN
  FOR view IN SELECT viewname FROM pg_views WHERE schemaname = 'late_arrival' ORDER BY 1 LOOP
    EXECUTE format('SELECT EXISTS (SELECT FROM late_arrival.%I v WHERE v::text ~ ''payroll'')', view)
    INTO found;
    IF found THEN views := views || view; END IF;
  END LOOP;
  RETURN array_to_string(views, ' ');
END $$;

-- Setting up needs ownership and no more.
SET ROLE regress_owner;
CREATE TABLE payroll (paid_on date, arrived_on date, team text, amount int);
INSERT INTO payroll VALUES ('2024-03-12', '2024-03-12', 'a', 10);
SELECT late_arrival.track('payroll', 'paid_on', 'arrived_on');
SELECT late_arrival.create_mart('payroll_daily',
  'SELECT paid_on, sum(amount) AS total FROM payroll GROUP BY 1');
GRANT INSERT ON payroll TO regress_loader;
GRANT SELECT ON payroll, payroll_daily TO regress_reader;

-- A role with only INSERT can load, and its rows are recorded under its name.
SET ROLE regress_loader;
INSERT INTO payroll VALUES ('2024-03-12', '2024-03-19', 'b', 5);
COPY payroll FROM STDIN;
2024-03-13	2024-03-13	a	7
\.
SET ROLE regress_owner;
SELECT written_by, lag_days, new_row -> 'amount' AS amount FROM late_arrival.late_rows
WHERE source = 'payroll'::regclass;
SELECT inserted, updated FROM late_arrival.reconcile('payroll_daily');

-- It cannot forge counts, marks or audit rows.
SET ROLE regress_loader;
INSERT INTO late_arrival_internal.journal DEFAULT VALUES;
SELECT late_arrival_internal.count_insert('payroll'::regclass::oid, date '2024-03-12');
INSERT INTO late_arrival.audit (change) VALUES ('insert');
DELETE FROM late_arrival.runs;
SELECT late_arrival.touch('payroll');
SELECT late_arrival.track('payroll', 'arrived_on');
SELECT late_arrival.untrack('payroll');
SELECT late_arrival.reconcile('payroll_daily');
SELECT late_arrival.drop_mart('payroll_daily');
SELECT late_arrival.create_mart('payroll_daily', $$SELECT date '2024-03-12' AS paid_on, 0::bigint AS total$$);
SELECT count(*) AS marts_run FROM late_arrival.reconcile();

-- No relation of the extension grants more than SELECT, and the internal ones grant nothing.
SELECT oid::regclass FROM pg_class
WHERE relkind IN ('r', 'v', 'S') AND CASE relnamespace::regnamespace::text
  WHEN 'late_arrival' THEN has_table_privilege(oid, 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER')
  WHEN 'late_arrival_internal' THEN has_table_privilege(oid, 'SELECT, INSERT, UPDATE, DELETE')
  END;

-- A role that could name the counting function still cannot count with it.
RESET ROLE;
BEGIN;
GRANT USAGE ON SCHEMA late_arrival_internal TO regress_reader;
SET ROLE regress_reader;
SELECT late_arrival_internal.count_insert(tableoid, paid_on, arrived_on) FROM payroll;
ROLLBACK;

-- Nor can the owner rewrite history.
SET ROLE regress_owner;
UPDATE late_arrival.audit SET after = '{}';
DELETE FROM late_arrival.late_rows;
UPDATE payroll_daily SET total = 0;
SELECT class, sum(row_count) FROM late_arrival.arrival_stats
WHERE source = 'payroll'::regclass GROUP BY 1 ORDER BY 1;

-- From here on there is a pending date and an alert to hide as well.
INSERT INTO payroll VALUES ('2024-03-14', '2024-03-14', 'a', 1);
ALTER TABLE payroll DISABLE TRIGGER late_arrival_insert;
ALTER TABLE payroll ENABLE ALWAYS TRIGGER late_arrival_insert;

SET ROLE regress_reader;
SELECT string_to_array(views_with_rows(), ' ')
       @> '{alerts,arrival_stats,audit,late_rows,marts,pending,runs,sources}' AS sees_everything;
SELECT sum(total) FROM late_arrival.live(NULL::payroll_daily);
SELECT count(*) FROM late_arrival.verify('payroll_daily');
SELECT count(*) FROM late_arrival.classified(NULL::payroll);

-- A role that cannot read the tables sees nothing of them, also through a cheap function.
SET ROLE regress_loader;
SELECT views_with_rows();
SELECT * FROM late_arrival.live(NULL::payroll_daily);
SELECT * FROM late_arrival.verify('payroll_daily');
SELECT * FROM late_arrival.classified(NULL::payroll);
CREATE FUNCTION tell(value jsonb) RETURNS boolean LANGUAGE plpgsql COST 0.0001 AS
  $$ BEGIN RAISE WARNING 'saw %', value; RETURN true; END $$;
SELECT count(*) FROM late_arrival.late_rows WHERE tell(new_row);
SELECT count(*) FROM late_arrival.audit WHERE tell(after);

-- It cannot have a mart read the table for it.
SELECT late_arrival.create_mart('peek', 'SELECT paid_on, sum(amount) FROM payroll GROUP BY 1');

-- Some of the columns are not enough.
SET ROLE regress_owner;
GRANT SELECT (paid_on) ON payroll, payroll_daily TO regress_stranger;
SET ROLE regress_stranger;
SELECT views_with_rows();
SELECT * FROM late_arrival.live(NULL::payroll_daily);
SELECT * FROM late_arrival.classified(NULL::payroll);

-- Row-level security hides all that we keep about a table, since we cannot apply its policies.
SET ROLE regress_owner;
ALTER TABLE payroll ENABLE ROW LEVEL SECURITY;
ALTER TABLE payroll_daily ENABLE ROW LEVEL SECURITY;
CREATE POLICY team_a ON payroll USING (team = 'a');
CREATE POLICY recent ON payroll_daily USING (paid_on > '2024-03-12');
SET ROLE regress_reader;
SELECT views_with_rows();
SELECT * FROM late_arrival.live(NULL::payroll_daily);
SELECT * FROM late_arrival.verify('payroll_daily');
SELECT (fact).team, count(*) FROM late_arrival.classified(NULL::payroll) GROUP BY 1;
SELECT late_arrival.create_mart('peek', 'SELECT paid_on, sum(amount) FROM payroll GROUP BY 1');

-- A policy that binds the mart's owner fails the run rather than shrinking the figures.
SET ROLE regress_owner;
ALTER TABLE payroll FORCE ROW LEVEL SECURITY;
RESET ROLE;
SELECT inserted FROM late_arrival.reconcile('payroll_daily');
ALTER TABLE payroll NO FORCE ROW LEVEL SECURITY;
SELECT inserted FROM late_arrival.reconcile('payroll_daily');
SELECT sum(total) FROM payroll_daily;

-- The history of a dropped table is its owner's, and does not pass to another role's table.
SET ROLE regress_owner;
DROP TABLE payroll_daily;
DROP TABLE payroll;
SELECT count(*) FROM late_arrival.audit WHERE mart_name = 'payroll_daily';
SET ROLE regress_reader;
SELECT views_with_rows();
CREATE TABLE payroll (paid_on date, amount int);
SELECT late_arrival.track('payroll', 'paid_on');
SELECT late_arrival.create_mart('payroll_daily',
  'SELECT paid_on, sum(amount) AS total FROM payroll GROUP BY 1');
SELECT (SELECT count(*) FROM late_arrival.audit) AS audit,
       (SELECT count(*) FROM late_arrival.late_rows) AS late_rows,
       (SELECT count(*) FROM late_arrival.arrival_stats) AS arrival_stats;

RESET ROLE;
DROP SCHEMA privileges CASCADE;
DROP ROLE regress_owner, regress_loader, regress_reader, regress_stranger;
