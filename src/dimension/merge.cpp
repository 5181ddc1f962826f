// merge_dimension(), which applies a table of changes to a dimension.  It reads the changes
// together with the stored rows of the members that they name, sorted by natural key.  It plans the
// new rows of each member (merge_member.hpp), writes all plans in three statements
// (merge_statements.hpp), and then repoints the facts once.

#include <algorithm>
#include <numeric>

#include "catalog/installation.hpp"
#include "catalog/members.hpp"
#include "core/scoped_value.hpp"
#include "dimension/changes.hpp"
#include "dimension/facts.hpp"
#include "dimension/merge_member.hpp"
#include "dimension/merge_statements.hpp"
#include "pg/memory.hpp"
#include "pg/operators.hpp"
#include "pg/sorter.hpp"

extern "C" {
#include "utils/acl.h"
}

namespace late_arrival::dimension {
namespace {

constexpr versions::Time kFarFuture = versions::Time{kFarFutureYear - 2000} * 365 * USECS_PER_DAY;

class Merger {
 public:
  Merger(const Table& table, const MergeStatements& sql)
      : table_{table},
        sql_{sql},
        zone_{pg::TimeZone::named(time_zone_of(table.id))},
        time_type_{pg::date_type_of(sql.time_type()).value_or(pg::DateType::timestamptz)} {
    for (const Mapped& mapped : sql.columns()) encoders_.emplace_back(mapped.column.type);
  }

  MergeCounts run() {
    const pg::SettingScope formats;
    pg::SettingScope::pin_formats(zone_.name());
    // Read this before writing, because the value may come from an open version that the merge
    // ends.
    const pg::Value open_end = sql_.read_open_end();
    ends_ = notation_with(open_end);
    const pg::NamedRows planned{"planned", sql_.planned_columns()};
    const pg::NamedRows sighted{
        "sighted",
        {{"natural_key", JSONBOID}, {"effective_at", TIMESTAMPTZOID}, {"is_deleted", BOOLOID}}};

    std::vector<int> order(key_size());
    std::iota(order.begin(), order.end(), 0);
    pg::Sorter sorter{sql_.read_columns(), order};
    pg::run_select(pg::prepare_select(sql_.read_statement()), pg::HeldSnapshot::latest().get(),
                   [&](TupleTableSlot& row) { sorter.add(pg::values_of(row)); });

    const pg::ScratchContext scratch;
    for (const TupleTableSlot* row = sorter.next(); row != nullptr;) {
      const pg::ContextSwitch per_member = scratch.fresh();
      std::vector<MemberRow> stored;
      std::vector<MemberRow> changes;
      do {
        (pg::get<bool>(*row, sql_.width() + kIsStored) ? stored : changes).push_back(read(*row));
        row = sorter.next();
      } while (row != nullptr && sorter.repeats_key());
      if (!changes.empty()) plan_member(stored, changes, planned, sighted);
    }

    sql_.write(planned, open_end);
    catalog::members::add_sightings(table_.id, sighted, !table_.valid_from);
    return counts_;
  }

 private:
  using enum MergeStatements::Extra;
  using Mapped = MergeStatements::Mapped;
  using Part = MergeStatements::Part;

  [[nodiscard]] std::size_t key_size() const { return table_.natural_key.size(); }

  [[nodiscard]] std::optional<versions::Time> time_in(pg::Value value) const {
    if (value.is_null) return std::nullopt;
    if (time_type_ == pg::DateType::date) return pg::midnight_of(pg::from_value<Day>(value));
    return DatumGetTimestamp(value.datum);
  }

  // Decides which values of valid_to mean "still open".  A default that is over a year ahead, such
  // as 2999-12-31, is one of them.  A default such as now() is not.
  [[nodiscard]] versions::EndNotation notation_with(pg::Value open_end) const {
    const versions::Time next_year = GetCurrentTimestamp() + 366 * USECS_PER_DAY;
    const std::optional<versions::Time> sentinel = time_in(open_end);
    return {table_.end_step(), sentinel > next_year ? std::min(*sentinel, kFarFuture) : kFarFuture};
  }

  [[nodiscard]] pg::Value value_of(std::optional<versions::Time> time) const {
    if (!time) return {sql_.time_type()};
    if (time_type_ != pg::DateType::date)
      return {sql_.time_type(), TimestampGetDatum(*time), false};
    if (TIMESTAMP_NOT_FINITE(*time)) return pg::to_value(*time < 0 ? kOpenStart : kOpenEnd);
    return pg::to_value(clamp_day(floor_div(*time, USECS_PER_DAY)));
  }

  pg::Value json_of(const pg::RowValues& values, Part part) {
    pg::JsonObject object;
    for (int i = 0; i < sql_.width(); ++i) {
      if (sql_.columns()[i].part == part)
        object.add(sql_.columns()[i].column.name, encoders_[i].encode(values[i], zone_));
    }
    return object.finish();
  }

  MemberRow read(const TupleTableSlot& slot) {
    MemberRow row;
    for (int i = 0; i < sql_.width(); ++i) row.values.push_back(pg::copy_of(pg::value_of(slot, i)));
    const bool is_stored = pg::get<bool>(slot, sql_.width() + kIsStored);
    const std::optional<versions::Time> from = time_in(pg::value_of(slot, sql_.width() + kFrom));
    if (!is_stored && (!from || std::ranges::any_of(std::span{row.values}.first(key_size()),
                                                    &pg::Value::is_null))) {
      throw sql_.invalid("A change has a NULL in its key or its time.")
          .hint("Correct the change, or leave it out.");
    }
    row.from = from.value_or(DT_NOBEGIN);
    row.to = ends_.read(time_in(pg::value_of(slot, sql_.width() + kTo)));
    (is_stored ? row.is_placeholder : row.is_deleted) =
        pg::get<std::optional<bool>>(slot, sql_.width() + kFlag).value_or(false);
    row.versioned = json_of(row.values, Part::versioned);
    row.overwritten = json_of(row.values, Part::overwritten);
    return row;
  }

  void drop_repeats(std::vector<MemberRow>& changes, pg::Value key) {
    const auto repeats = [&](const MemberRow& first, const MemberRow& second) {
      if (first.from != second.from) return false;
      if (first.is_deleted == second.is_deleted &&
          (first.is_deleted || (is_alike(first.versioned, second.versioned) &&
                                is_alike(first.overwritten, second.overwritten)))) {
        return true;
      }
      throw pg::Error{
          ERRCODE_CARDINALITY_VIOLATION,
          fmt::format("\"{}\" has conflicting changes for one member", sql_.changes_name())}
          .detail(fmt::format("Member {} has two that take effect at the same time.",
                              pg::json_text(key)))
          .hint("Keep one of them, or name a column that orders them as effective_at.");
    };
    const auto end = std::unique(changes.begin(), changes.end(), repeats);
    counts_.unchanged += changes.end() - end;
    changes.erase(end, changes.end());
  }

  void plan_member(std::vector<MemberRow>& stored, std::vector<MemberRow>& changes,
                   const pg::NamedRows& planned, const pg::NamedRows& sighted) {
    for (auto* rows : {&stored, &changes}) std::ranges::sort(*rows, {}, &MemberRow::from);
    if (table_.valid_from && !table_.valid_to) {
      for (std::size_t i = 1; i < stored.size(); ++i) stored[i - 1].to = stored[i].from;
    }
    const MemberRow& first = stored.empty() ? changes.front() : stored.front();
    const pg::Value key = table_.key_json(first.values);
    drop_repeats(changes, key);

    const std::vector<versions::Sighting> sightings =
        catalog::members::sightings_since(table_.id, key, changes.front().from);
    const MemberPlan plan =
        (table_.valid_from ? plan_versions : plan_overwrite)(stored, changes, sightings, counts_);

    for (const versions::Sighting seen : plan.sightings)
      sighted.add(key, pg::Instant{seen.at}, seen.is_deleted);
    for (const PlannedRow& row : plan.rows) {
      const std::array from{&first, row.versioned_from, row.overwritten_from, row.carried_from};
      pg::RowValues values;
      for (const Mapped& mapped : sql_.columns()) {
        const MemberRow* origin = from.at(static_cast<std::size_t>(mapped.part));
        values.push_back(origin != nullptr ? origin->values[values.size()] : pg::Value{});
      }
      values.insert(values.end(), {pg::to_value(row.replaces == nullptr),
                                   value_of(row.replaces != nullptr ? row.replaces->from : 0),
                                   value_of(row.from), value_of(ends_.written(row.to))});
      planned.add_row(values);
    }
  }

  const Table& table_;
  const MergeStatements& sql_;
  pg::TimeZone zone_;
  pg::DateType time_type_;
  versions::EndNotation ends_{0, kFarFuture};
  std::vector<pg::JsonEncoder> encoders_;
  MergeCounts counts_;
};

void require_mergeable(const Table& table) {
  const std::string name = pg::name_of(table.oid).name;
  if (!table.inferred) {
    throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    fmt::format("dimension \"{}\" is only looked up", name)}
        .hint("Let the tool that owns it write to it, or track it with an \"inferred\" column.");
  }
  for (const AclMode needed : {ACL_INSERT, ACL_UPDATE}) {
    if (pg::call(pg_class_aclcheck, table.oid, GetUserId(), needed) == ACLCHECK_OK &&
        pg::can_read_all(GetUserId(), table.oid))
      continue;
    throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE,
                    fmt::format("permission denied for dimension {}", name)}
        .hint("Merging needs SELECT, INSERT and UPDATE on the whole table.");
  }
}

}  // namespace

SQL_FUNCTION(merge_dimension) {
  catalog::installation::require_ready("late_arrival.merge_dimension()");
  const catalog::Dimension named = catalog::dimensions::require(call.required<Oid>(0));
  require_mergeable(Table{named});
  pg::lock_table(named.table, RowExclusiveLock);
  lock_for_remapping(named.id);

  // While we waited for those locks, track_dimension() may have changed the configuration.
  const Table table{catalog::dimensions::require(named.table)};
  require_mergeable(table);
  const MergeStatements statements{table, call.required<Oid>(1), call.optional<std::string>(2),
                                   call.optional<std::string>(3)};

  Deferral remapped{table.id, {}};
  MergeCounts counts;
  {
    const ScopedValue deferred{deferral, &remapped};
    counts = Merger{table, statements}.run();
  }
  const std::int64_t repointed =
      remapped.members.empty() ? 0 : repoint_all(table.id, remapped.members.json());
  call.rows().add(counts.inserted, counts.resolved, counts.updated, counts.unchanged, repointed);
  return pg::kVoid;
}

}  // namespace late_arrival::dimension
