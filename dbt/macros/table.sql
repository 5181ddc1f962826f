{% macro column_names(relation) %}
  {% set query %}
    select attname from pg_attribute
    where attrelid = to_regclass({{ late_arrival.literal(relation) }}) and attnum > 0 and not attisdropped
    order by attnum
  {% endset %}
  {{ return(run_query(query).columns[0].values() | list) }}
{% endmacro %}


{# As the extension matches a column's name: exactly, else without regard to case. #}
{% macro match_name(name, names) %}
  {% set alike = [] %}
  {% for candidate in names if candidate | lower == name | lower %}
    {% do alike.append(candidate) %}
  {% endfor %}
  {{ return(name if name in names else alike[0] if alike | length == 1 else none) }}
{% endmacro %}


{# Applies the model's `renames`. create_mart would do that too, but by then fit_columns would have
   dropped the old columns as unwanted. #}
{% macro rename_columns(mart, query) %}
  {% set renames = late_arrival.model_option('renames') or {} %}
  {% for old, new in (fromjson(renames, {}) if renames is string else renames).items() %}
    {% set present = late_arrival.column_names(mart) %}
    {% set old_name = late_arrival.match_name(old, present) %}
    {% set new_name = old_name and late_arrival.match_name(new, get_columns_in_query(query)) %}
    {% if new_name and new_name not in present %}
      {% do run_query(late_arrival.take_turn_sql()) %}
      {% do run_query('alter table ' ~ mart ~ ' rename ' ~ late_arrival.quoted(old_name)
                      ~ ' to ' ~ late_arrival.quoted(new_name)) %}
    {% endif %}
  {% endfor %}
{% endmacro %}


{# Drops and retypes the columns of a mart to suit its model; create_mart adds the new ones.
   Returns the names of the columns that still have another type. #}
{% macro fit_columns(mart, query) %}
  {% set misfits = late_arrival.misfit_columns(mart, query) %}
  {% if not misfits %}
    {{ return([]) }}
  {% endif %}

  {% do run_query(late_arrival.take_turn_sql()) %}
  {% set views = late_arrival.list_views() %}
  {% for name, old_type, new_type in misfits %}
    {% if new_type is none %}
      {% do run_query('alter table ' ~ mart ~ ' drop column ' ~ name ~ ' cascade') %}
    {% else %}
      {% do run_query(late_arrival.retype_sql(mart, name, old_type, new_type)) %}
    {% endif %}
  {% endfor %}
  {# dbt would try to rename a view that went with a column. #}
  {% for schema, name in views | reject('in', late_arrival.list_views()) %}
    {% do adapter.cache_dropped(api.Relation.create(mart.database, schema, name)) %}
  {% endfor %}
  {{ return(late_arrival.misfit_columns(mart, query) | map('first') | list) }}
{% endmacro %}


{# For each column that the query lacks or gives another type: its quoted name, its type, and the
   query's type or none. #}
{% macro misfit_columns(mart, query) %}
  {% do run_query('create temporary view late_arrival_model as ' ~ query) %}
  {% set refreshed = late_arrival.literal(late_arrival.mart_options().get('refreshed_column')) %}
  {% set comparison %}
    select quote_ident(attname), format_type(t.atttypid, t.atttypmod),
           format_type(q.atttypid, q.atttypmod)
    from pg_attribute t
    left join (select * from pg_attribute where attrelid = 'pg_temp.late_arrival_model'::regclass) q
      using (attname)
    where t.attrelid = {{ late_arrival.literal(mart) }}::regclass
      and t.attnum > 0 and not t.attisdropped
      and (t.atttypid, t.atttypmod) is distinct from (q.atttypid, q.atttypmod)
      and lower(lower(attname collate "C") collate "default") is distinct from
          lower(lower({{ refreshed }}::text collate "C") collate "default")
    order by t.attnum
  {% endset %}
  {% set misfits = run_query(comparison).rows | map('list') | list %}
  {% do run_query('drop view pg_temp.late_arrival_model') %}
  {{ return(misfits) }}
{% endmacro %}


{% macro list_views() %}
  {{ return(run_query("select schemaname, viewname from pg_views
                       union all select schemaname, matviewname from pg_matviews").rows
            | map('list') | list) }}
{% endmacro %}


{# Changes a column's type, but only if every value survives the cast. Otherwise the materialization
   tries again after the run, which may have replaced those values.

   A view that uses the column, such as the query of a mart above, blocks a change of type. If the
   view has another owner, only CASCADE can remove it. So in that case the values are copied to the
   column late_arrival_aside, and the column is dropped and added again. The extension knows that
   name, and audits only what is different in the end. #}
{% macro retype_sql(mart, name, old_type, new_type) %}
  do $late_arrival$
  begin
    begin
      perform from {{ mart }}
      where {{ name }}::{{ new_type }}::{{ old_type }} is distinct from {{ name }} limit 1;
      if found then
        return;
      end if;
    exception when data_exception or cannot_coerce or undefined_function then
      return;
    end;

    alter table {{ mart }} alter {{ name }} type {{ new_type }} using {{ name }}::{{ new_type }};
  exception when feature_not_supported then
    alter table {{ mart }} add late_arrival_aside {{ new_type }};
    alter table {{ mart }} alter late_arrival_aside type {{ new_type }} using {{ name }}::{{ new_type }};
    alter table {{ mart }} drop {{ name }} cascade;
    alter table {{ mart }} add {{ name }} {{ new_type }};
    alter table {{ mart }} alter {{ name }} type {{ new_type }} using late_arrival_aside;
    alter table {{ mart }} drop late_arrival_aside;
  end
  $late_arrival$
{% endmacro %}


{# The indexes that the config asks for, by name. dbt names an index by a hash that includes the
   current time. This hash leaves the time out, so an existing index of that name is the right
   one. #}
{% macro wanted_indexes(mart) %}
  {% set indexes = {} %}
  {% for given in config.get('indexes') or [] %}
    {% set index = adapter.parse_index(given) %}
    {% do indexes.update(
         {local_md5(tojson([mart.identifier, index.columns, index.unique, index.type])): index}) %}
  {% endfor %}
  {{ return(indexes) }}
{% endmacro %}


{% macro dbt_indexes_of(mart) %}
  {% set query %}
    select c.relname from pg_index i join pg_class c on c.oid = i.indexrelid
    where i.indrelid = {{ late_arrival.literal(mart) }}::regclass and c.relname ~ '^[0-9a-f]{32}$'
  {% endset %}
  {{ return(run_query(query).columns[0].values()) }}
{% endmacro %}


{% macro drop_unwanted_indexes(mart) %}
  {% for name in late_arrival.dbt_indexes_of(mart) | reject('in', late_arrival.wanted_indexes(mart)) %}
    {% do run_query(late_arrival.take_turn_sql()) %}
    {% do run_query(get_drop_index_sql(mart, name)) %}
  {% endfor %}
{% endmacro %}


{% macro create_missing_indexes(mart) %}
  {% set present = late_arrival.dbt_indexes_of(mart) %}
  {% for name, index in late_arrival.wanted_indexes(mart).items() if name not in present %}
    {% call statement() %}
      create {{ 'unique' if index.unique }} index "{{ name }}" on {{ mart }}
      {{ 'using ' ~ index.type if index.type }} ({{ index.columns | join(', ') }})
    {% endcall %}
  {% endfor %}
{% endmacro %}
