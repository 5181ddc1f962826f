#include "setup/date_sample.hpp"

#include <algorithm>

#include "pg/query.hpp"
#include "pg/session.hpp"
#include "pg/table.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::setup {
namespace {

constexpr int kSampledRows = 1000;

// In the epoch encodings any small number, such as 20240312 seconds, is a valid time in the early
// 1970s.  That is more likely a mistake than a business date, so it does not count.
bool looks_like(DateEncoding encoding, std::int64_t key) {
  constexpr Day kStartOf1973{-9861};
  pg::TimeZone utc = pg::TimeZone::named("UTC");
  const pg::DateType type = pg::date_type_of(INT8OID, encoding).value();
  const BusinessDate day = pg::day_of(type, {Int64GetDatum(key), false}, utc);
  return day && (!pg::has_zone(type) || *day >= kStartOf1973);
}

// Errors are ignored.  A view or a foreign table that cannot be read at the moment can still be
// tracked.
std::vector<std::int64_t> sample_of(Oid table, const std::string& column) {
  std::vector<std::int64_t> keys;
  pg::attempt([&] {
    const pg::AsRole reader{GetUserId()};
    pg::run_select(
        pg::prepare_select(fmt::format("SELECT {0} FROM {1} WHERE {0} IS NOT NULL LIMIT {2}",
                                       pg::quoted(column), pg::name_of(table).sql(), kSampledRows)),
        pg::HeldSnapshot::of_transaction().get(),
        [&](TupleTableSlot& row) { keys.push_back(DatumGetInt64(row.tts_values[0])); });
  });
  return keys;
}

}  // namespace

void warn_if_no_dates(Oid table, const catalog::SourceConfig& config) {
  const pg::TableColumn column =
      pg::OpenTable{table, AccessShareLock}.match_column(config.business_date.value());
  if (!pg::is_key(pg::date_type_of(column.type).value())) return;
  const std::vector<std::int64_t> keys = sample_of(table, column.name);
  const auto count_in = [&](DateEncoding encoding) {
    return std::ranges::count_if(keys, [&](std::int64_t key) { return looks_like(encoding, key); });
  };
  if (keys.empty() || count_in(config.date_encoding) > 0) return;

  std::string hint = "Add a generated column that works the date out, and track that.";
  for (const std::string_view name : kDateEncodingNames) {
    if (count_in(date_encoding_named(name).value()) <= std::ssize(keys) / 2) continue;
    hint = fmt::format("Pass date_encoding => '{}', or track a generated column of dates.", name);
    break;
  }
  pg::report(
      WARNING,
      fmt::format(R"(column "{}" of table "{}" does not seem to hold dates)", column.name,
                  pg::name_of(table).name),
      fmt::format("None of its first values, such as {}, is a likely date in the encoding {}.",
                  keys.front(), name_of(config.date_encoding)),
      hint);
}

}  // namespace late_arrival::setup
