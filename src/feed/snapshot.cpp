// apply_snapshot(): one join finds how a snapshot and its target differ, and only that is written.

#include <algorithm>
#include <boost/container/flat_map.hpp>
#include <cmath>
#include <set>

#include "capture/batch.hpp"
#include "catalog/installation.hpp"
#include "catalog/loads.hpp"
#include "core/scoped_value.hpp"
#include "feed/bad_values.hpp"
#include "feed/difference.hpp"
#include "feed/origin.hpp"
#include "feed/target.hpp"
#include "feed/text_dates.hpp"
#include "journal/journal.hpp"
#include "pg/query.hpp"

extern "C" {
#include "access/htup_details.h"
#include "utils/fmgrprotos.h"
}

namespace late_arrival::feed {
namespace {

enum class OnMissing : std::uint8_t { remove, keep, set_voided };

struct Request {
  const pg::OpenTable& target;
  const pg::OpenTable& snapshot;
  // The target, or the table that it is a partition of, if that is tracked.
  std::optional<catalog::Source> source;
  pg::Instant taken_at;
  OnMissing on_missing;
  std::optional<std::string> voided;
  double max_missing;
  DayRange days;
  std::optional<std::string> date_order;

  [[nodiscard]] std::string time_zone() const { return source ? source->config.time_zone : "UTC"; }
};

struct Counts {
  std::int64_t unchanged = 0;
  // The target's rows that the snapshot should have, and how many of them it lacks.
  std::int64_t covered = 0;
  std::int64_t missing = 0;
};

pg::Error refusal(const Request& request, int sqlstate, const std::string& why) {
  return pg::Error{sqlstate, fmt::format(R"(cannot apply snapshot "{}" to table "{}")",
                                         request.snapshot.name(), request.target.name())}
      .detail(why);
}

pg::Error duplicate(const Request& request, const std::string& key) {
  return refusal(request, ERRCODE_UNIQUE_VIOLATION,
                 fmt::format("It has duplicates of key ({}).", key))
      .hint("Remove the duplicates, or name more columns in \"key\".");
}

OnMissing on_missing_named(const std::string& name) {
  if (name == "delete") return OnMissing::remove;
  if (name == "keep") return OnMissing::keep;
  if (name == "void") return OnMissing::set_voided;
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE, fmt::format("on_missing cannot be \"{}\"", name)}
      .hint("Use 'delete', 'keep' or 'void'.");
}

Request request_from(const pg::Call& call, const pg::OpenTable& target,
                     const pg::OpenTable& snapshot) {
  const Datum share = call.required<pg::Value>(6).datum;
  Request request{
      target,
      snapshot,
      catalog::sources::covering(target.oid()),
      call.required<pg::Instant>(3),
      on_missing_named(call.required<std::string>(4)),
      call.optional<std::string>(5),
      pg::call([&] { return DatumGetFloat8(DirectFunctionCall1(numeric_float8, share)); }),
      call.days(7, 8),
      date_order_named(call.optional<std::string>(9))};
  if (request.source && !request.source->config.is_tracked()) request.source.reset();

  const auto refuse = [&](const std::string& why, const char* hint) {
    throw refusal(request, ERRCODE_INVALID_PARAMETER_VALUE, why).hint(hint);
  };
  if (TIMESTAMP_NOT_FINITE(static_cast<TimestampTz>(request.taken_at)))
    refuse("taken_at is infinite.", "Give the time of the export.");
  if (std::isnan(request.max_missing) || request.max_missing < 0 || request.max_missing > 1)
    refuse("max_missing is not from 0 to 1.", "Give a share of the rows, such as 0.1 for 10%.");
  if (request.voided.has_value() != (request.on_missing == OnMissing::set_voided))
    refuse("on_missing => 'void' and \"voided\" go together.", "Give both, or neither.");
  if (request.days != kAllDays && !request.source) {
    refuse("The table has no business date for from_date and to_date to apply to.",
           "Call late_arrival.track on it first.");
  }
  if (request.voided) {
    const pg::TableColumn flag = target.match_column(*request.voided);
    if (pg::call(getBaseType, flag.type) != BOOLOID || flag.generated) {
      throw refusal(request, ERRCODE_DATATYPE_MISMATCH,
                    fmt::format("Column \"{}\" cannot mark rows as voided.", flag.name))
          .hint("Name a boolean column that is not generated.");
    }
    request.voided = flag.name;
  }
  return request;
}

void record_time(const Request& request, TableId target) {
  if (catalog::loads::record_snapshot(target, request.taken_at)) return;
  throw refusal(request, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                fmt::format("It is older than the last one applied, which was taken at {}.",
                            catalog::loads::last_snapshot_time(target)))
      .hint("Apply snapshots in the order in which they were taken.");
}

// The rows of a table that have been seen, as a bit for each place in each of its pages.
class SeenRows {
 public:
  // Gives false if it was there already.
  bool insert(Oid table, const ItemPointerData& address) {
    std::vector<bool>& seen = tables_[table];
    const std::size_t at =
        std::size_t{ItemPointerGetBlockNumberNoCheck(&address)} * MaxHeapTuplesPerPage +
        ItemPointerGetOffsetNumberNoCheck(&address);
    if (at >= seen.size()) seen.resize(2 * at + 1);
    if (seen[at]) return false;
    seen[at] = true;
    return true;
  }

 private:
  boost::container::flat_map<Oid, std::vector<bool>> tables_;
};

// Joins the snapshot and the target, reading each once.
class SnapshotJoin {
 public:
  SnapshotJoin(const Request& request, const Mapping& mapping, bool revives)
      : request_{request},
        mapping_{mapping},
        revives_{revives},
        text_dates_{mapping, request.date_order},
        width_{static_cast<int>(mapping.columns().size())},
        zone_{pg::TimeZone::named(request.time_zone())} {
    if (request.days != kAllDays && request.source)
      business_date_ = request.target.match_column(request.source->config.business_date.value());
    if (business_date_)
      date_type_ =
          pg::date_type_of(business_date_->type, request.source.value().config.date_encoding)
              .value();
  }

  Counts find(const Difference& difference) {
    const pg::SettingScope reading;
    set_date_order(request_.date_order);
    const auto snapshot = pg::HeldSnapshot::of_transaction();
    pg::run_select(pg::prepare_select(query()), snapshot.get(),
                   [&](const TupleTableSlot& row) { consider(row, difference); });
    text_dates_.warn();
    return counts_;
  }

 private:
  // What the query gives after the snapshot's values.  The target's key comes last.
  enum Extra : std::uint8_t { kAddress, kTable, kDiffers, kIsVoided, kDate, kTextDates, kKey };

  [[nodiscard]] std::string query() const {
    const std::vector<std::string> values = mapping_.values();
    const auto key = mapping_.key();
    const bool has_parts = request_.target.form().relhassubclass;
    std::set<std::string> read;
    for (const LoadedColumn& column : mapping_.columns()) {
      if (column.from) read.insert(pg::quoted(column.from->name));
    }
    return fmt::format(
        "SELECT {}, t.ctid, {}, {}, {}, {}, {}, {} "
        "FROM (SELECT {} FROM {} AS s WHERE {}) AS s FULL JOIN {} AS t ON {}",
        join(values, ", "), has_parts ? "t.tableoid" : "0::oid", mapping_.differs(values),
        request_.voided ? fmt::format("t.{} IS TRUE", pg::quoted(*request_.voided)) : "false",
        business_date_ ? "t." + pg::quoted(business_date_->name) : "NULL", text_dates_.sql(),
        join(key, ", ", [](const LoadedColumn& part) { return "t." + pg::quoted(part.to.name); }),
        join(read, ", "), mapping_.origin().sql(), is_not_empty(request_.snapshot),
        pg::name_of(request_.target.oid()).sql(), mapping_.same_key(values));
  }

  void consider(const TupleTableSlot& row, const Difference& difference) {
    const Datum* extra = row.tts_values + width_;
    text_dates_.inspect(pg::value_of(row, width_ + kTextDates));
    if (row.tts_isnull[width_ + kAddress]) {
      mapping_.require_key(row);
      difference.add_new(pg::values_of(row));
      return;
    }

    const bool is_voided = DatumGetBool(extra[kIsVoided]);
    const bool is_covered = !is_voided && covers({extra[kDate], row.tts_isnull[width_ + kDate]});
    if (row.tts_isnull[0]) {
      const pg::RowValues values = pg::values_of(row);
      const auto key = std::span{values}.subspan(width_ + kKey);
      // A target row with a NULL in its key can match no snapshot row, so it does not count as
      // missing.
      if (!is_covered || std::ranges::any_of(key, &pg::Value::is_null)) return;
      ++counts_.covered;
      ++counts_.missing;
      if (request_.on_missing != OnMissing::keep) difference.add_gone(key);
      return;
    }

    // A target row that joins twice has two snapshot rows.
    const auto* address = reinterpret_cast<ItemPointer>(DatumGetPointer(extra[kAddress]));
    if (!seen_.insert(DatumGetObjectId(extra[kTable]), *address))
      throw duplicate(request_, key_text(row));
    counts_.covered += is_covered ? 1 : 0;
    if (DatumGetBool(extra[kDiffers]) || (is_voided && revives_)) {
      difference.add_changed(pg::values_of(row));
    } else {
      ++counts_.unchanged;
    }
  }

  bool covers(NullableDatum value) {
    if (!business_date_) return true;
    const BusinessDate date = pg::day_of(date_type_, value, zone_);
    return date && *date >= request_.days.first && *date <= request_.days.last;
  }

  [[nodiscard]] std::string key_text(const TupleTableSlot& row) const {
    const pg::RowValues values = pg::values_of(row);
    return join(std::span{values}.first(mapping_.key_size()), ", ", [](pg::Value value) {
      return pg::call([&] {
        Oid output = InvalidOid;
        bool is_varlena = false;
        getTypeOutputInfo(value.type, &output, &is_varlena);
        return OidOutputFunctionCall(output, value.datum);
      });
    });
  }

  const Request& request_;
  const Mapping& mapping_;
  // Whether a voided row is made live again just by being in the snapshot.  That is so if the
  // snapshot has no void flag of its own.
  bool revives_;
  TextDates text_dates_;
  int width_;
  pg::TimeZone zone_;
  std::optional<pg::TableColumn> business_date_;
  pg::DateType date_type_ = pg::DateType::date;
  SeenRows seen_;
  Counts counts_;
};

void require_plausible(const Request& request, const Counts& counts, const Difference& difference) {
  if (const std::optional<std::string> key = difference.repeated_new_key())
    throw duplicate(request, *key);
  if (counts.missing > 0 &&
      static_cast<double>(counts.missing) / static_cast<double>(counts.covered) >
          request.max_missing) {
    throw refusal(request, ERRCODE_CARDINALITY_VIOLATION,
                  fmt::format("It lacks {} of the {} rows that it should cover, which is more than "
                              "max_missing allows.",
                              counts.missing, counts.covered))
        .hint(
            "Check that the export is whole. If it is, raise max_missing, or give the dates that "
            "it covers.");
  }
}

void write(const Request& request, const Difference& difference, const Counts& counts,
           const pg::RowWriter& result) {
  std::optional<capture::Arrival> arrival;
  if (request.source) arrival = {request.source->id, request.taken_at};
  const ScopedValue as_taken{capture::stated_arrival, arrival};

  const std::int64_t deleted =
      request.voided ? difference.void_gone(*request.voided) : difference.delete_gone();
  const std::int64_t updated = difference.update_changed();
  // Count the late rows from the marks that capture leaves.  The snapshot's values are not enough,
  // since defaults and triggers can set a row's dates.
  const MarkId before_inserts{journal::next_id()};
  const std::int64_t inserted = difference.insert_new();
  const std::int64_t late = request.source && inserted > 0
                                ? journal::own_late_rows_since(request.source->id, before_inserts)
                                : 0;
  result.add(inserted, late, updated, deleted, counts.unchanged);
}

}  // namespace

SQL_FUNCTION(apply_snapshot) {
  catalog::installation::require_ready("late_arrival.apply_snapshot()");
  const auto table = call.required<Oid>(0);
  require_loadable(table);
  const pg::RowWriter result = call.rows();
  const TableId id = enrol_target(table, catalog::tables::Inherit::from_dropped);
  catalog::loads::take_turn(id);

  const pg::OpenTable target{table, RowExclusiveLock};
  const pg::OpenTable snapshot{call.required<Oid>(1), AccessShareLock};
  require_origin(snapshot, table);
  const Request request = request_from(call, target, snapshot);
  const pg::AsRole caller{GetUserId(), request.time_zone()};
  record_time(request, id);

  Mapping mapping{snapshot, target, key_of(target, call.names(2))};
  const bool revives = request.voided && mapping.supply(*request.voided, "false", true);
  if (request.source && request.source->config.arrived_at) {
    const char* time = pg::call(timestamptz_to_str, static_cast<TimestampTz>(request.taken_at));
    mapping.supply(*request.source->config.arrived_at, fmt::format("timestamptz '{}'", time),
                   false);
  }
  mapping.require([](const pg::TableColumn& column) { return !column.has_default; });

  naming_bad_value(mapping, is_not_empty(snapshot), request.date_order, [&] {
    const Difference difference{mapping};
    const Counts counts = SnapshotJoin{request, mapping, revives}.find(difference);
    require_plausible(request, counts, difference);
    write(request, difference, counts, result);
  });
  return pg::kVoid;
}

}  // namespace late_arrival::feed
