-- Insight ---------------------------------------------------------------------------------------

CREATE FUNCTION late_arrival.completeness(source regclass, as_of date = NULL, measure text = NULL)
RETURNS TABLE (business_date date, so_far numeric, expected numeric, fraction numeric)
AS 'MODULE_PATHNAME', 'late_arrival_completeness' LANGUAGE c STABLE;
COMMENT ON FUNCTION late_arrival.completeness IS
  'estimates how much of each business date has arrived, by the chain ladder';

CREATE FUNCTION late_arrival.suggest_horizon(source regclass, coverage numeric = 0.99)
RETURNS integer AS 'MODULE_PATHNAME', 'late_arrival_suggest_horizon' LANGUAGE c STABLE;
COMMENT ON FUNCTION late_arrival.suggest_horizon IS
  'the fewest days within which this share of a source''s inserts, updates and deletes came';

