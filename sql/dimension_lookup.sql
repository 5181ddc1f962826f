-- A dimension that another tool owns, shaped like a dbt snapshot, and tables that are replaced.
\set test dimension_lookup
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/dimension.sql

CREATE TABLE snapshot (id integer, tier text, dbt_scd_id text, dbt_updated_at timestamp,
                       dbt_valid_from timestamp, dbt_valid_to timestamp);
CREATE TABLE payments (paid_at timestamptz, id integer, amount integer, version text);
\set track_snapshot 'track_dimension(''snapshot'', ''{id}'', ''dbt_scd_id'', inferred => NULL, valid_from => ''dbt_valid_from'', valid_to => ''dbt_valid_to'')'
SELECT track('payments', 'paid_at'), :track_snapshot \gset
SELECT link('payments', 'snapshot', '{id}', 'version') \gset
SELECT create_mart('by_tier', $$
  SELECT paid_at::date AS day, tier, sum(amount) AS paid
  FROM payments LEFT JOIN snapshot ON dbt_scd_id = version GROUP BY 1, 2 $$);

-- A fact waits with a NULL key, and nothing is added to the table, not even an index.
INSERT INTO payments VALUES ('2024-03-01 12:00', 1, 1), ('2024-03-10 12:00', 1, 2), ('2024-03-11 12:00', 2, 4);
SELECT count(version), (SELECT count(*) FROM snapshot), waiting('snapshot'), run('by_tier') FROM payments;
SELECT count(*) FROM pg_index WHERE indrelid = 'snapshot'::regclass;
SELECT outcome($$merge_dimension('snapshot', 'payments')$$);

-- The member's arrival is seen in the transaction that missed it.
BEGIN;
INSERT INTO payments VALUES ('2024-03-02 12:00', 1, 8);
INSERT INTO snapshot VALUES (1, 'free', 'v1', NULL, '2024-03-02', NULL);
INSERT INTO payments VALUES ('2024-03-02 13:00', 1, 16) RETURNING version;
COMMIT;
SELECT run('by_tier');

-- One MERGE ends a version and begins the next.
MERGE INTO snapshot s USING (VALUES ('v1'), ('v2')) v (id) ON dbt_scd_id = v.id
WHEN MATCHED THEN UPDATE SET dbt_valid_to = '2024-03-10 12:00'
WHEN NOT MATCHED THEN INSERT VALUES (1, 'paid', v.id, NULL, '2024-03-10 12:00', NULL);
SELECT run('by_tier');
TABLE by_tier ORDER BY 1;

-- A replacement of the dimension inherits its links and marts.
CREATE TABLE rebuilt (LIKE snapshot);
INSERT INTO rebuilt VALUES (1, 'gold', 'w1', NULL, '2024-01-01', NULL), (2, 'free', 'w2', NULL, '2024-01-01', NULL);
BEGIN;
ALTER TABLE snapshot RENAME TO snapshot_backup;
ALTER TABLE rebuilt RENAME TO snapshot;
SELECT :track_snapshot \gset
DROP TABLE snapshot_backup CASCADE;
COMMIT;
INSERT INTO payments VALUES ('2024-03-11 13:00', 2, 32) RETURNING version;
SELECT updated FROM reconcile('by_tier');
TABLE by_tier ORDER BY 1;

-- So does a replacement of the facts.
CREATE TABLE rebuilt AS SELECT paid_at, id, amount, NULL::text AS version FROM payments WHERE amount < 8;
BEGIN;
ALTER TABLE payments RENAME TO payments_backup;
ALTER TABLE rebuilt RENAME TO payments;
SELECT track('payments', 'paid_at') \gset
DROP TABLE payments_backup CASCADE;
COMMIT;
SELECT updated FROM reconcile('by_tier');
TABLE by_tier ORDER BY 1;

-- While the dimension is gone, facts are still taken.  They are resolved when it is back.
SELECT drop_mart('by_tier') \gset
DROP TABLE snapshot;
INSERT INTO payments VALUES ('2024-03-12', 2, 64) RETURNING version;
CREATE TABLE snapshot (dbt_valid_to timestamp, dbt_valid_from timestamp, dbt_scd_id text, id integer);
INSERT INTO snapshot VALUES (NULL, '2024-01-01', 'x2', 2);
SELECT :track_snapshot \gset
INSERT INTO payments VALUES ('2024-03-13', 2, 128);
SELECT amount, version FROM payments ORDER BY 1;

-- The rows of a partition that is attached are resolved.
CREATE TABLE refunds (day date, id integer, version text) PARTITION BY RANGE (day);
SELECT track('refunds', 'day'), link('refunds', 'snapshot', '{id}', 'version') \gset
CREATE TABLE refunds_all AS SELECT date '2024-03-01' AS day, 2 AS id, NULL::text AS version;
ALTER TABLE refunds ATTACH PARTITION refunds_all DEFAULT;
TABLE refunds;

DROP SCHEMA :test CASCADE;
