-- Monitoring ------------------------------------------------------------------------------------

CREATE FUNCTION late_arrival_internal.metrics()
RETURNS TABLE (name text, relation text, value double precision)
AS 'MODULE_PATHNAME', 'late_arrival_metrics' LANGUAGE c;

-- The function leaves out what the current role may not see.
CREATE VIEW late_arrival.metrics AS SELECT name, relation, value FROM late_arrival_internal.metrics();
COMMENT ON VIEW late_arrival.metrics IS
  'figures for monitoring; pg_monitor reads them all, and it never waits for a lock';
