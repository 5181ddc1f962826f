# Somebody reviews a held 25, and decides on it while others write and decide.

setup
{
  SET client_min_messages = warning;
  CREATE TABLE sales (sold_on date, store integer, amount integer);
  INSERT INTO sales VALUES ('2024-03-01', 1, 100), ('2024-03-01', 2, 50);
  DO $$ BEGIN
    PERFORM late_arrival.track('sales', 'sold_on');
    PERFORM late_arrival.create_mart('daily', 'SELECT sold_on, store, sum(amount) FROM sales GROUP BY 1, 2');
    PERFORM late_arrival.close_period('daily', '2024-03-31');
    INSERT INTO sales VALUES ('2024-03-01', 1, 25);
    PERFORM late_arrival.reconcile('daily');
  END $$;
}

teardown
{
  DO $$ BEGIN PERFORM late_arrival.drop_mart('daily', forget => true); END $$;
  DROP TABLE sales;
}

session writer
step w_begin       { BEGIN; }
step w_insert      { INSERT INTO sales VALUES ('2024-03-01', 1, 1000000); }
step w_other_store { INSERT INTO sales VALUES ('2024-03-01', 2, 7); }
step w_commit      { COMMIT; }

session approver
step a_begin    { BEGIN; }
step a_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_review   { SELECT impact FROM late_arrival.held; }
step a_unpinned { SELECT updated, held FROM late_arrival.release('daily', NULL, NULL, 'why'); }
step a_release  { SELECT updated, held FROM late_arrival.release('daily', NULL, NULL, 'why', expected_impact => jsonb_build_object('sum', 25)); }
step a_scoped   { SELECT updated, held FROM late_arrival.release('daily', NULL, NULL, 'why', jsonb_build_object('store', 1), jsonb_build_object('sum', 25)); }
step a_waive    { SELECT late_arrival.waive('daily', NULL, NULL, 'why', expected_impact => jsonb_build_object('sum', 25)); }
step a_carry    { SELECT late_arrival.carry_forward('daily', NULL, NULL, '2024-04-01', 'why', expected_impact => jsonb_build_object('sum', 25)); }
step a_commit   { COMMIT; }

session colleague
step b_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT impact FROM late_arrival.held; }
step b_release  { SELECT updated, held FROM late_arrival.release('daily', NULL, NULL, 'why', expected_impact => jsonb_build_object('sum', 25)); }
step b_unpinned { SELECT updated, held FROM late_arrival.release('daily', NULL, NULL, 'why'); }
step b_carry    { SELECT late_arrival.carry_forward('daily', NULL, NULL, '2024-04-02', 'why'); }
step b_close    { DO $$ BEGIN PERFORM late_arrival.close_period('daily', '2024-04-30'); END $$; }
step b_begin    { BEGIN; }
step b_end      { END; }

session reader
setup { SET client_min_messages = warning; }
step read
{
  DO $$ BEGIN PERFORM late_arrival.reconcile('daily'); END $$;
  SELECT (SELECT sum(sum) FROM daily) AS published,
         (SELECT sum(sum) FROM late_arrival.reported(NULL::daily)) AS reported,
         (SELECT sum((impact -> 'sum')::integer) FROM late_arrival.held) AS held,
         (SELECT sum((impact -> 'sum')::integer) FROM late_arrival.adjustments
          WHERE post_on IS NULL) AS waived,
         (SELECT count(*) FROM late_arrival.verify_audit('daily')) AS problems;
}

# Without expected_impact, a release takes whatever is there by then.
permutation a_review w_insert a_unpinned read

# With it, each decision fails and changes nothing.
permutation a_review w_insert a_release a_waive a_carry read

# A write outside the scope does not get in the way, and stays held.
permutation a_review w_other_store a_scoped read

# A write that commits after the decision is held by itself.  Neither waits for the other.
permutation a_review w_begin w_insert a_begin a_release w_commit a_commit read
permutation a_review w_begin w_insert a_begin a_waive w_commit a_commit read
permutation a_review w_begin w_insert a_begin a_carry w_commit a_commit read

# So is one that commits after the snapshot of the review.
permutation a_snapshot a_review w_insert a_unpinned a_commit read

# A decision that has waited for another sees the writes made meanwhile.
permutation b_begin b_close a_release w_insert b_end read

# Of two deciders, the second waits and finds nothing left, so nothing is booked twice.
permutation a_begin a_carry b_carry a_commit read
permutation a_begin a_release b_carry a_commit read
permutation a_begin a_carry b_release a_commit read

# Nor with a snapshot from before the first decision: the second finds nothing, or has to retry.
permutation b_snapshot a_carry b_carry b_end read
permutation b_snapshot a_waive b_release b_end read
permutation b_snapshot a_carry b_unpinned b_end read

# The date to book on is closed while the decision waits.
permutation b_begin b_close a_carry b_end read
