-- What the change_* tests share.  Each has a schema of its own, since history follows names.
CREATE SCHEMA :schema;
SET search_path = :schema;
SET client_min_messages = warning;
SET DateStyle = ISO;
\pset format unaligned
\pset tuples_only on
\set VERBOSITY terse

-- Reconciles a mart, releases what it holds, and compares it with its query run as plain SQL.
CREATE FUNCTION outcome(target regclass) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  status record;
  run record;
  differing bigint;
  verdict text := 'equal';
BEGIN
  SELECT state, query INTO STRICT status FROM late_arrival.marts WHERE mart = target;
  IF status.state = 'broken' THEN
    RETURN CASE WHEN EXISTS (SELECT FROM late_arrival.alerts a JOIN late_arrival.marts m ON m.mart = a.relation
                             WHERE m.mart = target AND a.kind = 'broken' AND a.raised_at >= m.last_run_at)
                THEN 'broken, with an alert' ELSE 'BROKEN WITHOUT AN ALERT' END;
  END IF;
  SELECT * INTO STRICT run FROM late_arrival.reconcile(target) WHERE mart = target;
  IF run.held > 0 THEN
    verdict := 'held, then equal';
    SELECT * INTO STRICT run FROM late_arrival.release(target, NULL, NULL, 'the partition is gone');
  END IF;
  EXECUTE format('WITH q AS (SELECT to_jsonb(r) FROM (%s) r), m AS (SELECT to_jsonb(r) FROM %s r)
                  SELECT count(*) FROM ((TABLE q EXCEPT ALL TABLE m) UNION ALL (TABLE m EXCEPT ALL TABLE q)) d',
                 status.query, target) INTO differing;
  IF differing > 0 THEN
    RETURN 'STALE';
  ELSIF run.run_id IS NULL THEN
    RETURN 'equal, with no run';
  END IF;
  RETURN format('%s: %s inserted, %s updated, %s deleted', verdict, run.inserted, run.updated, run.deleted);
END
$$;

CREATE FUNCTION counts(target regclass) RETURNS text LANGUAGE sql AS $$
  SELECT coalesce(string_agg(class || ' ' || n, ', ' ORDER BY class), 'none')
  FROM (SELECT class, sum(row_count) AS n FROM late_arrival.arrival_stats WHERE source = target GROUP BY 1) c
$$;

CREATE FUNCTION pending(target regclass) RETURNS text LANGUAGE sql AS $$
  SELECT format('%s dates, %s to %s', count(*), min(business_date), max(business_date))
  FROM late_arrival.pending WHERE mart = target
$$;

-- Tracks a table by "day", and sums its "amount" by day into a mart.
CREATE PROCEDURE set_up(source regclass, mart text) LANGUAGE sql AS $$
  SELECT late_arrival.track(source, 'day');
  SELECT late_arrival.create_mart(mart, format('SELECT day, sum(amount) AS total FROM %s GROUP BY 1', source));
$$;
