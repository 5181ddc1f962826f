# A writer that waits behind track_dimension goes by the new configuration, then and afterwards.

setup
{
  SET client_min_messages = warning;
  CREATE TABLE members (member_key serial, id integer, tier text, is_inferred boolean,
                        since date DEFAULT '-infinity');
  INSERT INTO members (id, tier) VALUES (1, 'bronze');
  CREATE TABLE facts (day date, id integer, member_key integer);
  CREATE VIEW news (id, tier, at) AS VALUES (1, 'silver', date '2023-09-01');
  DO $$ BEGIN
    PERFORM late_arrival.track('facts', 'day');
    PERFORM late_arrival.track_dimension('members', ARRAY['id'], 'member_key');
    PERFORM late_arrival.link('facts', 'members', ARRAY['id'], 'member_key');
  END $$;
}

teardown
{
  DO $$ BEGIN
    PERFORM late_arrival.unlink('facts', 'members');
    PERFORM late_arrival.untrack_dimension('members');
  END $$;
  DROP TABLE facts, members;
  DROP VIEW news;
}

session admin
setup { SET client_min_messages = warning; }
step a_begin    { BEGIN; }
step a_versions {
  DO $$ BEGIN
    PERFORM late_arrival.track_dimension('members', ARRAY['id'], 'member_key', valid_from => 'since');
  END $$;
  INSERT INTO members (id, tier, since) VALUES (1, 'gold', '2024-01-01');
}
step a_drop     { DROP TABLE members; }
step a_replace  {
  CREATE TABLE members (member_key serial, id integer, tier text, is_inferred boolean, since date);
  INSERT INTO members VALUES (50, 1, 'replaced');
  DO $$ BEGIN PERFORM late_arrival.track_dimension('members', ARRAY['id'], 'member_key'); END $$;
}
step a_commit   { COMMIT; }

session writer
step w_insert   { INSERT INTO facts VALUES ('2023-06-01', 1); }
step w_again    { INSERT INTO facts VALUES ('2023-06-02', 1); }
step w_merge    { SELECT inserted, updated FROM late_arrival.merge_dimension('members', 'news', 'at'); }
step w_facts    { SELECT to_char(day, 'YYYY-MM-DD') AS day, tier FROM facts LEFT JOIN members USING (member_key) ORDER BY 1; }
step w_members  { SELECT tier FROM members ORDER BY since; }

# Gold begins in 2024, so both facts are bronze.
permutation a_begin a_versions w_insert a_commit w_again w_facts
# The merge adds a version, and overwrites none.
permutation a_begin a_versions w_merge a_commit w_members
# The dimension is missing when the writer starts, or goes while it waits.
permutation a_drop w_insert a_begin a_replace w_again a_commit w_facts
permutation w_insert a_begin a_drop a_replace w_again a_commit w_facts
