#include "audit/baselines.hpp"

#include <algorithm>

#include "catalog/store.hpp"
#include "pg/query.hpp"

namespace late_arrival::audit {
namespace {

constexpr std::string_view kBaselineFormat = "format 1";
constexpr std::size_t kBytesPerPart = std::size_t{256} * 1024;

std::vector<CopiedColumn> unpack_columns(pg::Value packed) {
  pg::Unpacker fields{packed};
  const auto refuse = [] {
    return pg::Error{ERRCODE_FEATURE_NOT_SUPPORTED, "a baseline of the audit has an unknown format"}
        .hint("It was written by a newer version of late_arrival. Install that version.");
  };
  if (fields.next_text() != kBaselineFormat) throw refuse();
  std::vector<CopiedColumn> columns;
  while (!fields.at_end()) {
    const std::string name = fields.next_text();
    const std::optional<pg::Form> form = pg::form_named(fields.next_text());
    if (!form) throw refuse();
    columns.push_back({name, *form, static_cast<std::int32_t>(fields.next_integer())});
  }
  return columns;
}

void unpack_part(pg::Value packed_columns, pg::Value packed_rows, const CopiedRowHandler& on_row) {
  const std::vector<CopiedColumn> columns = unpack_columns(packed_columns);
  pg::RowValues values(std::max<std::size_t>(columns.size(), 1));
  const pg::ScratchContext scratch;
  for (pg::Unpacker fields{packed_rows}; !fields.at_end();) {
    const pg::ContextSwitch per_row = scratch.fresh();
    const auto date = pg::from_value<BusinessDate>(fields.next(pg::Form::date));
    const auto time =
        pg::from_value<std::optional<pg::Instant>>(fields.next(pg::Form::timestamptz));
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = fields.next(columns.empty() ? pg::Form::nested : columns[i].form);
    on_row({date, time, columns, values});
  }
}

}  // namespace

pg::JsonMembers CopiedRow::members(pg::TimeZone& zone) const {
  if (columns.empty()) return pg::members_of(values.front());
  pg::JsonMembers members;
  members.reserve(columns.size());
  for (std::size_t i = 0; const CopiedColumn& column : columns) {
    const pg::Value value = values[i++];
    members.emplace_back(column.name, pg::is_plain(column.form) ? column.encoder.encode(value, zone)
                                                                : pg::json_member(value));
  }
  return members;
}

void read_table(const catalog::Mart& mart, const pg::HeldSnapshot& snapshot,
                const CopiedRowHandler& on_row) {
  const catalog::MartConfig& config = mart.config;
  std::vector<CopiedColumn> columns;
  std::vector<pg::JsonEncoder> encoders;
  std::string outputs;
  std::string refreshed = "NULL";
  std::optional<pg::DateType> date_type;
  std::size_t date_at = 0;
  for (const pg::TableColumn& column : pg::OpenTable{mart.table, AccessShareLock}.columns()) {
    const pg::Form form = pg::form_of(column.type);
    if (column.name == config.refreshed_column) {
      if (form == pg::Form::timestamp || form == pg::Form::timestamptz)
        refreshed = pg::quoted(column.name);
      continue;
    }
    if (column.name == config.date_column) {
      date_type = pg::date_type_of(column.type, config.date_encoding);
      date_at = columns.size();
    }
    columns.push_back({column.name, form, column.typmod});
    encoders.emplace_back(column.type);
    outputs += ", " + pg::quoted(column.name);
  }
  if (columns.empty()) return;

  const pg::AsRole as_owner{pg::owner_of(mart.table), config.time_zone};
  pg::TimeZone zone = pg::TimeZone::named(config.time_zone);
  pg::RowValues values(columns.size());
  const auto convert = [&](TupleTableSlot& row) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      values[i] = pg::value_of(row, static_cast<int>(i) + 1);
      if (!pg::is_plain(columns[i].form) && !values[i].is_null)
        values[i] = pg::json_of(encoders[i].encode(values[i], zone));
    }
    const NullableDatum day{values[date_at].datum, values[date_at].is_null};
    on_row({date_type ? pg::day_of(*date_type, day, zone) : std::nullopt,
            pg::get<std::optional<pg::Instant>>(row, 0), columns, values});
  };
  // Passing every row from parallel workers takes longer than reading it.
  pg::SettingScope::set("max_parallel_workers_per_gather", "0");
  pg::run_select(pg::prepare_select(fmt::format("SELECT {}::timestamptz{} FROM {}", refreshed,
                                                outputs, pg::name_of(mart.table).sql())),
                 snapshot.get(), convert);
}

std::vector<Baseline> baselines_of(TableId mart, const pg::HeldSnapshot& snapshot) {
  std::vector<Baseline> baselines;
  if (catalog::store::awaits_update()) return baselines;
  for (const pg::Row& row : catalog::store::run_at(
           snapshot,
           "SELECT run_id, stored_by FROM baseline WHERE mart_id = $1 AND part = 0 ORDER BY 1",
           mart)) {
    baselines.push_back({row.get<RunId>(0), row.get<RunId>(1)});
  }
  return baselines;
}

// The handler may run a type's own code, so it is not called as the extension's owner.
void read_baseline(TableId mart, RunId run, const pg::HeldSnapshot& snapshot,
                   const CopiedRowHandler& on_row) {
  pg::IndexScan part =
      catalog::store::scan("baseline", "baseline_pkey",
                           std::array{"mart_id", "run_id", "columns", "packed_rows"}, snapshot);
  const pg::ScratchContext scratch;
  part.start({{0, BTEqualStrategyNumber, pg::to_value(mart)},
              {1, BTEqualStrategyNumber, pg::to_value(run)}});
  while (part.next()) {
    const pg::ContextSwitch per_part = scratch.fresh();
    unpack_part(part.get<pg::Value>(2), part.get<pg::Value>(3), on_row);
  }
}

bool has_baseline_with(TableId mart, const std::string& column) {
  return std::ranges::any_of(
      catalog::store::run("SELECT columns FROM baseline WHERE mart_id = $1 AND part = 0", mart),
      [&](const pg::Row& row) {
        return std::ranges::count(unpack_columns(row.get<pg::Value>(0)), column,
                                  &CopiedColumn::name) > 0;
      });
}

void remove_baselines_before(TableId mart, RunId run) {
  catalog::store::run("DELETE FROM baseline WHERE mart_id = $1 AND run_id < $2", mart, run);
}

BaselineWriter::BaselineWriter(TableId mart, Baseline baseline)
    : mart_{mart}, baseline_{baseline}, parts_{"parts", {{"packed_rows", TEXTOID}}} {
  columns_.add(kBaselineFormat);
}

void BaselineWriter::add(const CopiedRow& row) {
  if (rows_++ == 0) {
    for (const CopiedColumn& column : row.columns) {
      columns_.add(column.name);
      columns_.add(pg::name_of(column.form));
      columns_.add(column.typmod);
    }
  }
  if (part_.size() >= kBytesPerPart) set_aside();
  part_.add(pg::Form::date, pg::to_value(row.date));
  part_.add(pg::Form::timestamptz, pg::to_value(row.refreshed_at));
  for (std::size_t i = 0; i < row.values.size(); ++i)
    part_.add(row.columns.empty() ? pg::Form::nested : row.columns[i].form, row.values[i]);
}

void BaselineWriter::set_aside() {
  parts_.add(part_.text());
  part_.cut_to(0);
}

// A baseline of no rows still has a part.
pg::Digest BaselineWriter::finish() {
  set_aside();
  pg::TableWriter table{catalog::store::relation("baseline"),
                        {"mart_id", "run_id", "part", "stored_by", "columns", "packed_rows"}};
  RowHasher hasher;
  std::int32_t number = 0;
  parts_.for_each([&](TupleTableSlot& part) {
    using pg::to_value;
    const std::array row{to_value(mart_),           to_value(baseline_.run),
                         to_value(number++),        to_value(baseline_.stored_by),
                         to_value(columns_.text()), pg::value_of(part, 0)};
    hasher.add(row);
    table.add_row(row);
  });
  return hasher.finish();
}

}  // namespace late_arrival::audit
