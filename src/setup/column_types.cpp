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

// It is ordinary DDL, so the audit and the marts above follow it.
void retype(const catalog::Mart& mart, const pg::Column& column, const pg::Column& output) {
  const pg::AsRole as_owner{pg::owner_of(mart.table), mart.config.time_zone};
  const std::string table = pg::name_of(mart.table).sql();
  const std::string name = pg::quoted(column.name);
  const std::string type = type_name_of(output);
  const std::string losses =
      fmt::format("SELECT FROM {} WHERE {}::{}::{} IS DISTINCT FROM {} LIMIT 1", table, name, type,
                  type_name_of(column), name);
  if (!pg::execute({losses.c_str(), pg::HeldSnapshot::latest().get()}).empty())
    throw pg::Error{ERRCODE_DATA_EXCEPTION, "a stored value would change"};
  pg::execute(
      fmt::format("ALTER TABLE {} ALTER {} TYPE {} USING {}::{}", table, name, type, name, type));
}

}  // namespace

void follow_output_types(const catalog::Mart& mart, const std::vector<pg::Column>& outputs,
                         const std::vector<std::string>& earlier) {
  const auto was_output = [&](const pg::Column& column) {
    return std::ranges::count(earlier, mart::definition::described(column)) > 0;
  };
  for (const pg::Column& output : outputs) {
    const auto column = pg::OpenTable{mart.table, AccessShareLock}.column(output.name);
    if (!column || was_output(output) ||
        (column->type == output.type && column->typmod == output.typmod))
      continue;

    std::optional<pg::Error> error;
    if (was_output(*column)) {
      error = pg::attempt([&] { retype(mart, *column, output); });
      if (!error) continue;
    }
    // A length or scale that nobody chose for the column must not cut the new values short.
    if (can_hold(*column, output) && (!error || column->typmod < 0)) continue;
    // Any other error may quote one of the mart's values, which the caller need not be able to
    // read.
    const bool is_in_use = error && error->sqlstate() == ERRCODE_FEATURE_NOT_SUPPORTED;
    throw mart::broken(
        mart, fmt::format("Its query now gives \"{}\" as {}, and the column has type {}{}.",
                          output.name, type_name_of(output), type_name_of(*column),
                          is_in_use ? " and is used by a view or rule" : ""));
  }
}

}  // namespace late_arrival::setup
