-- Insight ---------------------------------------------------------------------------------------

CREATE FUNCTION late_arrival.nowcast(
  source regclass, as_of date = NULL, measure text = NULL, level numeric = 0.8)
RETURNS TABLE (business_date date, so_far numeric, expected numeric, low numeric, high numeric)
AS 'MODULE_PATHNAME', 'late_arrival_nowcast' LANGUAGE c STABLE ROWS 14;
COMMENT ON FUNCTION late_arrival.nowcast IS
  'forecasts the final figure of each recent business date, with an interval';

CREATE FUNCTION late_arrival.backtest(source regclass, measure text = NULL, level numeric = 0.8)
RETURNS TABLE (age integer, estimates bigint, raw_error numeric, error numeric, coverage numeric)
AS 'MODULE_PATHNAME', 'late_arrival_backtest' LANGUAGE c STABLE ROWS 14;
COMMENT ON FUNCTION late_arrival.backtest IS
  'replays a source''s history, and says how good nowcast would have been at each age';

CREATE FUNCTION late_arrival.completeness(source regclass, as_of date = NULL, measure text = NULL)
RETURNS TABLE (business_date date, so_far numeric, expected numeric, fraction numeric)
AS 'MODULE_PATHNAME', 'late_arrival_completeness' LANGUAGE c STABLE;
COMMENT ON FUNCTION late_arrival.completeness IS
  'estimates how much of each business date has arrived, by the chain ladder';

CREATE FUNCTION late_arrival.suggest_horizon(source regclass, coverage numeric = 0.99)
RETURNS integer AS 'MODULE_PATHNAME', 'late_arrival_suggest_horizon' LANGUAGE c STABLE;
COMMENT ON FUNCTION late_arrival.suggest_horizon IS
  'the fewest days within which this share of a source''s inserts, updates and deletes came';

CREATE VIEW late_arrival.mart_sources WITH (security_barrier) AS
WITH RECURSIVE input (mart_id, table_id) AS (
  SELECT m.mart_id, s.source_id
  FROM late_arrival_internal.mart m
  JOIN late_arrival_internal.subscription s ON s.consumer_id = m.mart_id
  UNION
  SELECT i.mart_id, s.source_id
  FROM input i
  JOIN late_arrival_internal.subscription s ON s.consumer_id = i.table_id)
SELECT m.relation AS mart, t.relation AS source
FROM input i
JOIN late_arrival_internal.source s ON s.source_id = i.table_id
JOIN late_arrival_internal.readable_table m ON m.table_id = i.mart_id
JOIN late_arrival_internal.readable_table t ON t.table_id = i.table_id
WHERE s.business_date IS NOT NULL
  AND NOT EXISTS (SELECT FROM late_arrival_internal.mart WHERE mart_id = i.table_id);
COMMENT ON VIEW late_arrival.mart_sources IS
  'the tracked tables that each mart reads, directly or through other marts';

-- The inserts, updates and deletes that have a meaningful lag: all but backfill and undated rows.
CREATE VIEW late_arrival_internal.dated_write AS
SELECT t.relation AS source, a.arrival_date, a.arrival_date - a.business_date AS lag_days,
       a.arrival_date - a.business_date > s.late_after AS is_late, a.row_count
FROM late_arrival_internal.all_arrivals a
JOIN late_arrival_internal.source s USING (source_id)
JOIN late_arrival_internal.readable_table t ON t.table_id = a.source_id
WHERE a.business_date IS NOT NULL AND a.class <> 'backfill' AND a.row_count > 0
  AND s.business_date IS NOT NULL AND t.relation IS NOT NULL;

CREATE VIEW late_arrival.late_rate WITH (security_barrier) AS
SELECT source, arrival_date, sum(row_count)::bigint AS row_count,
       sum(row_count * is_late::integer)::bigint AS late_count,
       sum(row_count * is_late::integer) / sum(row_count) AS late_rate
FROM late_arrival_internal.dated_write
GROUP BY source, arrival_date;
COMMENT ON VIEW late_arrival.late_rate IS
  'the share of each day''s inserts, updates and deletes that came late';

CREATE VIEW late_arrival.lag_distribution WITH (security_barrier) AS
SELECT source, lag_days, is_late, sum(row_count)::bigint AS row_count,
       sum(row_count) / sum(sum(row_count)) OVER whole AS share,
       sum(sum(row_count)) OVER (whole ORDER BY lag_days)
         / sum(sum(row_count)) OVER whole AS cumulative_share
FROM late_arrival_internal.dated_write
GROUP BY source, lag_days, is_late
WINDOW whole AS (PARTITION BY source);
COMMENT ON VIEW late_arrival.lag_distribution IS
  'how many inserts, updates and deletes came with each lag';

-- NaN and the infinities are strings in jsonb, and are left out of the sums.
CREATE VIEW late_arrival.restatement_impact AS
SELECT t.relation AS mart, i.business_date, i.measure, i.increase, i.decrease, i.net
FROM late_arrival_internal.named_mart t,
LATERAL (SELECT d.business_date, e.key AS measure, sum(greatest(e.value::numeric, 0)) AS increase,
                sum(least(e.value::numeric, 0)) AS decrease, sum(e.value::numeric) AS net
         FROM late_arrival_internal.readable_change d, jsonb_each(d.impact) e
         WHERE d.mart_id = t.mart_id AND d.is_restatement AND jsonb_typeof(e.value) = 'number'
         GROUP BY d.business_date, e.key) i
WHERE t.relation IS NOT NULL;
COMMENT ON VIEW late_arrival.restatement_impact IS 'how far each measure of each date has been restated';

CREATE FUNCTION late_arrival.report(mart regclass)
RETURNS text AS 'MODULE_PATHNAME', 'late_arrival_report' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.report IS
  'one self-contained HTML page on a mart''s arrivals, restatements, dates and holds';

