{# A lock that makes dbt's threads take turns. dbt holds an exclusive lock on a table from its swap
   to its commit, and meanwhile the extension reads the other tables of the marts over it. Two
   threads that each hold one table of a mart would deadlock. So whatever swaps or drops a table, or
   binds a mart, takes this lock first. #}
{% macro take_turn_sql() -%}
  select pg_advisory_xact_lock(hashtextextended('late_arrival.dbt', 0))
{%- endmacro %}


{# These two replace dbt's own macros in a project that lists this package under `dispatch`. Each
   sends the lock and the command together, so that they are one transaction under autocommit
   too. #}

{% macro postgres__rename_relation(from_relation, to_relation) %}
  {% call statement('rename_relation') %}
    {{ late_arrival.take_turn_sql() }};
    alter table {{ from_relation.render() }}
    rename to {{ adapter.quote_as_configured(to_relation.identifier, 'identifier') }}
  {% endcall %}
{% endmacro %}


{% macro postgres__drop_relation(relation) %}
  {% call statement('drop_relation', auto_begin=false) %}
    {{ late_arrival.take_turn_sql() }};
    {{ get_drop_sql(relation) }}
  {% endcall %}
{% endmacro %}
