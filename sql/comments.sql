-- Every function and view that users see has a comment.
CREATE TEMPORARY VIEW described AS
SELECT 'function' AS kind, oid::regprocedure::text AS name, obj_description(oid, 'pg_proc') AS comment
FROM pg_proc WHERE pronamespace = 'late_arrival'::regnamespace
UNION ALL
SELECT 'view', oid::regclass::text, obj_description(oid, 'pg_class')
FROM pg_class WHERE relnamespace = 'late_arrival'::regnamespace AND relkind = 'v';

SELECT DISTINCT kind FROM described ORDER BY kind;
SELECT kind, name FROM described WHERE comment IS NULL ORDER BY kind, name;
