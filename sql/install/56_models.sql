
-- Tables that dbt builds ------------------------------------------------------------------------

-- The tables that were given to register_model: see src/claim/models.hpp.
CREATE TABLE late_arrival_internal.model (
  schema_name text COLLATE "C",
  table_name text COLLATE "C",
  project text NOT NULL,
  PRIMARY KEY (schema_name, table_name)
);

CREATE FUNCTION late_arrival.register_model(model regclass, project text)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_register_model' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.register_model IS
  'records which project builds a table, and makes the consumers of its name go when it does';

CREATE VIEW late_arrival.models WITH (security_barrier) AS
SELECT c.oid::regclass AS model, m.project, m.schema_name AS model_schema, m.table_name AS model_name
FROM late_arrival_internal.model m
JOIN pg_namespace n ON n.nspname = m.schema_name::name
JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = m.table_name::name
WHERE has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT');
COMMENT ON VIEW late_arrival.models IS 'the tables that were given to register_model';
