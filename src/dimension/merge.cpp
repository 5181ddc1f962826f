// merge_dimension(): reads the changes beside the members that they concern, in order of key, plans
// each member, and writes the plan in three statements.

#include <algorithm>
#include <numeric>

#include "catalog/store.hpp"
#include "core/scoped_value.hpp"
#include "dimension/changes.hpp"
#include "dimension/facts.hpp"
#include "dimension/merge_member.hpp"
#include "pg/memory.hpp"
#include "pg/operators.hpp"
#include "pg/sorter.hpp"

extern "C" {
#include "utils/acl.h"
}

namespace late_arrival::dimension {
namespace {

// An end from the year 9000 on stands for none, as 9999-12-31 often does.
constexpr versions::Time kFarFuture = versions::Time{7000} * 365 * USECS_PER_DAY;

std::string column_at(const char* alias, std::size_t position) {
  return fmt("{}.c{}", alias, position);
}

class Merger {
 public:
  Merger(const Table& table, Oid changes, const std::optional<std::string>& effective_at,
         const std::optional<std::string>& deleted)
      : table_{table}, zone_{pg::TimeZone::named(time_zone_of(table.id))} {
    const pg::OpenTable open{changes, AccessShareLock};
    changes_ = pg::name_of(changes);
    match_columns(open);
    match_time(open, effective_at);
    if (deleted) deleted_ = flag_named(open, *deleted);
  }

  MergeCounts run() {
    const pg::SettingScope formats;
    pg::SettingScope::pin_formats(zone_.name());
    const pg::NamedRows planned{"planned", planned_columns()};
    const pg::NamedRows sighted{
        "sighted",
        {{"natural_key", JSONBOID}, {"effective_at", TIMESTAMPTZOID}, {"is_deleted", BOOLOID}}};

    std::vector<int> order(key_size());
    std::iota(order.begin(), order.end(), 0);
    pg::Sorter sorter{read_columns(), order};
    pg::run_select(pg::prepare_select(read_statement()), pg::HeldSnapshot::latest().get(),
                   [&](TupleTableSlot& row) { sorter.add(pg::values_of(row)); });

    const pg::ScratchContext scratch;
    for (const TupleTableSlot* row = sorter.next(); row != nullptr;) {
      const pg::ContextSwitch per_member = scratch.fresh();
      std::vector<MemberRow> stored;
      std::vector<MemberRow> changes;
      do {
        (pg::from_value<bool>(pg::value_of(*row, width() + kIsStored)) ? stored : changes)
            .push_back(read(*row));
        row = sorter.next();
      } while (row != nullptr && sorter.repeats_key());
      if (!changes.empty()) plan_member(stored, changes, planned, sighted);
    }

    write(planned);
    store::run_over(sighted, R"(
        WITH superseded AS (
          DELETE FROM sighting s USING sighted n
          WHERE $2 AND s.dimension_id = $1 AND s.natural_key = n.natural_key AND s.effective_at < n.effective_at
        )
        INSERT INTO sighting AS s SELECT $1, * FROM sighted
        ON CONFLICT (dimension_id, natural_key, effective_at)
        DO UPDATE SET is_deleted = excluded.is_deleted WHERE s.is_deleted <> excluded.is_deleted)",
                    table_.id, !table_.valid_from);
    return counts_;
  }

 private:
  // A row as read is columns_, then these.
  enum Extra { kIsStored, kFrom, kTo, kFlag };
  enum class Part : std::uint8_t { key, versioned, overwritten, carried };

  struct Mapped {
    Column column;
    Part part;
    std::string from_changes;
  };

  [[nodiscard]] int width() const { return static_cast<int>(columns_.size()); }
  [[nodiscard]] std::size_t key_size() const { return table_.natural_key.size(); }

  [[nodiscard]] pg::Error invalid(const std::string& why) const {
    return pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                     fmt(R"(cannot merge "{}" into dimension "{}")", changes_.name,
                         pg::name_of(table_.oid).name)}
        .detail(why);
  }

  // A column that the changes lack keeps its values, unless it has a default for new rows.
  void match_columns(const pg::OpenTable& changes) {
    const auto add = [&](const Column& column, Part part) {
      const Column theirs = changes.match_column(column.name);
      columns_.push_back({column, part, pg::converted("c", theirs, column)});
    };
    for (const Column& column : table_.natural_key) add(column, Part::key);
    for (const Column& column : table_.attributes()) {
      const bool is_type_1 =
          !table_.valid_from || std::ranges::count(table_.config.overwrite, column.name) > 0;
      if (changes.has_column_like(column.name)) {
        add(column, is_type_1 ? Part::overwritten : Part::versioned);
      } else if (!column.has_default) {
        columns_.push_back({column, Part::carried, "NULL"});
      }
    }
    for (const Mapped& mapped : columns_) encoders_.emplace_back(mapped.column.type);
  }

  void match_time(const pg::OpenTable& changes, std::optional<std::string> name) {
    if (table_.valid_from) {
      time_ = *table_.valid_from;
      time_.type = pg::call(getBaseType, time_.type);
      if (!name && changes.has_column_like(time_.name)) name = time_.name;
    }
    time_type_ = pg::date_type_of(time_.type).value_or(pg::DateType::timestamptz);
    effective_at_ = fmt("pg_catalog.now()::{}", pg::type_name(time_.type, time_.typmod));
    if (!name) return;
    const Column theirs = changes.match_column(*name);
    if (const auto type = pg::date_type_of(theirs.type); !type || pg::is_key(*type)) {
      throw invalid(fmt("Column \"{}\" is not a date or a timestamp.", theirs.name))
          .hint("Name the time that each change took effect.");
    }
    effective_at_ = pg::converted("c", theirs, time_);
  }

  [[nodiscard]] std::string flag_named(const pg::OpenTable& changes,
                                       const std::string& name) const {
    const Column theirs = changes.match_column(name);
    if (!table_.valid_from)
      throw invalid("Only a type 2 dimension keeps a deleted member for its facts.")
          .hint("Make the flag an attribute.");
    if (pg::call(getBaseType, theirs.type) != BOOLOID) {
      throw invalid(fmt("Column \"{}\" is not boolean.", theirs.name))
          .hint("Name a column that is true for a delete.");
    }
    return "c." + pg::quoted(theirs.name);
  }

  [[nodiscard]] std::vector<pg::Column> columns_then(std::initializer_list<pg::Column> more) const {
    std::vector<pg::Column> columns;
    for (const Mapped& mapped : columns_) {
      const Column& own = mapped.column;
      columns.push_back(
          {fmt("c{}", columns.size()), pg::call(getBaseType, own.type), -1, own.collation});
    }
    columns.insert(columns.end(), more);
    return columns;
  }

  [[nodiscard]] std::vector<pg::Column> read_columns() const {
    return columns_then({{"", BOOLOID}, {"", time_.type}, {"", time_.type}, {"", BOOLOID}});
  }

  [[nodiscard]] std::vector<pg::Column> planned_columns() const {
    return columns_then({{"is_new", BOOLOID},
                         {"old_from", time_.type},
                         {"new_from", time_.type},
                         {"new_to", time_.type}});
  }

  [[nodiscard]] std::string same_key(const char* alias) const {
    std::vector<std::string> conditions;
    for (const Column& own : table_.natural_key) {
      conditions.push_back(pg::equals(column_at(alias, conditions.size()),
                                      pg::call(getBaseType, own.type), "d." + pg::quoted(own.name),
                                      own.type));
    }
    return join(conditions, " AND ");
  }

  [[nodiscard]] std::string read_statement() const {
    const auto own = [&](const std::optional<Column>& column, Oid type) {
      return fmt("{}::{}", column ? "d." + pg::quoted(column->name) : "NULL", pg::type_name(type));
    };
    std::vector<std::string> given;
    std::vector<std::string> stored;
    for (const Mapped& mapped : columns_) {
      const Oid type = pg::call(getBaseType, mapped.column.type);
      const bool has_collation = OidIsValid(pg::call(get_typcollation, type));
      const std::string collation =
          has_collation ? " COLLATE " + pg::collation_name(mapped.column.collation) : "";
      given.push_back(fmt("({})::{}{} AS c{}", mapped.from_changes, pg::type_name(type), collation,
                          given.size()));
      stored.push_back(own(mapped.column, type) + collation);
    }
    return fmt(
        "WITH given AS (SELECT {}, false AS is_stored, {} AS since, {} AS until, {} AS flag FROM "
        "{} c) "
        "TABLE given UNION ALL SELECT {}, true, {}, {}, {} FROM {} d WHERE EXISTS (SELECT FROM "
        "given g WHERE {})",
        join(given, ", "), effective_at_, own({}, time_.type), deleted_, changes_.sql(),
        join(stored, ", "), own(table_.valid_from, time_.type), own(table_.valid_to, time_.type),
        own(table_.inferred, BOOLOID), table_.sql(), same_key("g"));
  }

  [[nodiscard]] std::optional<versions::Time> time_in(pg::Value value) const {
    if (value.is_null) return std::nullopt;
    if (time_type_ == pg::DateType::date) return pg::midnight_of(pg::from_value<Day>(value));
    return DatumGetTimestamp(value.datum);
  }

  [[nodiscard]] pg::Value value_of(std::optional<versions::Time> time) const {
    if (!time) return {time_.type};
    if (time_type_ != pg::DateType::date) return {time_.type, TimestampGetDatum(*time), false};
    if (TIMESTAMP_NOT_FINITE(*time)) return pg::to_value(*time < 0 ? kOpenStart : kOpenEnd);
    return pg::to_value(clamp_day(floor_div(*time, USECS_PER_DAY)));
  }

  pg::Value json_of(const pg::RowValues& values, Part part) {
    pg::JsonObject object;
    for (int i = 0; i < width(); ++i) {
      if (columns_[i].part == part)
        object.add(columns_[i].column.name, encoders_[i].encode(values[i], zone_));
    }
    return object.finish();
  }

  MemberRow read(const TupleTableSlot& slot) {
    MemberRow row;
    for (int i = 0; i < width(); ++i) row.values.push_back(pg::copy_of(pg::value_of(slot, i)));
    const bool is_stored = pg::from_value<bool>(pg::value_of(slot, width() + kIsStored));
    const std::optional<versions::Time> from = time_in(pg::value_of(slot, width() + kFrom));
    if (!is_stored && (!from || std::ranges::any_of(std::span{row.values}.first(key_size()),
                                                    &pg::Value::is_null))) {
      throw invalid("A change has a NULL in its key or its time.")
          .hint("Correct the change, or leave it out.");
    }
    row.from = from.value_or(DT_NOBEGIN);
    row.to = time_in(pg::value_of(slot, width() + kTo));
    if (row.to >= kFarFuture) row.to.reset();
    (is_stored ? row.is_placeholder : row.is_deleted) =
        pg::from_value<std::optional<bool>>(pg::value_of(slot, width() + kFlag)).value_or(false);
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
      throw pg::Error{ERRCODE_CARDINALITY_VIOLATION,
                      fmt("\"{}\" has conflicting changes for one member", changes_.name)}
          .detail(fmt("Member {} has two that take effect at the same time.", pg::json_text(key)))
          .hint("Keep one of them, or name a column that orders them as effective_at.");
    };
    const auto end = std::unique(changes.begin(), changes.end(), repeats);
    counts_.unchanged += changes.end() - end;
    changes.erase(end, changes.end());
  }

  void plan_member(std::vector<MemberRow>& stored, std::vector<MemberRow>& changes,
                   const pg::NamedRows& planned, const pg::NamedRows& sighted) {
    for (auto* rows : {&stored, &changes}) std::ranges::sort(*rows, {}, &MemberRow::from);
    const MemberRow& first = stored.empty() ? changes.front() : stored.front();
    const pg::Value key = table_.key_json(first.values);
    drop_repeats(changes, key);

    std::vector<versions::Sighting> sightings;
    for (const pg::Row& row : store::run(
             "SELECT effective_at, is_deleted FROM sighting "
             "WHERE dimension_id = $1 AND natural_key = $2 AND effective_at >= $3 ORDER BY 1",
             table_.id, key, pg::Instant{changes.front().from})) {
      sightings.push_back({row.get<versions::Time>(0), row.get<bool>(1)});
    }
    const MemberPlan plan =
        (table_.valid_from ? plan_versions : plan_overwrite)(stored, changes, sightings, counts_);

    for (const versions::Sighting seen : plan.sightings)
      sighted.add(key, pg::Instant{seen.at}, seen.is_deleted);
    for (const PlannedRow& row : plan.rows) {
      const std::array from{&first, row.versioned_from, row.overwritten_from, row.carried_from};
      pg::RowValues values;
      for (const Mapped& mapped : columns_) {
        const MemberRow* origin = from.at(static_cast<std::size_t>(mapped.part));
        values.push_back(origin != nullptr ? origin->values[values.size()] : pg::Value{});
      }
      values.insert(values.end(), {pg::to_value(row.replaces == nullptr),
                                   value_of(row.replaces != nullptr ? row.replaces->from : 0),
                                   value_of(row.from), value_of(row.to)});
      planned.add_row(values);
    }
  }

  // Versions end before others begin, so that constraints against overlaps hold throughout.
  void write(const pg::NamedRows& planned) const {
    if (planned.size() == 0) return;
    using Assignments = std::vector<std::pair<std::string, std::string>>;
    Assignments ends;
    if (table_.valid_to)
      ends.emplace_back(table_.valid_to->name, fmt("COALESCE(p.new_to, {})", table_.open_end()));
    if (table_.is_current) ends.emplace_back(table_.is_current->name, "p.new_to IS NULL");
    Assignments all = ends;
    for (int i = 0; i < width(); ++i) all.emplace_back(columns_[i].column.name, column_at("p", i));
    if (table_.inferred) all.emplace_back(table_.inferred->name, "false");

    std::string matches = "NOT p.is_new AND " + same_key("p");
    if (table_.valid_from) {
      all.emplace_back(table_.valid_from->name, "p.new_from");
      matches += fmt(" AND COALESCE(d.{}, '-infinity') OPERATOR(pg_catalog.=) p.old_from",
                     pg::quoted(table_.valid_from->name));
    }
    const auto execute = [&](const std::string& text) {
      pg::execute({text.c_str(), pg::HeldSnapshot::latest().get(), false, &planned});
    };
    const auto update = [&](const Assignments& assignments, const char* condition) {
      execute(
          fmt("UPDATE {} d SET {} FROM planned p WHERE {}{}", table_.sql(),
              join(assignments, ", ",
                   [](const auto& to) { return fmt("{} = {}", pg::quoted(to.first), to.second); }),
              matches, condition));
    };
    if (!ends.empty()) update(ends, " AND p.new_to IS NOT NULL");
    update(all, "");
    execute(fmt("INSERT INTO {} ({}) SELECT {} FROM planned p WHERE p.is_new", table_.sql(),
                join(all, ", ", [](const auto& to) { return pg::quoted(to.first); }),
                join(all, ", ", [](const auto& to) { return to.second; })));
  }

  const Table& table_;
  pg::TimeZone zone_;
  pg::TableName changes_;
  std::vector<Mapped> columns_;
  std::vector<pg::JsonEncoder> encoders_;
  pg::Column time_{"", TIMESTAMPTZOID};
  pg::DateType time_type_ = pg::DateType::timestamptz;
  std::string effective_at_;
  std::string deleted_ = "false";
  MergeCounts counts_;
};

void require_mergeable(const Table& table) {
  const std::string name = pg::name_of(table.oid).name;
  if (!table.inferred) {
    throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    fmt("dimension \"{}\" is only looked up", name)}
        .hint("Let the tool that owns it write to it, or track it with an \"inferred\" column.");
  }
  for (const AclMode needed : {ACL_INSERT, ACL_UPDATE}) {
    if (pg::call(pg_class_aclcheck, table.oid, GetUserId(), needed) == ACLCHECK_OK &&
        pg::can_read_all(GetUserId(), table.oid))
      continue;
    throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE, fmt("permission denied for dimension {}", name)}
        .hint("Merging needs SELECT, INSERT and UPDATE on the whole table.");
  }
}

}  // namespace

SQL_FUNCTION(merge_dimension) {
  pg::require_writable("late_arrival.merge_dimension()");
  const Table table{dimensions::require(call.required<Oid>(0))};
  require_mergeable(table);
  Merger merger{table, call.required<Oid>(1), call.optional<std::string>(2),
                call.optional<std::string>(3)};
  pg::lock_table(table.oid, RowExclusiveLock);
  lock_for_remapping(table.id);

  Deferral remapped{table.id, {}};
  MergeCounts counts;
  {
    const ScopedValue deferred{deferral, &remapped};
    counts = merger.run();
  }
  const std::int64_t repointed =
      remapped.members.empty() ? 0 : repoint_all(table.id, remapped.members.json());
  call.rows().add(counts.inserted, counts.resolved, counts.updated, counts.unchanged, repointed);
  return pg::kVoid;
}

}  // namespace late_arrival::dimension
