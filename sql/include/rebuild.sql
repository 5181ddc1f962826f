-- Shared by the tests of rebuilt views and tables.  It adds to include/cost.sql.
\set ECHO none

-- What dbt does to a model of that kind on every run.  The hook runs before the old one is dropped.
CREATE PROCEDURE rebuild(kind text, name text, query text, hook text = 'SELECT')
LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('CREATE %s %I AS %s', kind, name || '__dbt_tmp', query);
  EXECUTE format('ALTER TABLE IF EXISTS %I RENAME TO %I', name, name || '__dbt_backup');
  EXECUTE format('ALTER TABLE %I RENAME TO %I', name || '__dbt_tmp', name);
  EXECUTE hook;
  COMMIT;
  EXECUTE format('DROP %s IF EXISTS %I CASCADE',
                 (SELECT CASE WHEN max(relkind::text) = 'v' THEN 'VIEW' ELSE 'TABLE' END
                  FROM pg_class WHERE oid = to_regclass(quote_ident(name || '__dbt_backup'))),
                 name || '__dbt_backup');
END $$;

CREATE VIEW health AS
SELECT mart, state, pending_dates,
       (SELECT count(*) FROM alerts WHERE relation = mart) AS alerts,
       m.query ~ '__dbt_' AS names_backup
FROM own_marts JOIN marts m USING (mart) ORDER BY mart::text;
\set ECHO all
