-- completeness() and suggest_horizon(), on arrivals that are few enough to work out directly.
CREATE SCHEMA completeness;
SET search_path = completeness, late_arrival;
SET datestyle = ISO;
\pset null NULL

CREATE TABLE claims (day date, received date, amount numeric, note text);
SELECT track('claims', 'day', arrived_at => 'received') \gset
SELECT * FROM completeness('claims');
SELECT suggest_horizon('claims');

-- The factors are (8 + 16) / (5 + 7) = 2 and 10 / 8 = 1.25.
INSERT INTO claims
SELECT date '2024-03-01' + day, date '2024-03-01' + day + lag, 2.5
FROM (VALUES (0, 0, 5), (0, 1, 3), (0, 2, 2), (1, 0, 7), (1, 1, 9), (2, 0, 2)) AS v (day, lag, n),
     generate_series(1, n);
SELECT * FROM completeness('claims', '2024-03-03');
SELECT * FROM completeness('claims', '2024-03-03', 'AMOUNT');

-- Two dates are too little history. By today, nothing more has come.
SELECT * FROM completeness('claims', '2024-03-02');
SELECT * FROM completeness('claims');

-- Backfill and undated rows change nothing, even beside rows of the same date and arrival.
BEGIN;
SET LOCAL late_arrival.backfill = on;
INSERT INTO claims VALUES ('2024-03-01', '2024-03-03', 2.5), ('2024-02-01', '2024-03-03', 900);
COMMIT;
INSERT INTO claims VALUES (NULL, '2024-03-02', 1), ('infinity', '2024-03-02', 1);
SELECT * FROM completeness('claims', '2024-03-03');
SELECT * FROM completeness('claims', '2024-03-03', 'amount');

-- Of 28 writes, 14 have lag 0 and 26 at most lag 1. They are too few to speak of 99%.
SELECT suggest_horizon('claims', 0.5) AS half, suggest_horizon('claims', 0.9) AS most,
       suggest_horizon('claims') AS nearly_all;

-- Updates and deletes count, with their lag when they were made.
UPDATE claims SET note = 'checked' WHERE day = '2024-03-03';
SELECT suggest_horizon('claims', 0.9) AS most;
DELETE FROM claims WHERE day = '2024-03-03';
SELECT suggest_horizon('claims', 0.9) > 300 AS reaches_the_changes;

-- Days are those of the source's zone, and integer keys are dates.
CREATE TABLE keyed (day integer, received timestamptz);
SELECT track('keyed', 'day', arrived_at => 'received', time_zone => 'Asia/Tokyo') \gset
INSERT INTO keyed VALUES (20240301, '2024-03-01 14:59+00'), (20240301, '2024-03-01 15:00+00'),
                         (-1, '2024-03-01 00:00+00');
SELECT * FROM completeness('keyed', '2024-03-01');

-- Without arrived_at, rows arrive when they are written. One day of that shows no pattern.
CREATE TABLE plain (day date, amount numeric);
SELECT track('plain', 'day', time_zone => 'Pacific/Kiritimati') \gset
INSERT INTO plain VALUES ('2024-03-01', 1), ('2024-03-02', 1), ('2024-03-03', 1), ('2024-03-03', 1);
UPDATE plain SET amount = 2;
SELECT * FROM completeness('plain');

-- Bad arguments.
CREATE TABLE untracked (day date);
SELECT * FROM completeness('untracked');
SELECT * FROM completeness(NULL);
SELECT * FROM completeness('claims', 'infinity');
SELECT * FROM completeness('claims', measure => 'note');
SELECT * FROM completeness('plain', measure => 'amount');
SELECT suggest_horizon('claims', 99);
\set VERBOSITY sqlstate
SELECT * FROM completeness('claims', measure => 'missing');
SELECT suggest_horizon('claims', 0);
SELECT suggest_horizon('claims', 'NaN');
SELECT suggest_horizon('claims', NULL);

-- The caller must be able to read every row and column.
CREATE ROLE regress_estimator;
GRANT USAGE ON SCHEMA completeness TO regress_estimator;
GRANT SELECT (day, received) ON claims TO regress_estimator;
GRANT SELECT ON keyed, plain TO regress_estimator;
ALTER TABLE plain ENABLE ROW LEVEL SECURITY;
SET ROLE regress_estimator;
SELECT * FROM completeness('claims');
SELECT suggest_horizon('plain');
SELECT so_far FROM completeness('keyed');
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA completeness CASCADE;
DROP ROLE regress_estimator;
