#include "setup/column_types.hpp"

#include <algorithm>

#include "mart/definition.hpp"
#include "mart/shape.hpp"
#include "setup/mart_table.hpp"

namespace late_arrival::setup {
namespace {

std::string type_name_of(const pg::Column& column) {
  return pg::call(format_type_extended, column.type, column.typmod,
                  bits16{FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY});
}

std::string shown_type_of(const pg::Column& column) {
  return pg::call(format_type_with_typemod, column.type, column.typmod);
}

bool is_float(const pg::Column& column) {
  return column.type == FLOAT4OID || column.type == FLOAT8OID;
}

// Enums are cast through text, because there is no cast from one enum to another.
std::string cast_between(const pg::Column& from, const pg::Column& to) {
  const bool needs_text = pg::call(type_is_enum, from.type) || pg::call(type_is_enum, to.type);
  return fmt::format("{}::{}", needs_text ? "::text" : "", type_name_of(to));
}

// Changes a column's type, unless that would change a stored value.  It runs an ordinary ALTER
// TABLE, so the event triggers update the audit and the marts above.
void retype(const catalog::Mart& mart, const pg::Column& column, const pg::Column& output) {
  const pg::AsRole as_owner{pg::owner_of(mart.table), mart.config.time_zone};
  const std::string table = pg::name_of(mart.table).sql();
  const std::string name = pg::quoted(column.name);
  const std::string converted = name + cast_between(column, output);
  const std::string losses = fmt::format("SELECT FROM {} WHERE {}{} IS DISTINCT FROM {} LIMIT 1",
                                         table, converted, cast_between(output, column), name);
  // The last digits of a floating-point value were never exact.
  if (!(is_float(column) && output.type == NUMERICOID) &&
      !pg::execute({losses.c_str(), pg::HeldSnapshot::latest().get()}).empty())
    throw pg::Error{ERRCODE_DATA_EXCEPTION, "a stored value would change"};
  pg::execute(fmt::format("ALTER TABLE {} ALTER {} TYPE {} USING {}", table, name,
                          pg::column_definition(output).substr(name.size()), converted));
}

// For a column that should have been retyped, but could not be.  It may keep its old type only if
// that will not round or truncate the new values, or compare them by another collation.
bool holds_exactly(const pg::Column& column, const pg::Column& output) {
  return column.typmod < 0 && (!is_float(column) || is_float(output)) &&
         (!OidIsValid(output.collation) || column.collation == output.collation);
}

}  // namespace

void follow_output_types(const catalog::Mart& mart, const std::vector<pg::Column>& outputs,
                         const std::vector<std::string>& earlier) {
  const auto was_output = [&](const pg::Column& column) {
    return std::ranges::count(earlier, mart::definition::described(column)) > 0;
  };
  for (const pg::Column& output : outputs) {
    const auto column = pg::OpenTable{mart.table, AccessShareLock}.column(output.name);
    if (!column || was_output(output) || output == *column) continue;

    std::optional<pg::Error> error;
    if (was_output(*column)) {
      error = pg::attempt([&] { retype(mart, *column, output); });
      if (!error) continue;
    }
    if (can_hold(*column, output) && (!error || holds_exactly(*column, output))) continue;
    // Report only this one cause.  Any other error message may quote a value of the mart, which the
    // caller may not be allowed to read.
    const bool is_in_use = error && error->sqlstate() == ERRCODE_FEATURE_NOT_SUPPORTED;
    throw mart::broken(
        mart, fmt::format("Its query now gives \"{}\" as {}, and the column has type {}{}.",
                          output.name, shown_type_of(output), shown_type_of(*column),
                          is_in_use ? " and is used by a view or rule" : ""));
  }
}

}  // namespace late_arrival::setup
