#include "pg/function.hpp"

#include <boost/container/small_vector.hpp>

extern "C" {
#include "utils/syscache.h"
}

namespace late_arrival::pg {

void RowWriter::add_row(std::span<const Value> values) const {
  if (std::ssize(values) != columns_->natts) {
    throw Error{ERRCODE_INTERNAL_ERROR, "row does not match its description"}.hint(
        "If the library was just upgraded, run ALTER EXTENSION late_arrival UPDATE.");
  }
  boost::container::small_vector<Datum, 32> datums;
  boost::container::small_vector<bool, 32> nulls;
  for (const Value value : values) {
    datums.push_back(value.datum);
    nulls.push_back(value.is_null);
  }
  call(tuplestore_putvalues, store_, columns_, datums.data(), nulls.data());
}

std::optional<std::vector<std::string>> Call::names(int position) const {
  if (argument(position).is_null) return std::nullopt;
  for (const Value element : elements_of(argument(position).datum)) {
    if (!element.is_null) continue;
    throw Error{ERRCODE_NULL_VALUE_NOT_ALLOWED,
                fmt::format("argument \"{}\" must not contain nulls", argument_name(position))}
        .hint("List column names only.");
  }
  return required<std::vector<std::string>>(position);
}

DayRange Call::days(int from, int to) const {
  const DayRange days{optional<Day>(from).value_or(kOpenStart),
                      optional<Day>(to).value_or(kOpenEnd)};
  if (!days.empty()) return days;
  throw Error{ERRCODE_INVALID_PARAMETER_VALUE, fmt::format("there are no dates from {} to {}",
                                                           to_text(days.first), to_text(days.last))}
      .hint(fmt::format("{} must not be after {}.", argument_name(from), argument_name(to)));
}

Oid Call::table_of_row_type(int position) const {
  const Oid type = get_fn_expr_argtype(info_->flinfo, position);
  const Oid table = call(get_typ_typrelid, type);
  if (!OidIsValid(table)) {
    throw Error{ERRCODE_WRONG_OBJECT_TYPE,
                fmt::format("type {} is not the row type of a table", call(format_type_be, type))}
        .hint("Name the table with a cast, as in NULL::sales.");
  }
  return table;
}

RowWriter Call::rows() {
  // A set of single values has no row type of its own.
  const bool is_scalar = call(get_call_result_type, info_, nullptr, nullptr) == TYPEFUNC_SCALAR;
  call(InitMaterializedSRF, info_, is_scalar ? MAT_SRF_USE_EXPECTED_DESC : 0);
  const auto* result = reinterpret_cast<ReturnSetInfo*>(info_->resultinfo);
  return {result->setResult, result->setDesc};
}

std::string Call::argument_name(int position) const {
  return call([&] {
    HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(info_->flinfo->fn_oid));
    Oid* types = nullptr;
    char** names = nullptr;
    char* modes = nullptr;
    get_func_arg_info(function, &types, &names, &modes);
    ReleaseSysCache(function);
    return names != nullptr ? names[position] : psprintf("$%d", position + 1);
  });
}

void Call::refuse_null(int position) const {
  throw Error{ERRCODE_NULL_VALUE_NOT_ALLOWED,
              fmt::format("argument \"{}\" must not be null", argument_name(position))}
      .hint("Give it a value, or leave it out if it has a default.");
}

void require_writable(const char* function) {
  call(PreventCommandDuringRecovery, function);
  call(PreventCommandIfReadOnly, function);
}

}  // namespace late_arrival::pg
