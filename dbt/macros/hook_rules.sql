{# The body of each macro in hooks.sql. Returns the SQL call, or `select null` if this invocation of
   dbt must skip it (see skips_hook). #}
{% macro hook_sql(function, positional, named) %}
  {% set call = late_arrival.call_sql(function, positional, named) %}
  {% if target.get('autocommit') and function in ['track', 'track_dimension', 'link', 'create_mart'] %}
    {# Under autocommit, the lock of turns.sql that the table's swap took ended with that statement,
       so take it again. #}
    {% set call = late_arrival.take_turn_sql() ~ '; ' ~ call %}
  {% endif %}

  {% if not execute %}
    {# dbt evaluates a hook that is written without quotation marks at parse time, and caches the
       result for later invocations. It renders that result again when the hook runs. So return
       Jinja that decides then whether to skip. #}
    {{ return("{% if late_arrival.skips_hook('" ~ function ~ "', [], {}) %}select null{% else %}"
              ~ call ~ '{% endif %}') }}
  {% elif late_arrival.skips_hook(function, positional, named) %}
    {{ return('select null') }}
  {% elif late_arrival.is_operation(function) %}
    {% do late_arrival.run_call(call) %}
  {% endif %}
  {{ return(call) }}
{% endmacro %}


{# Whether to skip a hook. There are three reasons:

   `dbt clone` runs a model's hooks on what is only a view of the production table.

   Under --empty and --sample the data is partial. A table may be set up, but no figure may be
   loaded, published or closed. apply_snapshot, for one, would take an empty model for the whole
   export.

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
