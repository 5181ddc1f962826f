# A fact and a new version of its member commit at the same time: the fact ends on that version.

setup
{
  SET client_min_messages = warning;
  CREATE TABLE members (member_key serial, id integer, region text, is_inferred boolean, since date, until date);
  INSERT INTO members (id, region, since) VALUES (1, 'north', '2024-03-01');
  CREATE TABLE facts (day date, id integer, member_key integer);
  CREATE VIEW moved (id, region, since) AS VALUES (1, 'south', date '2024-03-10');
  CREATE VIEW seen_again (id, region, since) AS VALUES (1, 'north', date '2024-03-15');
  DO $$ BEGIN
    PERFORM late_arrival.track('facts', 'day');
    PERFORM late_arrival.track_dimension('members', ARRAY['id'], 'member_key', valid_from => 'since', valid_to => 'until');
    PERFORM late_arrival.link('facts', 'members', ARRAY['id'], 'member_key');
    PERFORM late_arrival.create_mart('by_region',
      'SELECT day, region, count(*) FROM facts JOIN members USING (member_key) GROUP BY 1, 2');
  END $$;
}

teardown
{
  DO $$ BEGIN
    PERFORM late_arrival.drop_mart('by_region');
    PERFORM late_arrival.unlink('facts', 'members');
    PERFORM late_arrival.untrack_dimension('members');
  END $$;
  DROP TABLE facts, members;
  DROP VIEW moved, seen_again;
}

session loader
step l_begin    { BEGIN; }
step l_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM facts; }
step l_insert   { INSERT INTO facts VALUES ('2024-03-20', 1); }
step l_unknown  { INSERT INTO facts VALUES ('2024-03-20', 2); }
step l_repeat   { SELECT unchanged FROM late_arrival.merge_dimension('members', 'seen_again'); }
step l_update   { UPDATE facts SET day = day + 1; }
step l_delete   { DELETE FROM facts; }
step l_commit   { COMMIT; }

session merger
step m_begin    { BEGIN; }
step m_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM facts; }
step m_merge    { SELECT inserted, facts_repointed FROM late_arrival.merge_dimension('members', 'moved'); }
step m_real     { INSERT INTO members (id, region, since) VALUES (2, 'west', '2024-03-01'); }
step m_commit   { COMMIT; }
step m_rollback { ROLLBACK; }

session reader
step r_read
{
  DO $$ BEGIN PERFORM late_arrival.reconcile('by_region'); END $$;
  SELECT region, count, (SELECT count(*) FROM members) AS versions,
         (SELECT count(*) FROM late_arrival.inferred_members
          WHERE dimension = 'members'::regclass AND resolved_at IS NULL) AS waiting
  FROM by_region;
}

# The version waits for the fact, then repoints it.
permutation l_begin l_insert m_merge l_commit r_read

# The fact waits for the version, and takes it only if it commits.
permutation m_begin m_merge l_insert m_commit r_read
permutation m_begin m_merge l_insert m_rollback r_read

# An update or a delete waits before it locks a fact that may have to be repointed.
permutation l_insert m_begin m_real l_update m_merge m_commit r_read
permutation l_insert l_begin l_delete m_merge l_insert l_commit r_read

# Neither is misled by a snapshot from before the other's commit.
permutation l_snapshot m_merge l_insert l_commit r_read
permutation m_snapshot l_insert m_merge m_commit r_read
permutation l_insert m_snapshot l_repeat m_merge m_commit r_read

# A placeholder and its real row make one member, whichever comes first.
permutation l_begin l_unknown m_real l_commit r_read
permutation m_begin m_real l_unknown m_commit r_read
permutation m_snapshot l_unknown m_real m_commit r_read
