
-- Privileges, dumping and replica identity, for all the objects above ---------------------------

GRANT SELECT ON ALL TABLES IN SCHEMA late_arrival TO PUBLIC;
CALL late_arrival_internal.reset_privileges();

DO $$
DECLARE
  stored record;
BEGIN
  FOR stored IN
    SELECT oid::pg_catalog.regclass AS name, relname, relkind
    FROM pg_catalog.pg_class
    WHERE relnamespace = 'late_arrival_internal'::pg_catalog.regnamespace AND relkind IN ('r', 'S')
    ORDER BY oid
  LOOP
    IF stored.relname NOT IN ('activation', 'attempt', 'binding', 'copy_request', 'group_layout',
                              'group_bucket')
    THEN
      PERFORM pg_catalog.pg_extension_config_dump(stored.name, '');
    END IF;
    -- Without an identity, a publication FOR ALL TABLES would make our updates and deletes fail.
    IF stored.relkind = 'r' THEN
      EXECUTE pg_catalog.format('ALTER TABLE %s REPLICA IDENTITY FULL', stored.name);
    END IF;
  END LOOP;
END
$$;
