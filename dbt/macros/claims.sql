{# How a model that calls touched_dates uses up its dates. A date must be used up only if the
   model's rows for it are written.

   So the model's SQL and delete_touched_dates only preview the dates, and a post-hook confirms them
   in the transaction that wrote the rows. If anything else runs that SQL, such as `dbt show`, a
   person, or a run that then fails, the dates stay for the next run. #}

{# A pre-hook, which touched_dates adds to its model when dbt parses it. It opens a transaction, and
   adds a post-hook that confirms the dates. Under autocommit it adds another that commits. #}
{% macro begin_claim() %}
  {% if not execute or flags.WHICH == 'clone' %}
    {{ return('') }}
  {% endif %}
  {% do late_arrival.require_claiming_model() %}
  {% do late_arrival.begin_transaction() %}
  {% set confirm = {'sql': '{{ late_arrival.confirm_claim() }}', 'transaction': true} %}
  {% if confirm not in post_hooks %}
    {% do run_query(late_arrival.register_sql(this)) %}
    {# It goes first, because one of the model's own post-hooks may commit. #}
    {% do post_hooks.insert(0, confirm) %}
    {% if target.get('autocommit') %}
      {% do post_hooks.append({'sql': 'commit', 'transaction': true}) %}
    {% endif %}
  {% endif %}
  {{ return('') }}
{% endmacro %}


{# Registers the table again, because a first build or a full refresh has just created it. #}
{% macro confirm_claim() %}
  {{ late_arrival.register_sql(this) }};
  select late_arrival.confirm_dates({{ late_arrival.literal(late_arrival.consumer_of(this)) }})
{% endmacro %}


{% macro claim_sql(source, function='claim_dates') %}
  {{ return('late_arrival.%s(%s, %s) as claimed(day)' | format(
       function, late_arrival.literal(source), late_arrival.literal(late_arrival.consumer_of(this)))) }}
{% endmacro %}


{# Chooses the SQL function from which the model gets its dates: preview_dates or claim_dates.
   Returns none if dbt is not building the model (`dbt show`, `dbt compile`) and it has no consumer
   yet, because a preview would create one. #}
{% macro claim_function(source) %}
  {% if flags.WHICH not in ['run', 'build', 'retry'] %}
    {% set known %}
      select 1 from late_arrival.consumers
      where source = to_regclass({{ late_arrival.literal(source) }})
        and consumer = {{ late_arrival.literal(late_arrival.consumer_of(this)) }}
    {% endset %}
    {{ return('preview_dates' if run_query(known).rows | length else none) }}
  {% endif %}

  {% set hooks = pre_hooks | map(attribute='sql') | join(' ') %}
  {% if 'late_arrival.begin_claim' in hooks or 'late_arrival.delete_touched_dates' in hooks %}
    {{ return('preview_dates') }}
  {% endif %}

  {# dbt parses a model with is_incremental() false, so a call of touched_dates under that condition
     added no hook. Nothing will confirm a preview, so the model has to claim the dates, which is
     safe only inside dbt's own transaction. #}
  {% if target.get('autocommit') or pre_hooks | rejectattr('transaction') | list
        or modules.re.search('(?i)\\bcommit\\b', hooks) %}
    {% do exceptions.raise_compiler_error(
         'late_arrival.touched_dates could lose dates in ' ~ model.name ~ ', because autocommit or a '
         ~ 'pre-hook leaves the model without a transaction. Call it outside of any "if", such as '
         ~ 'is_incremental(), or add the pre-hook late_arrival.delete_touched_dates.') %}
  {% endif %}
  {% do run_query(late_arrival.register_sql(this)) %}
  {{ return('claim_dates') }}
{% endmacro %}


{% macro require_claiming_model() %}
  {% if model.config.materialized != 'incremental' %}
    {% do exceptions.raise_compiler_error(
         'late_arrival.touched_dates needs an incremental model, and ' ~ model.name ~ ' is not one') %}
  {% elif model.config.get('incremental_strategy') == 'microbatch' %}
    {% set message =
         'late_arrival.touched_dates cannot be used in the microbatch model ' ~ model.name ~ '. Each '
         ~ 'batch reads only its own period, so touched dates outside of it would be lost. Use another '
         ~ 'incremental_strategy: touched_dates already limits a run to the dates that changed.' %}
    {# dbt does not print the error of a batch. #}
    {% do log(message, info=true) %}
    {% do exceptions.raise_compiler_error(message) %}
  {% endif %}
{% endmacro %}
