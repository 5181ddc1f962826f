
-- Backends keep what they read from these tables: see src/catalog/set_up_cache.hpp ---------------

CREATE FUNCTION late_arrival_internal.set_up_changed() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_set_up_changed' LANGUAGE c;

DO $$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY ARRAY['known_table', 'source', 'mart', 'policy', 'retention', 'subscription',
                              'activation', 'dimension', 'link', 'date_encoding', 'write_interval',
                              'inclusive_end']
  LOOP
    EXECUTE pg_catalog.format(
      'CREATE TRIGGER set_up_changed AFTER INSERT OR UPDATE OR DELETE ON late_arrival_internal.%1$I
       FOR EACH ROW EXECUTE FUNCTION late_arrival_internal.set_up_changed();
       ALTER TABLE late_arrival_internal.%1$I ENABLE ALWAYS TRIGGER set_up_changed', name);
  END LOOP;
END
$$;
