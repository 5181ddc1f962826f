
-- Consumers that maintain a table themselves -----------------------------------------------------

CREATE FUNCTION late_arrival.claim_dates(source regclass, consumer text)
RETURNS SETOF date AS 'MODULE_PATHNAME', 'late_arrival_claim_dates' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION late_arrival.claim_dates IS
  'the dates touched since a consumer''s last committed claim, with a NULL for undated rows';

CREATE FUNCTION late_arrival.preview_dates(source regclass, consumer text)
RETURNS SETOF date AS 'MODULE_PATHNAME', 'late_arrival_preview_dates' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION late_arrival.preview_dates IS
  'the dates that claim_dates would give, which stay the consumer''s until it confirms them';

CREATE FUNCTION late_arrival.confirm_dates(consumer text)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_confirm_dates' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.confirm_dates IS
  'claims the dates that this transaction has previewed for a consumer';

CREATE FUNCTION late_arrival.drop_consumer(source regclass, consumer text)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_drop_consumer' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.drop_consumer IS
  'forgets a consumer, so that its next claim gives all dates';

CREATE VIEW late_arrival.consumers WITH (security_barrier) AS
SELECT t.relation AS source, n.name AS consumer,
       coalesce(pg_get_userbyid(o.owner_oid)::text COLLATE "default", n.owner_name) AS owner,
       c.last_run_at AS last_claimed_at
FROM late_arrival_internal.claimant n
JOIN late_arrival_internal.consumer c USING (consumer_id)
JOIN late_arrival_internal.recorded_owner o ON o.owned_id = n.consumer_id
JOIN late_arrival_internal.readable_table t ON t.table_id = n.source_id;
COMMENT ON VIEW late_arrival.consumers IS 'who claims dates, and when each last got any';
