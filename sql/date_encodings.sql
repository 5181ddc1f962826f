-- Business dates that are integers: Julian days, and seconds or milliseconds from 1970.
SET client_min_messages = warning;
CREATE SCHEMA date_encodings;
SET search_path = date_encodings, late_arrival;
SET DateStyle = ISO;
SET TimeZone = 'UTC';
\pset footer off
\pset null NULL

-- All three are of 12 March 2024.  The moment is 02:00 UTC, which is still the 11th in New York.
CREATE TABLE days (key integer, amount integer);
CREATE TABLE seconds (key bigint, amount integer);
CREATE TABLE millis (key bigint, amount integer);
CREATE TABLE others (key integer, day date);
INSERT INTO days VALUES (2460382, 1);
INSERT INTO seconds VALUES (1710208800, 1);
INSERT INTO millis VALUES (1710208800000, 1);
INSERT INTO others VALUES (17), (NULL);

-- track() warns if the values do not look like dates in the given encoding.
SELECT track('days', 'key') \gset
SELECT track('seconds', 'key', date_encoding => 'epoch_millis') \gset
SELECT track('millis', 'key', date_encoding => 'epoch_seconds') \gset
SELECT track('others', 'key') \gset
SELECT track('others', 'key', date_encoding => 'roman');
SELECT track('others', 'key', date_encoding => NULL);
SELECT track('others', 'day', date_encoding => 'julian');

-- A mart that was made under the wrong encoding follows the right one.
SELECT create_mart('by_key', 'SELECT key, sum(amount) FROM days GROUP BY 1', every => NULL) \gset
SELECT track('days', 'key', date_encoding => 'julian') \gset
SELECT track('seconds', 'key', time_zone => 'America/New_York', date_encoding => 'epoch_seconds') \gset
SELECT track('millis', 'key', date_encoding => 'epoch_millis') \gset
SELECT source, date_encoding FROM sources WHERE source::text IN ('days', 'seconds', 'millis') ORDER BY 1;
SELECT count(*) FROM reconcile('by_key');

SELECT create_mart(name, query, every => NULL) FROM (VALUES
  ('over_by_key', $$SELECT to_date(key::text, 'J') AS day, sum(sum) FROM by_key GROUP BY 1$$),
  ('by_offset', $$SELECT date '1970-01-01' + (key - 2440588) AS day, sum(amount) FROM days GROUP BY 1$$),
  ('by_second', $$SELECT to_timestamp(key)::date AS day, sum(amount) FROM seconds GROUP BY 1$$),
  ('by_moment', $$SELECT key, sum(amount) FROM seconds GROUP BY 1$$),
  ('by_milli', $$SELECT to_timestamp(key / 1000)::date AS day, sum(amount) FROM millis GROUP BY 1$$),
  ('by_month', $$SELECT date_trunc('month', to_timestamp(key / 1000.0))::date AS month, sum(amount)
                 FROM millis GROUP BY 1$$)) m (name, query);

-- Each pair is the last moment of a day, and the first moment of the next.
INSERT INTO days VALUES (2460383, 2);
INSERT INTO seconds VALUES (1710215999, 2), (1710216000, 4);
INSERT INTO millis VALUES (1710287999999, 2), (1710288000000, 4);
SELECT source, business_date, class, row_count FROM arrival_stats
WHERE source::text IN ('days', 'seconds', 'millis') ORDER BY 1, 2;
CREATE VIEW own AS SELECT mart FROM marts JOIN pg_class c ON c.oid = mart
WHERE relnamespace = 'date_encodings'::regnamespace ORDER BY 1;
SELECT r.mart, method, dates FROM own, reconcile(own.mart) r WHERE r.mart = own.mart;
SELECT mart, business_date, impact FROM audit JOIN own USING (mart) ORDER BY 1, 2;

-- A touch is followed to its own dates, and finds the rows at both ends of them.
SELECT touch('days', '2024-03-13', '2024-03-13'), touch('seconds', '2024-03-11', '2024-03-11'),
       touch('millis', '2024-03-12', '2024-03-12') \gset
SELECT r.mart, method, dates, inserted + updated + deleted AS changed
FROM own, reconcile(own.mart) r WHERE r.mart = own.mart;

-- An integer outside the range is undated, although the query gives it a date.
INSERT INTO seconds VALUES (-86400, 8), (NULL, 16);
SELECT class, row_count FROM arrival_stats WHERE source = 'seconds'::regclass AND business_date IS NULL;
SELECT count(*) FROM reconcile('by_second');
SELECT * FROM by_second ORDER BY 1;
SELECT count(*) AS faults FROM own, verify(own.mart);

-- Partitions know their dates by their bounds.
CREATE TABLE parted (key integer, amount integer) PARTITION BY RANGE (key);
CREATE TABLE early PARTITION OF parted FOR VALUES FROM (2460380) TO (2460382);
SELECT track('parted', 'key', date_encoding => 'julian') \gset
SELECT create_mart('by_part', 'SELECT key, sum(amount) FROM parted GROUP BY 1', every => NULL) \gset
TRUNCATE early;
SELECT business_date FROM pending WHERE mart = 'by_part'::regclass ORDER BY 1;

DROP SCHEMA date_encodings CASCADE;
