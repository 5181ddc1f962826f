{% macro is_relation(value) %}
  {{ return(value is mapping and value.render is callable and value.render is defined) }}
{% endmacro %}


{# `dbt clone` makes each model a view, `select * from` the production table. This gives the table
   behind such a view. A view that filters, joins or renames anything is returned as it is. #}
{% macro table_behind(relation) %}
  {% set name = '([^\\s",()]|"[^"]*")+' %}
  {% set plain_view = '^\\s*SELECT %s(,\\s+%s)*\\s+FROM %s;$' | format(name, name, name) %}
  {% set query %}
    select distinct n.nspname, c.relname
    from pg_rewrite r
    join pg_depend d on d.classid = 'pg_rewrite'::regclass and d.objid = r.oid
    join pg_class c on d.refclassid = 'pg_class'::regclass and d.refobjid = c.oid
    join pg_namespace n on n.oid = c.relnamespace
    where r.ev_class = to_regclass({{ late_arrival.literal(relation) }}) and c.oid <> r.ev_class
      and (select relkind from pg_class where oid = r.ev_class) = 'v'
      and pg_get_viewdef(r.ev_class) ~ {{ late_arrival.literal(plain_view) }}
  {% endset %}
  {% set rows = run_query(query).rows if execute else [] %}
  {% if rows | length != 1 %}
    {{ return(relation) }}
  {% endif %}
  {% set behind = api.Relation.create(target.database, rows[0][0], rows[0][1]) %}
  {{ return(late_arrival.table_behind(behind.quote(schema=true, identifier=true))) }}
{% endmacro %}


{# Whether --defer has made ref() give another target's table. dbt 1.7 replaces the node, and later
   versions add a defer_relation to it. #}
{% macro is_deferred(relation) %}
  {% if execute and invocation_args_dict.get('defer') and late_arrival.is_relation(relation) %}
    {% set wanted = [relation.schema, relation.identifier] %}
    {% for node in graph.nodes.values() %}
      {% set other = node.get('defer_relation') or {} %}
      {% set is_own = [node.schema, node.alias] == wanted %}
      {% if is_own and node.get('deferred')
            or not is_own and [other.get('schema'), other.get('alias')] == wanted %}
        {{ return(true) }}
      {% endif %}
    {% endfor %}
  {% endif %}
  {{ return(false) }}
{% endmacro %}


{# Two developers can both call their target "dev", so its schema is part of the name. #}
{% macro project_label() %}
  {{ return('dbt ' ~ tojson([project_name, target.name, target.schema])) }}
{% endmacro %}


{# Tells the extension that this project builds the table, if the table exists. Its consumers are
   then dropped when it is, and list_orphans knows which project it belongs to. #}
{% macro register_sql(relation) -%}
  select late_arrival.register_model(model, {{ late_arrival.literal(late_arrival.project_label()) }})
  from to_regclass({{ late_arrival.literal(relation) }}) as model where model is not null
{%- endmacro %}


{% macro consumer_of(relation) %}
  {{ return(relation.schema ~ '.' ~ relation.identifier) }}
{% endmacro %}


{% macro drop_consumers_sql(consumer) -%}
  select late_arrival.drop_consumer(source, consumer)
  from late_arrival.consumers join late_arrival.sources using (source)
  where consumer = {{ late_arrival.literal(consumer) }}
{%- endmacro %}


{# A subquery with the table that a generic test is about. Under --empty and --sample it has no row,
   so the test passes: a mart is not run then, and may be no more than a view. #}
{% macro tested_table(model) -%}
  (select {{ late_arrival.literal(late_arrival.table_behind(model)) }}::regclass
   {{- ' where false' if late_arrival.reads_partial_data() }})
{%- endmacro %}
