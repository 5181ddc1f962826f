-- Updating and restoring -------------------------------------------------------------------------

-- Brings the rows that an older version stored up to date.  Update scripts call it.
CREATE FUNCTION late_arrival_internal.migrate() RETURNS void
AS 'MODULE_PATHNAME', 'late_arrival_migrate' LANGUAGE c;

-- ALTER DEFAULT PRIVILEGES applies to an extension's objects too.  It could grant access to the
-- internal schema, or deny writers the functions that their triggers call.  This procedure undoes
-- both.  It keeps what an administrator has granted or revoked on individual public functions and
-- views.
CREATE PROCEDURE late_arrival_internal.reset_privileges()
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  api constant oid = 'late_arrival'::regnamespace;
  internal constant oid = 'late_arrival_internal'::regnamespace;
  -- Nobody calls this function, so its privileges are the ones that all functions began with.
  initial constant aclitem[] =
    (SELECT proacl FROM pg_proc WHERE pronamespace = internal AND proname = 'follow_ddl');
  commands text[];
  command text;
BEGIN
  WITH object (name, owner, acl, kept, for_public) AS (
    SELECT format('SCHEMA %I', nspname), nspowner, nspacl, CASE WHEN oid = api THEN 'USAGE' END, false
    FROM pg_namespace WHERE oid IN (api, internal)
    UNION ALL
    SELECT format('%s %s', CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END, oid::regclass),
           relowner, relacl, CASE WHEN relnamespace = api THEN 'SELECT' END, false
    FROM pg_class WHERE relnamespace = internal OR relnamespace = api AND relkind = 'v'
    UNION ALL
    SELECT format('ROUTINE %s', oid::regprocedure), proowner, coalesce(proacl, acldefault('f', proowner)),
           NULL, proname NOT IN ('migrate', 'reset_privileges')
    FROM pg_proc
    WHERE pronamespace = internal OR pronamespace = api AND proacl IS NOT DISTINCT FROM initial
  )
  SELECT ARRAY(SELECT format('REVOKE %s ON %s FROM %s CASCADE', a.privilege_type, o.name,
                             CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END)
               FROM object o, aclexplode(o.acl) a
               WHERE a.grantee <> o.owner AND a.privilege_type IS DISTINCT FROM o.kept)
         || ARRAY(SELECT format('GRANT EXECUTE ON %s TO PUBLIC', name) FROM object WHERE for_public)
  INTO commands;
  FOREACH command IN ARRAY commands LOOP
    EXECUTE command;
  END LOOP;
END
$$;

