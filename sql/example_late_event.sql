-- One late event corrects its day, and only its day.
CREATE SCHEMA example_late_event;
SET search_path = example_late_event, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never

CREATE TABLE events (happened_on date, arrived_on date, value integer);
INSERT INTO events VALUES ('2026-10-04', '2026-10-04', 10), ('2026-10-05', '2026-10-05', 20);
SELECT track('events', 'happened_on', arrived_at => 'arrived_on') \gset
SELECT create_mart('totals', 'SELECT happened_on, sum(value) AS total FROM events GROUP BY 1');
TABLE totals ORDER BY 1;

INSERT INTO events VALUES ('2026-10-04', '2026-10-05', 5);
SELECT business_date FROM pending WHERE mart = 'totals'::regclass;
SELECT mart, dates, inserted, updated, deleted, held FROM reconcile('totals');
TABLE totals ORDER BY 1;

-- A second run has nothing to do, and is not recorded.
SELECT * FROM reconcile('totals');
SELECT dates, inserted, updated, deleted FROM runs WHERE mart = 'totals'::regclass ORDER BY run_id;
SELECT business_date, change, before, after FROM audit WHERE mart = 'totals'::regclass;

DROP SCHEMA example_late_event CASCADE;
