{# The table is never dropped or swapped, even by --full-refresh: it may hold closed figures that
   its query no longer gives. #}
{% materialization late_arrival_mart, adapter='postgres' %}
  {% set existing = load_cached_relation(this) %}
  {% set mart = this.incorporate(type='table') %}

  {% if late_arrival.reads_partial_data() %}
    {{ return({'relations': [late_arrival.stand_in(existing, sql)]}) }}
  {% endif %}

  {{ run_hooks(pre_hooks, inside_transaction=false) }}
  {% do late_arrival.begin_transaction() %}
  {{ run_hooks(pre_hooks, inside_transaction=true) }}
  {# A hook may have committed, or dropped the mart. #}
  {% do late_arrival.begin_transaction() %}
  {% set is_table = existing is not none and existing.is_table and late_arrival.column_names(mart) %}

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
    {% do late_arrival.rename_columns(mart, sql) %}
    {% set had = late_arrival.column_names(mart) %}
    {% set unfitted = late_arrival.fit_columns(mart, sql) %}
    {% do late_arrival.require_final_figures(mart, had) %}
  {% elif existing is not none and not existing.is_table %}
    {% do adapter.drop_relation(existing) %}
  {% endif %}

  {% set create_mart = late_arrival.call_sql('create_mart', [mart, sql], late_arrival.mart_options()) %}
  {% call statement('main') %}
    {{ create_mart }};
    {{ late_arrival.call_sql('reconcile', [mart], {'reason': 'dbt ' ~ invocation_id}) }};
  {% endcall %}
  {# Check again. If drop_mart had left the table as a plain one, the extension notices its lost
     figures only when create_mart adopts it again. #}
  {% do late_arrival.require_final_figures(mart, had) if is_table %}
  {% do late_arrival.report_changes(mart, last_run) %}

  {# A column keeps its old type if some value would not survive the cast. The run may have replaced
     those values, so try again. #}
  {% if unfitted and late_arrival.fit_columns(mart, sql) | length < unfitted | length %}
    {% do run_query(create_mart) %}
  {% endif %}

  {% do late_arrival.create_missing_indexes(mart) %}
  {% do run_query(late_arrival.register_sql(mart)) %}
  {# The model may have been an incremental one with touched_dates. #}
  {% do run_query(late_arrival.drop_consumers_sql(late_arrival.consumer_of(mart))) %}
  {% do late_arrival.report_lost_figures(mart) %}
  {{ run_hooks(post_hooks, inside_transaction=true) }}
  {% do apply_grants(mart, config.get('grants'), should_revoke=true) %}
  {% do persist_docs(mart, model) %}
  {% do late_arrival.commit_transaction() %}
  {{ run_hooks(post_hooks, inside_transaction=false) }}

  {{ return({'relations': [mart]}) }}
{% endmaterialization %}


{% macro model_option(name) %}
  {{ return((config.get('meta') or {}).get(name, model.config.get(name))) }}
{% endmacro %}


{# The options of create_mart, from the model's config or its meta. #}
{% macro mart_options() %}
  {% set options = {'every': none} %}
  {% for name in ['date_column', 'grain', 'every', 'refreshed_column', 'horizon', 'past_horizon',
                  'closed_through', 'publish', 'expected_scopes', 'period', 'timeout',
                  'renames'] %}
    {% set value = late_arrival.model_option(name) %}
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


{# Takes the lock of turns.sql if the mart is new or broken. create_mart may then have to set up a
   joined table, which locks that table and its other marts. #}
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


{# Reports the rows that this model changed. It adds up the mart's runs in this transaction, because
   create_mart may have run the mart before reconcile did. The test of started_at excludes the runs
   that a new table inherits from a dropped one. #}
{% macro report_changes(mart, last_run) %}
  {% set name = late_arrival.literal(mart) ~ '::regclass' %}
  {% set query %}
    select coalesce(sum(inserted), 0), coalesce(sum(updated), 0), coalesce(sum(deleted), 0),
           (select count(distinct business_date) from late_arrival.held where mart = {{ name }})
    from late_arrival.runs
    where mart = {{ name }} and run_id > {{ last_run }} and started_at >= now()
      and action in ('reconcile', 'fill')
  {% endset %}
  {% set inserted, updated, deleted, held = run_query(query)[0] | map('int') %}
  {% set message = '%d inserted, %d updated, %d deleted' | format(inserted, updated, deleted) %}
  {% do store_raw_result('main', code='RECONCILE', rows_affected=inserted + updated + deleted,
                         message=message ~ (', dates held: ' ~ held if held else '')) %}
{% endmacro %}
