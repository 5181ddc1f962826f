{# A Jinja value as an SQL literal: a list as text[], a dictionary as JSON, a relation as its name. #}
{% macro literal(value) -%}
  {%- if value is none -%}
    null
  {%- elif value is boolean or value is number -%}
    {{ value | lower }}
  {%- elif late_arrival.is_relation(value) -%}
    {{ late_arrival.literal(late_arrival.name_of(value)) }}
  {%- elif value is mapping -%}
    {{ late_arrival.literal(tojson(value)) }}
  {%- elif value is iterable and value is not string -%}
    array[{% for item in value %}{{ late_arrival.literal(item) }}{{ ', ' if not loop.last }}{% endfor %}]::text[]
  {%- elif '\\' in value | string -%}
    {#- This form means the same whatever standard_conforming_strings is. -#}
    E'{{ value | string | replace('\\', '\\\\') | replace("'", "''") }}'
  {%- else -%}
    '{{ value | string | replace("'", "''") }}'
  {%- endif -%}
{%- endmacro %}


{# adapter.quote does not double a quotation mark in the name. #}
{% macro quoted(name) %}
  {{ return('"' ~ name | replace('"', '""') ~ '"') }}
{% endmacro %}


{# Unlike {{ relation }}, this stays a name under --empty and --sample. #}
{% macro name_of(relation) %}
  {{ return(relation.include(database=false).render()) }}
{% endmacro %}


{# Arguments are passed on as given, so their names, order and defaults are the function's own. #}
{% macro call_sql(function, positional, named) %}
  {% set arguments = [] %}
  {% for value in positional %}
    {% do arguments.append(late_arrival.literal(value)) %}
  {% endfor %}
  {% for name, value in named.items() %}
    {% set is_list = name in ['grain', 'key', 'natural_key', 'overwrite', 'marts'] %}
    {% do arguments.append(
         name ~ ' => ' ~ late_arrival.literal([value] if is_list and value is string else value)) %}
  {% endfor %}
  {{ return('select * from late_arrival.' ~ function ~ '(' ~ arguments | join(', ') ~ ')') }}
{% endmacro %}


{# Whether dbt has cut down what ref() and source() give. #}
{% macro reads_partial_data() %}
  {{ return(true if invocation_args_dict.get('empty') or invocation_args_dict.get('sample') else false) }}
{% endmacro %}
