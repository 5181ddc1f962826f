
-- Event triggers --------------------------------------------------------------------------------

CREATE FUNCTION late_arrival_internal.follow_ddl() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'late_arrival_follow_ddl' LANGUAGE c;

CREATE EVENT TRIGGER late_arrival_ddl_start ON ddl_command_start
WHEN TAG IN ('ALTER TABLE', 'ALTER FOREIGN TABLE', 'ALTER VIEW', 'CREATE VIEW', 'DROP TABLE', 'DROP VIEW')
EXECUTE FUNCTION late_arrival_internal.follow_ddl();
CREATE EVENT TRIGGER late_arrival_ddl_end ON ddl_command_end
EXECUTE FUNCTION late_arrival_internal.follow_ddl();
CREATE EVENT TRIGGER late_arrival_drop ON sql_drop
EXECUTE FUNCTION late_arrival_internal.follow_ddl();
CREATE EVENT TRIGGER late_arrival_rewrite ON table_rewrite
EXECUTE FUNCTION late_arrival_internal.follow_ddl();

ALTER EVENT TRIGGER late_arrival_ddl_start ENABLE ALWAYS;
ALTER EVENT TRIGGER late_arrival_ddl_end ENABLE ALWAYS;
ALTER EVENT TRIGGER late_arrival_drop ENABLE ALWAYS;
ALTER EVENT TRIGGER late_arrival_rewrite ENABLE ALWAYS;
