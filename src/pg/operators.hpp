// SQL fragments that mean the same under any search_path, for columns of users' types.
#pragma once

#include <string>
#include <vector>

#include "pg/sql.hpp"

namespace late_arrival::pg {

std::string type_name(Oid type, int32 typmod = -1);

// Whether a value of the first type can be compared with one of the second, by the second's rules.
bool can_compare(Oid type, Oid key_type);
// "left = right", with the equality that an index on `right` would use.
std::string equals(const std::string& left, Oid left_type, const std::string& right,
                   Oid right_type);

// SQL that casts the column `from` of `alias` to the type of `to`.  Fails unless the column is
// text, or has an assignment cast to that type.  The cast leaves out a limit on length, so that a
// value that is too long fails when it is assigned.
std::string converted(const char* alias, const Column& from, const Column& to);

// "l.a = r.a AND l.b = r.b", pairing the columns by position.
template <typename Left, typename Right>
std::string all_equal(const char* left, const Left& lefts, const char* right, const Right& rights) {
  std::vector<std::string> conditions;
  for (std::size_t i = 0; i < lefts.size(); ++i) {
    conditions.push_back(
        equals(fmt::format("{}.{}", left, pg::quoted(lefts[i].name)), lefts[i].type,
               fmt::format("{}.{}", right, pg::quoted(rights[i].name)), rights[i].type));
  }
  return join(conditions, " AND ");
}

// "t.a, t.b"
template <typename Columns>
std::string columns_in(const char* alias, const Columns& columns) {
  return join(columns, ", ", [&](const Column& column) {
    return fmt::format("{}.{}", alias, pg::quoted(column.name));
  });
}

// A FROM item with those columns, from the text of a JSON array of objects.
template <typename Columns>
std::string json_rows(const std::string& json, const char* alias, const Columns& columns) {
  return fmt::format("pg_catalog.jsonb_to_recordset({}) AS {}({})",
                     call(quote_literal_cstr, json.c_str()), alias,
                     join(columns, ", ", [](const Column& column) {
                       return column_definition(
                           {column.name, call(getBaseType, column.type), -1, column.collation});
                     }));
}

}  // namespace late_arrival::pg
