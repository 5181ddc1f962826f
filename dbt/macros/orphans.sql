{# Operations that list and drop orphans: the marts and consumers of models that have been removed
   from the project. An orphan keeps its sources' journal from being tidied. #}

{% macro list_orphans() %}
  {% set orphans = late_arrival.find_orphans() %}
  {% for orphan in orphans %}
    {% do log(orphan.kind ~ ' ' ~ orphan.name ~ ': ' ~ orphan.why, info=true) %}
  {% else %}
    {% do log('no orphans', info=true) %}
  {% endfor %}
  {{ return(orphans) }}
{% endmacro %}


{% macro drop_orphans() %}
  {% do late_arrival.begin_transaction() %}
  {% call statement() %}{{ late_arrival.take_turn_sql() }}{% endcall %}
  {% set orphans = late_arrival.find_orphans() %}
  {% set gone = orphans | rejectattr('may_be_in_use') | list %}
  {% for orphan in gone if orphan.kind == 'consumer' %}
    {% do run_query(late_arrival.drop_consumers_sql(orphan.name)) %}
  {% endfor %}
  {% do late_arrival.drop_orphan_marts(gone | selectattr('kind', 'eq', 'mart') | list) %}
  {% do late_arrival.commit_transaction() %}

  {% set outcomes = {'mart': 'left alone, because another mart reads it',
                     'table': 'dropped, but its table is kept', 'nothing': 'dropped'} %}
  {% for orphan in orphans %}
    {% set outcome = 'left alone, because ' ~ orphan.why if orphan.may_be_in_use else
                     outcomes[late_arrival.fate_of(orphan)] if orphan.kind == 'mart' else 'dropped' %}
    {% do log(orphan.kind ~ ' ' ~ orphan.name ~ ': ' ~ outcome, info=true) %}
  {% else %}
    {% do log('no orphans', info=true) %}
  {% endfor %}
{% endmacro %}


{# The marts and consumers of the tables that this project and target once built, and do not build
   any more.

   A variable can decide a model's schema. So if a model of the same name exists in another schema,
   an invocation with other variables may still build the table. It is flagged as may_be_in_use. #}
{% macro find_orphans() %}
  {% set query %}
    select model::text as table_name, model_schema, model_name, kind
    from late_arrival.models,
    lateral (select 'mart' where model in (select mart from late_arrival.marts)
             union all
             select 'consumer' where model_schema || '.' || model_name in (
               select consumer from late_arrival.consumers join late_arrival.sources using (source))
            ) as left_behind(kind)
    where project = {{ late_arrival.literal(late_arrival.project_label()) }}
    order by 2, 3, 4
  {% endset %}
  {% set nodes = graph.nodes.values() | selectattr('resource_type', 'in', ['model', 'seed', 'snapshot'])
                 | rejectattr('config.materialized', 'eq', 'ephemeral') | list %}
  {% set orphans = [] %}
  {% for table, schema, name, kind in run_query(query).rows %}
    {# Without quoting, the server folds a model's names to lower case. #}
    {% set schemas = [] %}
    {% for node in nodes if name in [node.alias, node.alias | lower] %}
      {% do schemas.extend([node.schema, node.schema | lower]) %}
    {% endfor %}
    {% if schema not in schemas %}
      {% do orphans.append({
           'kind': kind, 'name': schema ~ '.' ~ name, 'table': table, 'may_be_in_use': schemas | length > 0,
           'why': 'its model is now in schema ' ~ schemas[0] if schemas else 'its model is gone'}) %}
    {% endif %}
  {% endfor %}
  {{ return(orphans) }}
{% endmacro %}


{# A mart can be dropped only after the marts that read it. So this repeats until a round drops
   nothing. #}
{% macro drop_orphan_marts(marts) %}
  {% set still_read = [] %}
  {% for orphan in marts %}
    {% do run_query(late_arrival.drop_unread_mart_sql(orphan)) %}
    {% do still_read.append(orphan) if late_arrival.fate_of(orphan) == 'mart' %}
  {% endfor %}
  {% do late_arrival.drop_orphan_marts(still_read) if still_read != marts %}
{% endmacro %}


{# What the orphan is at this point: 'mart', 'table' (a plain one) or 'nothing'. #}
{% macro fate_of(orphan) %}
  {% set query %}
    select case when name is null then 'nothing'
                when exists (select from late_arrival.marts where mart = name) then 'mart'
                else 'table' end
    from to_regclass({{ late_arrival.literal(orphan.table) }}) as name
  {% endset %}
  {{ return(run_query(query)[0][0]) }}
{% endmacro %}


{# Drops a mart unless another mart reads it. Its table is kept if a view reads it, or if it has
   final figures. A broken mart's dates have no status, so its table is kept if any date could be
   final. #}
{% macro drop_unread_mart_sql(orphan) %}
  {% set body %}
    declare
      orphan regclass = {{ late_arrival.literal(orphan.table) }};
      may_be_final boolean = exists (select from late_arrival.sources where retired_before is not null)
        or (select closed_through is not null or horizon is not null
            from late_arrival.marts where mart = orphan);
    begin
      perform late_arrival.drop_mart(orphan, keep_table => exists (
        select from late_arrival.date_status
        where mart = orphan and coalesce(status = 'final', may_be_final)));
    exception when dependent_objects_still_exist then
      begin
        perform late_arrival.drop_mart(orphan, keep_table => true);
      exception when dependent_objects_still_exist then
        return;
      end;
    end
  {% endset %}
  do {{ late_arrival.literal(body) }}
{% endmacro %}
