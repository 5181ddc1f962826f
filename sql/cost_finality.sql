-- Holds and control totals cost the touched groups too.
\set test cost_finality
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

INSERT INTO sales SELECT n, '2024-08-01', n % 5, n, 1 FROM generate_series(5001, 7000) n;
ANALYZE sales;
\set by_buyer 'SELECT sold_on, shop, buyer, sum(amount) AS revenue FROM sales GROUP BY 1, 2, 3'

-- A closed date, on which 1,000 differences are held already.
CALL make('closed', :'by_buyer');
SELECT close_period('closed', '2024-08-31') \gset
UPDATE sales SET amount = 2 WHERE id > 6000;
SELECT method, held FROM reconcile('closed');
CREATE VIEW holds AS
SELECT count(*), sum((impact ->> 'revenue')::numeric) AS impact FROM held WHERE mart = 'closed'::regclass;
TABLE holds;

-- One more is held, one grows, and one is taken back.  The table stays as it was published.
INSERT INTO sales VALUES (9000, '2024-08-01', 1, 5001, 10);
SELECT * FROM run();
TABLE holds;
INSERT INTO sales VALUES (9001, '2024-08-01', 1, 6001, 100);
SELECT * FROM run();
TABLE holds;
UPDATE sales SET amount = 1 WHERE id = 6002;
SELECT * FROM run();
TABLE holds;

-- A group that was never published comes and goes.
INSERT INTO sales VALUES (9002, '2024-08-01', 1, 9002, 1000);
SELECT * FROM run();
TABLE holds;
DELETE FROM sales WHERE id = 9002;
SELECT * FROM run();
TABLE holds;
SELECT sum(revenue) FROM closed WHERE sold_on = '2024-08-01';
SELECT updated FROM release('closed', NULL, NULL, 'audited');
SELECT are_alike('TABLE closed', :'by_buyer');
CALL drop_marts();

-- The date's total is 3,109 and shop 1's is 710.  A row breaks both, and its removal mends them.
CALL make('checked', :'by_buyer');
SELECT expect('checked', '2024-08-01', '{"revenue": 3109}'),
       expect('checked', '2024-08-01', '{"revenue": 710}', '{"shop": 1}') \gset
SELECT count(*) FROM reconcile('checked');
CREATE VIEW august AS
SELECT status FROM date_status WHERE mart = 'checked'::regclass AND business_date = '2024-08-01';
TABLE august;
INSERT INTO sales VALUES (9003, '2024-08-01', 1, 5001, 5);
SELECT * FROM run();
TABLE august;
DELETE FROM sales WHERE id = 9003;
SELECT * FROM run();
TABLE august;

-- A row that moves between shops breaks only the shop's total.
UPDATE sales SET shop = 2 WHERE id = 9000;
SELECT * FROM run();
TABLE august;
CALL drop_marts();

-- A date that waits for its total is published by the row that completes it.
CALL make('gated', :'by_buyer', publish => 'when_complete');
SELECT expect('gated', '2024-08-01', '{"revenue": 3111}') \gset
SELECT count(*) FROM reconcile('gated');
INSERT INTO sales VALUES (9004, '2024-08-01', 1, 5001, 1);
SELECT method, changed, facts_read, kept_rows_read FROM run();
INSERT INTO sales VALUES (9005, '2024-08-01', 1, 5001, 1);
SELECT changed, facts_read FROM run();
SELECT are_alike('TABLE gated', format($$ SELECT * FROM (%s) q WHERE sold_on = '2024-08-01' $$, :'by_buyer'));

DROP SCHEMA :test CASCADE;
