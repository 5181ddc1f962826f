-- Every type of business date, in any time zone.
CREATE SCHEMA date_types;
SET search_path = date_types, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never

\pset null (null)

-- Tracks a table with one date type, loads it under a mart, and gives the dates that it saw.
CREATE FUNCTION dates_seen(type text, zone text, VARIADIC literals text[])
RETURNS TABLE (business_date date, row_count bigint) LANGUAGE plpgsql AS $$
DECLARE
  facts text := format('%I', type || ' in ' || zone);
  counts text := format('%I', 'n of ' || type || ' in ' || zone);
BEGIN
  EXECUTE format('CREATE TABLE %s (at %s)', facts, type);
  PERFORM track(facts::regclass, 'at', time_zone => zone);
  PERFORM create_mart(counts, format('SELECT at, count(*) AS n FROM %s GROUP BY 1', facts));
  FOR i IN 1 .. cardinality(literals) LOOP
    EXECUTE format('INSERT INTO %s VALUES (%L)', facts, literals[i]);
    ASSERT (SELECT inserted FROM reconcile(counts::regclass)) = 1, format('%L', literals[i]);
    ASSERT NOT EXISTS (SELECT FROM verify(counts::regclass)), format('%L', literals[i]);
  END LOOP;
  RETURN QUERY SELECT s.business_date, sum(s.row_count)::bigint FROM arrival_stats s
               WHERE s.source = facts::regclass GROUP BY 1 ORDER BY 1;
END $$;

SELECT * FROM dates_seen('date', 'UTC', '2024-02-29', '1999-12-31', '0044-03-15 BC', '4714-11-24 BC',
                         '5874897-12-31', 'infinity', '-infinity', NULL);
SELECT * FROM dates_seen('integer', 'UTC', '20240229', '99991231', '20230229', '20241301', '-1', '0',
                         NULL);
SELECT * FROM dates_seen('bigint', 'UTC', '20240312', '20240312000000');

-- A timestamp is already local, whatever the zone.
SELECT * FROM dates_seen('timestamp', 'Asia/Tokyo', '2024-03-12 00:00', '2024-03-12 23:59:59.999999',
                         '1999-12-31 23:59:59', '294276-12-31 23:59:59', 'infinity', NULL);
SELECT * FROM dates_seen('timestamptz', 'UTC', '2024-03-12 23:59:59.999999Z', '2024-03-13 00:00Z',
                         '2024-03-13 01:00+02', '294276-12-31 23:59:59Z', '-infinity', NULL);
SELECT * FROM dates_seen('timestamptz', 'Asia/Kathmandu', '2024-03-12 18:14:59Z', '2024-03-12 18:15Z');

-- 10 March has 23 hours and 3 November has 25: each gets its first and last second.
SELECT * FROM dates_seen('timestamptz', 'America/New_York',
  '2024-03-10 04:59:59Z', '2024-03-10 05:00Z', '2024-03-11 03:59:59Z', '2024-03-11 04:00Z',
  '2024-11-03 03:59:59Z', '2024-11-03 04:00Z', '2024-11-04 04:59:59Z', '2024-11-04 05:00Z');
-- Havana skips midnight in March, and has it twice in November.
SELECT * FROM dates_seen('timestamptz', 'America/Havana',
  '2024-03-10 04:59:59Z', '2024-03-10 05:00Z',
  '2024-11-03 03:59:59Z', '2024-11-03 04:00Z', '2024-11-03 05:00Z');
-- Samoa had no 30 December 2011.
SELECT * FROM dates_seen('timestamptz', 'Pacific/Apia', '2011-12-30 09:59:59Z', '2011-12-30 10:00Z');

CREATE DOMAIN day AS date;
CREATE DOMAIN trading_day AS day CHECK (VALUE > '2000-01-01');
CREATE DOMAIN date_key AS integer NOT NULL;
CREATE DOMAIN moment AS timestamptz;
SELECT * FROM dates_seen('trading_day', 'UTC', '2024-03-12', NULL);
SELECT * FROM dates_seen('date_key', 'UTC', '20240312', '-1');
SELECT * FROM dates_seen('moment', 'Asia/Tokyo', '2024-03-12 14:59Z', '2024-03-12 15:00Z');

-- Set-up, writer and reconciler each have other settings, and the source's zone decides.
CREATE TABLE calls (at timestamptz, logged_at timestamp, minutes integer);
SET TimeZone = 'Pacific/Honolulu';
SELECT track('calls', 'at', arrived_at => 'logged_at', time_zone => 'Asia/Tokyo') \gset
SELECT create_mart('calls_daily', $$
  SELECT at::date AS day, sum(minutes) AS minutes, max(at) AS latest FROM calls GROUP BY 1 $$);
SET TimeZone = 'America/New_York';
SET DateStyle = 'SQL, DMY';
INSERT INTO calls VALUES ('2024-03-12 14:59Z', '2024-03-15 00:00', 1),
                         ('2024-03-12 15:00Z', '2024-03-15 23:59', 2);
SET TimeZone = 'Europe/Berlin';
SET DateStyle = German;
SET search_path = '';
SELECT dates, inserted FROM late_arrival.reconcile('date_types.calls_daily');
SELECT current_setting('TimeZone') AS zone, current_setting('DateStyle') AS style;
SET search_path = date_types, late_arrival;
SET TimeZone = 'UTC';
SET DateStyle = ISO;
TABLE calls_daily ORDER BY 1;
SELECT grain, after FROM audit WHERE mart = 'calls_daily'::regclass ORDER BY business_date;
SELECT business_date, arrival_date, lag_days, class
FROM arrival_stats WHERE source = 'calls'::regclass ORDER BY 1;
SELECT arrived_at, new_row FROM late_rows WHERE source = 'calls'::regclass;

-- In another zone, both calls fall on 12 March.
SELECT track('calls', 'at', arrived_at => 'logged_at', time_zone => 'UTC') \gset
SELECT inserted, updated, deleted FROM reconcile('calls_daily');
TABLE calls_daily;

DROP SCHEMA date_types CASCADE;
