#include "feed/bad_values.hpp"

#include "feed/origin.hpp"
#include "feed/text_dates.hpp"
#include "pg/operators.hpp"
#include "pg/query.hpp"
#include "pg/session.hpp"

extern "C" {
#include "utils/builtins.h"
}

namespace late_arrival::feed {
namespace {

bool is_about_domain(const pg::Error& error) {
  return error.sqlstate() == ERRCODE_CHECK_VIOLATION && error.data()->datatype_name != nullptr;
}

// SQL that converts the value as storing it would.  An explicit cast to varchar(n) silently
// truncates, so call the type's length function in the way that makes it raise an error.
std::string as_stored(const LoadedColumn& column) {
  int32 typmod = column.to.typmod;
  const Oid type = pg::call(getBaseTypeAndTypmod, column.to.type, &typmod);
  if (type != VARCHAROID && type != BPCHAROID) return column.value;
  return fmt::format(R"("{}"({}, {}, false))", type == VARCHAROID ? "varchar" : "bpchar",
                     column.value, typmod);
}

// SQL that checks the value against the column's domain.  NULLs are skipped, since a void or a
// partial change has NULLs that are never stored.
std::string as_domain(const LoadedColumn& column) {
  return fmt::format("CASE WHEN num_nonnulls({0}) = 1 THEN num_nulls({0}::{1}) END", column.value,
                     pg::type_name(column.to.type));
}

class ValueSearch {
 public:
  ValueSearch(const Mapping& mapping, const std::string& condition, const pg::Error& error)
      : mapping_{mapping},
        key_{mapping.key()},
        from_{fmt::format("FROM {} AS s WHERE {}", mapping.origin().sql(), condition)},
        error_{error} {}

  // Converts one column at a time until the error recurs.  Returns nullopt if no column causes it.
  [[nodiscard]] std::optional<pg::Error> better_error() const {
    // If even counting the rows fails, as with a malformed file, no column is to blame.
    if (failure_of("SELECT count(*) " + from_, [](TupleTableSlot&) {})) return std::nullopt;
    for (const LoadedColumn& column : mapping_.columns()) {
      if (!column.from) continue;
      const std::string value = is_about_domain(error_) ? as_domain(column) : as_stored(column);
      std::int64_t good_rows = 0;
      const std::optional<pg::Error> failure = failure_of(keys_converting(value, "(SELECT true)"),
                                                          [&](TupleTableSlot&) { ++good_rows; });
      if (failure && failure->sqlstate() == error_.sqlstate())
        return blame(column, key_after(good_rows, value), *failure);
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::optional<pg::Error> failure_of(const std::string& query,
                                                    const pg::RowHandler& on_row) const {
    return pg::attempt([&] { pg::run_select(pg::prepare_select(query), snapshot_.get(), on_row); });
  }

  // SQL for the key's text as the origin has it, since the key itself may be what cannot be
  // converted.
  [[nodiscard]] std::string key_text() const {
    return fmt::format(R"(concat_ws(', ', {}) COLLATE "C")",
                       join(key_, ", ", [](const LoadedColumn& column) {
                         return fmt::format("coalesce(left(s.{}::text, 100), 'null')",
                                            pg::quoted(column.from.value().name));
                       }));
  }

  [[nodiscard]] std::string keys_converting(const std::string& value,
                                            const std::string& when) const {
    return fmt::format("SELECT {}, CASE WHEN {} THEN {} END {}", key_text(), when, value, from_);
  }

  // Finds the key of the row on which the conversion failed, after `good_rows` rows.  It repeats
  // the query with the conversion switched off.  The switch is a sub-select, which the planner
  // cannot see into, so the plan and the order of rows are the same.  A foreign table may still
  // change its order, so the key is returned only if converting that row alone fails.
  [[nodiscard]] std::optional<std::string> key_after(std::int64_t good_rows,
                                                     const std::string& value) const {
    std::optional<std::string> key;
    std::ignore = failure_of(keys_converting(value, "(SELECT false)"), [&](TupleTableSlot& row) {
      if (good_rows-- == 0) key = pg::get<std::string>(row, 0);
    });
    if (!key) return std::nullopt;
    const std::string is_that_row =
        fmt::format("{} = {}", key_text(), pg::call(quote_literal_cstr, key->c_str()));
    if (!failure_of(keys_converting(value, is_that_row), [](TupleTableSlot&) {})) key.reset();
    return key;
  }

  [[nodiscard]] pg::Error blame(const LoadedColumn& column, const std::optional<std::string>& key,
                                const pg::Error& failure) const {
    std::string message =
        fmt::format(R"(column "{}" of "{}" cannot be converted to type {})",
                    column.from.value().name, mapping_.origin().name,
                    pg::call(format_type_with_typemod, column.to.type, column.to.typmod));
    if (key) {
      const auto name = [](const LoadedColumn& part) { return part.from.value().name; };
      message += fmt::format(" for key ({})=({})", join(key_, ", ", name), *key);
    }
    return pg::Error{failure.sqlstate(), message}
        .detail(failure.summary())
        .hint(failure.sqlstate() == ERRCODE_DATETIME_FIELD_OVERFLOW
                  ? "Check date_order, correct the value, or convert it in a view."
                  : "Correct the value, or convert it in a view.");
  }

  const Mapping& mapping_;
  std::span<const LoadedColumn> key_;
  std::string from_;
  const pg::Error& error_;
  pg::HeldSnapshot snapshot_ = pg::HeldSnapshot::of_transaction();
};

}  // namespace

void naming_bad_value(const Mapping& mapping, const std::string& condition,
                      const std::optional<std::string>& date_order,
                      const std::function<void()>& load) {
  const std::optional<pg::Error> error = pg::attempt(load);
  if (!error) return;
  std::optional<pg::Error> better;
  if (ERRCODE_TO_CATEGORY(error->sqlstate()) == ERRCODE_DATA_EXCEPTION || is_about_domain(*error)) {
    const pg::SettingScope reading;
    set_date_order(date_order);
    read_in_stored_order();
    better = ValueSearch{mapping, condition, *error}.better_error();
  }
  throw pg::Error{better.value_or(*error).data()};
}

}  // namespace late_arrival::feed
