# A change that commits while a claiming statement runs is not in that statement's snapshot, so it
# must be left for the next claim.

setup {
  CREATE TABLE claimed_sales (day date, amount integer);
  INSERT INTO claimed_sales VALUES ('2024-03-01', 1);
  SELECT late_arrival.track('claimed_sales', 'day');
}
setup { SELECT count(*) FROM late_arrival.claim_dates('claimed_sales', 'model'); }
setup { INSERT INTO claimed_sales VALUES ('2024-03-02', 2); }

teardown {
  SELECT late_arrival.drop_consumer('claimed_sales', 'model');
  DROP TABLE claimed_sales;
}

session writer
step stall { SELECT FROM pg_advisory_lock(1); }
step write { INSERT INTO claimed_sales VALUES ('2024-03-02', 20), ('2024-03-03', 30); }
step go { SELECT FROM pg_advisory_unlock(1); }

# The statement has its snapshot when it stalls, and claims only afterwards.
session model
step stalled_claim {
  SELECT day - date '2024-02-29' AS march, sum(amount) FROM claimed_sales
  WHERE day IN (SELECT late_arrival.claim_dates('claimed_sales', 'model')
                FROM pg_advisory_xact_lock(1))
  GROUP BY 1 ORDER BY 1;
}
step next_claim {
  SELECT day - date '2024-02-29' AS march, sum(amount) FROM claimed_sales
  WHERE day IN (SELECT late_arrival.claim_dates('claimed_sales', 'model')) GROUP BY 1 ORDER BY 1;
}

session rival
step rival_claim { SELECT count(*) FROM late_arrival.claim_dates('claimed_sales', 'model'); }

permutation stall stalled_claim write go next_claim

# The older snapshot must not overwrite what a newer claim has built.
permutation stall stalled_claim write rival_claim go next_claim
