# A transaction holds a table exclusively, and will go on to need the lock of the table's mart.
# A call that locks the mart waits for the table first, so the two do not deadlock.

# A later table of the same name would inherit the retired dates, so no other spec uses these names.
setup
{
  CREATE TABLE receipts AS SELECT date '2024-03-12' AS day, 1 AS store, 1 AS amount;
  CREATE TABLE outlets AS SELECT 1 AS store, 2 AS rate;
  SELECT late_arrival.track('receipts', 'day');
  SELECT late_arrival.track_dimension('outlets', ARRAY['store'], inferred => NULL);
  SELECT FROM late_arrival.create_mart('takings', $$
    SELECT day, sum(amount * rate) AS total FROM receipts JOIN outlets USING (store) GROUP BY 1 $$);
  INSERT INTO receipts VALUES ('2024-03-12', 1, 10);
}

teardown { DROP TABLE IF EXISTS takings, receipts, outlets CASCADE; }

session migration
step hold_facts   { BEGIN; ALTER TABLE receipts ADD note text; }
step hold_joined  { BEGIN; ALTER TABLE outlets ADD note text; }
step widen_facts  { ALTER TABLE receipts ALTER amount TYPE numeric; }
step widen_joined { ALTER TABLE outlets ALTER rate TYPE numeric; }
step finish       { COMMIT; }

session other
step retire       { SELECT FROM late_arrival.retire('receipts', '2024-03-01'); }
step track        { SELECT FROM late_arrival.track('receipts', 'day', time_zone => 'Asia/Tokyo'); }
step untrack      { SELECT FROM late_arrival.untrack_dimension('outlets'); }
step drop_mart    { SELECT FROM late_arrival.drop_mart('takings'); }
step retype       { ALTER TABLE outlets ALTER rate TYPE bigint; }
step run          { SELECT FROM late_arrival.reconcile('takings'); }
step total        { SELECT total FROM takings; }

# Each total is 11 times 2.
permutation hold_facts retire widen_facts finish total
permutation hold_joined retire widen_joined finish total
permutation hold_joined track widen_joined finish run total
permutation hold_joined untrack widen_joined finish run total
permutation hold_facts retype widen_facts finish run total
permutation hold_joined drop_mart widen_joined finish
