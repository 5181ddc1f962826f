\echo Use "CREATE EXTENSION late_arrival" to load this file. \quit

-- Whoever owns the schema could replace the functions that superusers call.
DO $$
BEGIN
  IF NOT (SELECT r.rolsuper
          FROM pg_catalog.pg_namespace n
          JOIN pg_catalog.pg_roles r ON r.oid OPERATOR(pg_catalog.=) n.nspowner
          WHERE n.nspname OPERATOR(pg_catalog.=) 'late_arrival') THEN
    RAISE EXCEPTION 'schema "late_arrival" must belong to a superuser'
      USING ERRCODE = 'insufficient_privilege', HINT = 'Drop the schema, or change its owner.';
  END IF;
END
$$;

SET LOCAL search_path = pg_catalog, pg_temp;

GRANT USAGE ON SCHEMA late_arrival TO PUBLIC;

-- Nobody is granted USAGE: users reach these objects only through the public views and triggers.
-- The tables have no foreign keys, so that a restore may load them in any order.
CREATE SCHEMA late_arrival_internal;
COMMENT ON SCHEMA late_arrival_internal IS 'state of the late_arrival extension; not an interface';
