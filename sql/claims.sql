-- claim_dates gives each consumer the dates touched since its last committed claim.
CREATE SCHEMA claims;
SET search_path = claims;
SET DateStyle = ISO;
SET client_min_messages = warning;
\pset format unaligned
\pset tuples_only on
\pset null undated
\set VERBOSITY terse

CREATE TABLE sales (day date, amount integer);
INSERT INTO sales VALUES ('2024-03-01', 1), ('2024-03-05', 1), (NULL, 1);
SELECT late_arrival.track('sales', 'day') \gset
\set claim 'SELECT * FROM late_arrival.claim_dates(''sales'', ''model'')'

-- All dates, then none.
:claim;
:claim;

-- The same dates throughout a transaction.  What comes meanwhile waits for the next.
INSERT INTO sales VALUES ('2024-03-02', 1);
BEGIN;
:claim;
INSERT INTO sales VALUES ('2024-03-03', 1);
:claim;
COMMIT;

-- A rollback gives them back, and so does one to a savepoint.
BEGIN;
:claim;
ROLLBACK;
BEGIN;
SAVEPOINT before_claim;
:claim;
ROLLBACK TO before_claim;
COMMIT;
:claim;

-- Consumers do not share, and a moved row touches both its dates.
SELECT count(*) FROM late_arrival.claim_dates('sales', 'other');
UPDATE sales SET day = '2024-03-09' WHERE day = '2024-03-05';
:claim;
SELECT count(*) FROM late_arrival.claim_dates('sales', 'other');

-- Dates that lost their rows are given too, also when the table is replaced.
ALTER TABLE sales RENAME TO backup;
CREATE TABLE sales AS SELECT date '2024-04-01' AS day, 1 AS amount;
SELECT late_arrival.track('sales', 'day') \gset
DROP TABLE backup;
:claim;
SELECT late_arrival.touch('sales', '2024-03-04', '2024-03-31') \gset
:claim;

-- A dropped consumer starts again.
SELECT late_arrival.drop_consumer('sales', 'model') \gset
SELECT consumer FROM late_arrival.consumers WHERE source = 'sales'::regclass;
:claim;

-- A preview uses nothing up.  Confirming takes what this transaction previewed, and no more.
\set preview 'SELECT * FROM late_arrival.preview_dates(''sales'', ''model'')'
\set confirm 'SELECT FROM late_arrival.confirm_dates(''model'')'
INSERT INTO sales VALUES ('2024-04-03', 1);
:preview;
:confirm;
BEGIN;
:preview;
SAVEPOINT before_confirming;
:confirm;
ROLLBACK TO before_confirming;
COMMIT;
BEGIN;
:preview;
INSERT INTO sales VALUES ('2024-04-04', 1);
SAVEPOINT before_confirming;
:confirm;
ROLLBACK TO before_confirming;
:confirm;
COMMIT;
BEGIN;
:preview;
:claim;
COMMIT;
:preview;

-- A new consumer is owed every date until it has confirmed them.
SELECT count(*) FROM late_arrival.preview_dates('sales', 'hesitant');
SELECT count(*) FROM late_arrival.claim_dates('sales', 'hesitant');

-- A consumer that is named after a registered model is dropped when that table is dropped or
-- renamed.  It stays if the renaming transaction has previewed its dates, as a full refresh does.
CREATE SCHEMA claims_blue CREATE TABLE swapped ();
CREATE TABLE dropped ();
CREATE TABLE renamed ();
CREATE TABLE refreshed ();
CREATE TABLE unregistered ();
SELECT count(*) FROM unnest('{claims.dropped, claims.renamed, claims.refreshed, claims.unregistered,
                              claims_blue.swapped}'::text[]) name,
                     late_arrival.claim_dates('sales', name);
SELECT count(late_arrival.register_model(model, 'a project'))
FROM unnest('{dropped, renamed, refreshed, claims_blue.swapped}'::regclass[]) model;
SELECT * FROM late_arrival.models ORDER BY model_name;
DROP TABLE dropped, unregistered;
ALTER TABLE renamed RENAME TO otherwise;
ALTER SCHEMA claims_blue RENAME TO claims_green;
BEGIN;
SELECT count(*) FROM late_arrival.preview_dates('sales', 'claims.refreshed');
ALTER TABLE refreshed RENAME TO old_refreshed;
COMMIT;
SELECT consumer FROM late_arrival.consumers WHERE consumer LIKE 'claims%' ORDER BY 1;
SELECT count(*) FROM late_arrival.models;
DROP SCHEMA claims_green CASCADE;

CREATE ROLE regress_claimant;
GRANT USAGE ON SCHEMA claims TO regress_claimant;
SET ROLE regress_claimant;
SELECT late_arrival.claim_dates('sales', 'mine');
RESET ROLE;
GRANT SELECT ON sales TO regress_claimant;
SET ROLE regress_claimant;
:claim;
SELECT late_arrival.drop_consumer('sales', 'model');
SELECT late_arrival.claim_dates('sales', 'mine');
:preview;
SELECT late_arrival.register_model('sales', 'mine');
RESET ROLE;
-- Dropping this table would drop another role's consumer.
CREATE TABLE unregistered ();
ALTER TABLE unregistered OWNER TO regress_claimant;
SET ROLE regress_claimant;
SELECT late_arrival.register_model('unregistered', 'mine');
RESET ROLE;

SELECT late_arrival.drop_consumer('sales', 'nobody');
SELECT late_arrival.claim_dates('sales', '');
WITH added AS (INSERT INTO sales VALUES ('2024-04-02', 1) RETURNING day)
SELECT late_arrival.claim_dates('sales', 'model') FROM added;
ALTER TABLE sales DISABLE TRIGGER ALL;
:claim;

DROP SCHEMA claims CASCADE;
DROP ROLE regress_claimant;
