{# What a macro of hooks.sql gives: its call, unless this invocation of dbt must not make it. #}
{% macro hook_sql(function, positional, named) %}
  {% set call = late_arrival.call_sql(function, positional, named) %}
  {% if target.get('autocommit') and function in ['track', 'track_dimension', 'link', 'create_mart'] %}
    {# The turn that the swap took has ended with its statement. #}
    {% set call = late_arrival.take_turn_sql() ~ '; ' ~ call %}
  {% endif %}

  {% if not execute %}
    {# A hook written without quotation marks is kept as parsed, for later invocations too. It is
       rendered again when it runs, so the decision is left until then. #}
    {{ return("{% if late_arrival.skips_hook('" ~ function ~ "', [], {}) %}select null{% else %}"
              ~ call ~ '{% endif %}') }}
  {% elif late_arrival.skips_hook(function, positional, named) %}
    {{ return('select null') }}
  {% elif late_arrival.is_operation(function) %}
    {% do late_arrival.run_call(call) %}
  {% endif %}
  {{ return(call) }}
{% endmacro %}


{# `dbt clone` runs a model's hooks on a view of the production table.

   Under --empty and --sample, a table may be set up, but no figure may be loaded, published or
   signed: apply_snapshot, for one, would take an empty model for the whole export.

   Under --defer, close_period(ref('daily')) would close the production mart. #}
{% macro skips_hook(function, positional, named) %}
  {% if flags.WHICH == 'clone' %}
    {{ return(true) }}
  {% elif late_arrival.reads_partial_data() and function not in ['track', 'track_dimension', 'link'] %}
    {{ return(true) }}
  {% endif %}
  {% set subject = positional[0] if positional else named.get('source') or named.get('mart')
                   or named.get('marts') or named.get('dimension') or named.get('target') %}
  {% for table in (subject if subject is sequence and subject is not mapping else [subject]) %}
    {% if late_arrival.is_deferred(table) %}
      {% do log('late_arrival.' ~ function ~ ' is skipped, since ' ~ table ~ ' is deferred', info=true) %}
      {{ return(true) }}
    {% endif %}
  {% endfor %}
  {{ return(false) }}
{% endmacro %}


{% macro takes_placeholders(dimension) %}
  {% set query %}
    select count(inferred) from late_arrival.dimensions
    where dimension = to_regclass({{ late_arrival.literal(dimension) }})
  {% endset %}
  {{ return(run_query(query)[0][0] > 0) }}
{% endmacro %}


{# Whether `dbt run-operation` was given this macro itself, and not one of the project's that calls
   it, which may have the same name. #}
{% macro is_operation(function) %}
  {% set given = invocation_args_dict.get('macro') if flags.WHICH == 'run-operation' %}
  {{ return(given == 'late_arrival.' ~ function
            or given == function and function not in context.get(project_name, {})) }}
{% endmacro %}


{% macro run_call(call) %}
  {% call statement('call', fetch_result=true) %}{{ call }}{% endcall %}
  {% set result = load_result('call').table %}
  {% do late_arrival.commit_transaction() %}
  {% for row in result.rows if row | reject('in', ['', none]) | list %}
    {% do log(row.items() | map('join', ': ') | join(', '), info=true) %}
  {% endfor %}
{% endmacro %}
