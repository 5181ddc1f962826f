-- Each bad argument gets a helpful error and a fitting SQLSTATE, and changes nothing.
CREATE SCHEMA bad_arguments;
SET search_path = bad_arguments, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never

CREATE TABLE sales (
  sold_on date, received_at timestamptz, region text, amount integer, "Day" date, "DAY" date);
CREATE TABLE untracked (d date);
CREATE VIEW a_view AS SELECT * FROM sales;
CREATE UNLOGGED TABLE unlogged (d date);

-- track
SELECT track(NULL, 'sold_on'); \echo :SQLSTATE
SELECT track('sales', NULL); \echo :SQLSTATE
SELECT track('sales', 'sold_at'); \echo :SQLSTATE
SELECT track('sales', 'day'); \echo :SQLSTATE
SELECT track('sales', 'ctid'); \echo :SQLSTATE
SELECT track('sales', 'region'); \echo :SQLSTATE
SELECT track('sales', 'sold_on', arrived_at => 'missing'); \echo :SQLSTATE
SELECT track('sales', 'sold_on', arrived_at => 'amount'); \echo :SQLSTATE
SELECT track('sales', 'sold_on', modified_at => 'region'); \echo :SQLSTATE
SELECT track('sales', 'sold_on', modified_at => 'sold_on'); \echo :SQLSTATE
SELECT track('sales', 'sold_on', late_after => -1); \echo :SQLSTATE
SELECT track('sales', 'sold_on', late_after => NULL); \echo :SQLSTATE
SELECT track('sales', 'sold_on', time_zone => 'Mars/Olympus'); \echo :SQLSTATE
SELECT track('sales', 'sold_on', class_column => 'amount'); \echo :SQLSTATE
SELECT track('sales', 'sold_on', lag_column => 'region'); \echo :SQLSTATE
SELECT track('sales', 'amount', lag_column => 'amount'); \echo :SQLSTATE
SELECT track('a_view', 'sold_on'); \echo :SQLSTATE
SELECT track('unlogged', 'd'); \echo :SQLSTATE
SELECT track(1::oid, 'd'); \echo :SQLSTATE
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid = 'sales'::regclass;

SELECT track('sales', 'sold_on') \gset
\set query 'SELECT sold_on, sum(amount) AS revenue FROM sales GROUP BY 1'
SELECT create_mart('daily', :'query');

-- The other functions on sources
SELECT untrack('untracked'); \echo :SQLSTATE
SELECT untrack('sales'); \echo :SQLSTATE
SELECT touch('untracked'); \echo :SQLSTATE
SELECT touch('sales', '2024-03-02', '2024-03-01'); \echo :SQLSTATE
SELECT * FROM classified(NULL::sales); \echo :SQLSTATE
SELECT * FROM classified(NULL::untracked); \echo :SQLSTATE
SELECT * FROM classified(NULL::integer); \echo :SQLSTATE

-- A query that is not one SELECT
SELECT create_mart('m', NULL); \echo :SQLSTATE
SELECT create_mart('m', ''); \echo :SQLSTATE
SELECT create_mart('m', 'SELEC 1'); \echo :SQLSTATE
SELECT create_mart('m', 'DELETE FROM sales RETURNING *'); \echo :SQLSTATE
SELECT create_mart('m', :'query' || '; DROP TABLE untracked'); \echo :SQLSTATE
SELECT create_mart('m', 'SELECT * INTO copied FROM sales'); \echo :SQLSTATE
SELECT create_mart('m', 'WITH d AS (DELETE FROM sales RETURNING *) TABLE d'); \echo :SQLSTATE
SELECT create_mart('m', 'SELECT sold_on FROM sales FOR UPDATE', grain => '{sold_on}'); \echo :SQLSTATE

-- A query that cannot be kept right
SELECT create_mart('m', 'SELECT missing FROM sales'); \echo :SQLSTATE
SELECT create_mart('m', 'SELECT sold_on, amount FROM sales'); \echo :SQLSTATE
SELECT create_mart('m', 'SELECT sold_on, sum(amount) FROM sales GROUP BY 1, region'); \echo :SQLSTATE
SELECT create_mart('m', 'SELECT sold_on, sum(1), sum(2) FROM sales GROUP BY 1'); \echo :SQLSTATE
SELECT create_mart('m', :'query' || ' HAVING sold_on < current_date'); \echo :SQLSTATE
SELECT create_mart('m', :'query' || ' HAVING max(received_at) < now()'); \echo :SQLSTATE
SELECT create_mart('m', :'query' || ' HAVING random() < 2'); \echo :SQLSTATE
CREATE FUNCTION rate() RETURNS integer STABLE LANGUAGE sql RETURN 1;
SELECT create_mart('m', :'query' || ' HAVING rate() > 0'); \echo :SQLSTATE
INSERT INTO sales (sold_on, amount) VALUES ('2024-03-01', 1), ('2024-03-01', 2);
SELECT create_mart('m', 'SELECT sold_on, amount FROM sales', grain => '{sold_on}'); \echo :SQLSTATE

-- The other arguments of create_mart
SELECT create_mart(NULL, :'query'); \echo :SQLSTATE
SELECT create_mart('', :'query'); \echo :SQLSTATE
SELECT create_mart('daily sales', :'query'); \echo :SQLSTATE
SELECT create_mart('a.b.c.d', :'query'); \echo :SQLSTATE
SELECT create_mart('nowhere.m', :'query'); \echo :SQLSTATE
SELECT create_mart('a_view', :'query'); \echo :SQLSTATE
SELECT create_mart('sales', :'query'); \echo :SQLSTATE
SELECT create_mart('untracked', :'query'); \echo :SQLSTATE
SELECT create_mart('m', :'query', date_column => 'missing'); \echo :SQLSTATE
SELECT create_mart('m', 'SELECT DISTINCT region FROM sales', date_column => 'region'); \echo :SQLSTATE
SELECT create_mart('m', :'query', date_column => 'revenue'); \echo :SQLSTATE
SELECT create_mart('m', :'query', grain => '{missing}'); \echo :SQLSTATE
SELECT create_mart('m', :'query', grain => '{sold_on, NULL}'); \echo :SQLSTATE
SELECT create_mart('m', :'query', every => '-1 minute'); \echo :SQLSTATE
SELECT create_mart('m', :'query', refreshed_column => 'revenue'); \echo :SQLSTATE
SELECT to_regclass('m') IS NULL AS nothing_created;

-- The other functions on marts
SELECT * FROM reconcile('sales'); \echo :SQLSTATE
SELECT * FROM verify('sales'); \echo :SQLSTATE
SELECT * FROM verify(NULL); \echo :SQLSTATE
SELECT * FROM live(NULL::sales); \echo :SQLSTATE
SELECT drop_mart('sales'); \echo :SQLSTATE

-- Not the owner
CREATE ROLE regress_late_arrival_owner;
CREATE ROLE regress_late_arrival_stranger;
ALTER TABLE untracked OWNER TO regress_late_arrival_owner;
ALTER TABLE sales OWNER TO regress_late_arrival_owner;
ALTER TABLE daily OWNER TO regress_late_arrival_owner;
GRANT ALL ON SCHEMA bad_arguments TO regress_late_arrival_stranger;
GRANT SELECT ON sales, daily TO regress_late_arrival_stranger;
SET ROLE regress_late_arrival_stranger;
SELECT track('untracked', 'd'); \echo :SQLSTATE
SELECT untrack('sales'); \echo :SQLSTATE
SELECT touch('sales'); \echo :SQLSTATE
SELECT create_mart('daily', :'query'); \echo :SQLSTATE
SELECT * FROM reconcile('daily'); \echo :SQLSTATE
SELECT drop_mart('daily'); \echo :SQLSTATE
RESET ROLE;

DROP SCHEMA bad_arguments CASCADE;
DROP ROLE regress_late_arrival_owner, regress_late_arrival_stranger;
