{# The table is never dropped or swapped, even by --full-refresh: it may hold closed figures that
   its query no longer gives. #}
{% materialization late_arrival_mart, adapter='postgres' %}
  {% set existing = load_cached_relation(this) %}
  {% set is_table = existing is not none and existing.is_table %}
  {% set mart = this.incorporate(type='table') %}

  {% if late_arrival.reads_partial_data() %}
    {{ return({'relations': [late_arrival.stand_in(existing, sql)]}) }}
  {% endif %}

  {{ run_hooks(pre_hooks, inside_transaction=false) }}
  {{ run_hooks(pre_hooks, inside_transaction=true) }}

  {% do late_arrival.queue_unless_bound(mart) %}
  {% set last_run = late_arrival.last_run_of(mart) %}
  {% if config.get('sql_header') %}
    {% do run_query(config.get('sql_header')) %}
  {% endif %}
  {% if config.get('contract').enforced %}
    {% do get_assert_columns_equivalent(sql) %}
  {% endif %}

  {% if is_table %}
    {% do late_arrival.drop_unwanted_indexes(mart) %}
    {% do late_arrival.rename_columns(mart) %}
    {% set unfitted = late_arrival.fit_columns(mart, sql) %}
  {% elif existing is not none %}
    {% do adapter.drop_relation(existing) %}
  {% endif %}

  {% call statement('main') %}
    {{ late_arrival.create_mart(mart, sql, **late_arrival.mart_options()) }};
    {{ late_arrival.reconcile(mart, reason='dbt ' ~ invocation_id) }};
  {% endcall %}
  {% do late_arrival.report_changes(mart, last_run) %}

  {# The run may have replaced the values that stood in the way of a new type. #}
  {% if unfitted and late_arrival.fit_columns(mart, sql) | length < unfitted | length %}
    {% do run_query(late_arrival.create_mart(mart, sql, **late_arrival.mart_options())) %}
  {% endif %}

  {% do late_arrival.create_missing_indexes(mart) %}
  {{ run_hooks(post_hooks, inside_transaction=true) }}
  {% do apply_grants(mart, config.get('grants'), should_revoke=true) %}
  {% do persist_docs(mart, model) %}
  {% do adapter.commit() %}
  {{ run_hooks(post_hooks, inside_transaction=false) }}

  {{ return({'relations': [mart]}) }}
{% endmaterialization %}


{# The options of create_mart, from the model's config or its meta. #}
{% macro mart_options() %}
  {% set options = {'every': none} %}
  {% for name in ['date_column', 'grain', 'every', 'refreshed_column', 'horizon', 'past_horizon',
                  'closed_through', 'publish', 'expected_scopes', 'period', 'timeout',
                  'renames'] %}
    {% set value = (config.get('meta') or {}).get(name, model.config.get(name)) %}
    {% if value is not none %}
      {% do options.update({name: value}) %}
    {% endif %}
  {% endfor %}
  {{ return(options) }}
{% endmacro %}


{# A query over partial data would restate the mart. So an existing table stays as it is, and a
   view stands in for a missing one until the first real run. #}
{% macro stand_in(existing, query) %}
  {% set is_table = existing is not none and existing.is_table %}
  {% if existing is not none and not is_table %}
    {% do adapter.drop_relation(existing) %}
  {% endif %}
  {% call statement('main') %}
    {{ 'explain' if is_table else 'create view ' ~ this ~ ' as' }} {{ query }}
  {% endcall %}
  {% do adapter.commit() %}
  {{ return(existing if is_table else this.incorporate(type='view')) }}
{% endmacro %}


{# Binding a mart to a joined table that is new or replaced locks that table and its other marts. #}
{% macro queue_unless_bound(mart) %}
  {% call statement() %}
    {{ late_arrival.take_turn_sql() }}
    where not exists (
      select from late_arrival.marts
      where mart = to_regclass({{ late_arrival.literal(mart) }}) and state <> 'broken')
  {% endcall %}
{% endmacro %}


{% macro last_run_of(mart) %}
  {% set query %}
    select coalesce(max(run_id), 0) from late_arrival.runs
    where mart = to_regclass({{ late_arrival.literal(mart) }})
  {% endset %}
  {{ return(run_query(query)[0][0]) }}
{% endmacro %}


{# create_mart may itself have run the mart, so the result of reconcile is not the whole of it. #}
{% macro report_changes(mart, last_run) %}
  {% set name = late_arrival.literal(mart) ~ '::regclass' %}
  {% set query %}
    select coalesce(sum(inserted), 0), coalesce(sum(updated), 0), coalesce(sum(deleted), 0),
           (select count(distinct business_date) from late_arrival.held where mart = {{ name }})
    from late_arrival.runs
    where mart = {{ name }} and run_id > {{ last_run }}
  {% endset %}
  {% set inserted, updated, deleted, held = run_query(query)[0] | map('int') %}
  {% set message = '%d inserted, %d updated, %d deleted' | format(inserted, updated, deleted) %}
  {% do store_raw_result('main', code='RECONCILE', rows_affected=inserted + updated + deleted,
                         message=message ~ (', dates held: ' ~ held if held else '')) %}
{% endmacro %}
