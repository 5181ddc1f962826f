#include "dimension/facts.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "capture/batch.hpp"
#include "catalog/installation.hpp"
#include "catalog/store.hpp"
#include "catalog/tables.hpp"
#include "core/scoped_value.hpp"
#include "dimension/link_rules.hpp"
#include "dimension/members.hpp"
#include "pg/memory.hpp"
#include "pg/operators.hpp"
#include "pg/private_errors.hpp"
#include "pg/query.hpp"
#include "pg/table_cache.hpp"
#include "pg/trigger.hpp"

namespace late_arrival::dimension {
namespace {

using Key = boost::container::small_vector<pg::Value, 4>;

bool has_foreign_key(Oid facts, Oid dimension) {
  return !catalog::store::run("SELECT FROM pg_constraint WHERE conrelid = $1 AND confrelid = $2",
                              facts, dimension)
              .empty();
}

// A link in terms of one fact table or partition.
class BoundLink {
 public:
  BoundLink(const catalog::DimensionLink& link, const catalog::Source& source,
            const pg::OpenTable& facts, const std::shared_ptr<const Table>& table)
      : zone_{pg::TimeZone::named(source.config.time_zone)},
        key_{facts.match_columns(link.natural_key)},
        date_{facts.match_column(source.config.business_date.value_or(""))},
        date_type_{
            pg::date_type_of(date_.type, source.config.date_encoding).value_or(pg::DateType::date)},
        members_{table, key_, zone_, has_foreign_key(source.table, table->oid)} {
    if (!link.surrogate_key) return;
    surrogate_ = facts.match_column(*link.surrogate_key);
    surrogate_type_ = pg::call(getBaseType, surrogate_->type);
    // Event triggers miss a change of type in a paused database, or through a typed table's type.
    if (table->surrogate_key && !can_hold_key(*surrogate_, *table->surrogate_key))
      require_valid(link);
  }

  [[nodiscard]] const Table& table() const { return members_.table(); }
  [[nodiscard]] const std::vector<Column>& key() const { return key_; }
  [[nodiscard]] const Column& date() const { return date_; }
  [[nodiscard]] const std::optional<Column>& surrogate() const { return surrogate_; }

  [[nodiscard]] pg::Value resolve(std::span<const pg::Value> key, pg::Value date) const {
    pg::Value found = members_.resolve(key, table().valid_from ? time_of(date) : std::nullopt);
    if (!surrogate_) return {};
    if (!found.is_null && found.type != surrogate_->type) require_in_range(found);
    found.type = surrogate_->type;
    return found;
  }

  [[nodiscard]] bool is_unaffected(TupleTableSlot* before, TupleTableSlot* after) const {
    const auto stays = [&](const Column& column) {
      return pg::is_identical(pg::value_in(before, column), pg::value_in(after, column));
    };
    return std::ranges::all_of(key_, stays) && (!surrogate_ || stays(*surrogate_)) &&
           (!table().valid_from || stays(date_));
  }

  // For a row with no key: whether it had one, and still has that member's surrogate key.
  [[nodiscard]] bool loses_key(TupleTableSlot* before, TupleTableSlot* after) const {
    return surrogate_ &&
           pg::is_identical(pg::value_in(before, *surrogate_), pg::value_in(after, *surrogate_)) &&
           std::ranges::none_of(
               key_, [&](const Column& column) { return pg::value_in(before, column).is_null; });
  }

 private:
  [[nodiscard]] std::optional<pg::Instant> time_of(pg::Value date) const {
    const BusinessDate day = pg::day_of(date_type_, {date.datum, date.is_null}, zone_);
    if (!day) return std::nullopt;
    if (!pg::is_key(date_type_)) return pg::instant_of(date_type_, {date.datum, false}, zone_);
    if (pg::has_zone(date_type_)) return pg::instant_of_key(date_type_, DatumGetInt64(date.datum));
    return pg::instant_of(pg::DateType::date, {pg::to_value(*day).datum, false}, zone_);
  }

  void require_in_range(pg::Value key) const {
    const auto number = static_cast<std::int64_t>(key.datum);
    if ((surrogate_type_ != INT2OID || number == static_cast<int16>(number)) &&
        (surrogate_type_ != INT4OID || number == static_cast<int32>(number))) {
      return;
    }
    throw pg::Error{ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
                    fmt::format("surrogate key {} is out of range for the fact's column", number)}
        .hint("Give the column the type of the dimension's key.");
  }

  mutable pg::TimeZone zone_;
  std::vector<Column> key_;
  Column date_;
  pg::DateType date_type_;
  std::optional<Column> surrogate_;
  Oid surrogate_type_ = InvalidOid;
  Members members_;
};

struct BoundLinks {
  // Every linked dimension.  One that has been dropped has no link until it is replaced.
  std::vector<TableId> dimensions;
  std::vector<BoundLink> links;
};

// Each dimension is locked first, since whoever holds it may be replacing its table.
std::optional<BoundLinks> load_bound_links(Oid oid) {
  BoundLinks bound;
  const std::optional<catalog::Source> source = catalog::sources::covering(oid);
  if (!source) return bound;
  for (const catalog::DimensionLink& link : catalog::dimensions::links_of(source->id)) {
    lock_for_lookup(link.dimension);
    bound.dimensions.push_back(link.dimension);
    const Oid dimension = catalog::tables::oid_of(link.dimension);
    if (const auto table = OidIsValid(dimension) ? table_of(dimension) : nullptr) {
      bound.links.emplace_back(link, *source, pg::OpenTable{oid, AccessShareLock}, table);
    }
  }
  return bound;
}

// For a statement's first row.  It locks every dimension before any placeholder is made, and finds
// out whether one of them has changed since the links were cached.
std::shared_ptr<const BoundLinks> bound_links_of(Oid table) {
  static pg::TableCache<BoundLinks> cache;
  const auto is_current = [](const BoundLink& bound) {
    return table_of(bound.table().oid).get() == &bound.table();
  };
  if (catalog::installation::is_restoring()) return std::make_shared<const BoundLinks>();
  while (true) {
    std::shared_ptr<const BoundLinks> bound = cache.get(table, load_bound_links);
    std::ranges::for_each(bound->dimensions, lock_for_lookup);
    if (std::ranges::all_of(bound->links, is_current) && cache.find(table) == bound) return bound;
    cache.forget(table);
  }
}

const BoundLinks& bound_links_for_statement(FmgrInfo& function, Oid table) {
  if (function.fn_extra == nullptr)
    function.fn_extra = pg::owned_by(function.fn_mcxt, bound_links_of(table));
  return **static_cast<std::shared_ptr<const BoundLinks>*>(function.fn_extra);
}

// Gives how many facts should have changed, and how many did.
std::pair<std::int64_t, std::int64_t> repoint_once(const BoundLink& bound,
                                                   const catalog::Source& source,
                                                   const std::optional<std::string>& members) {
  const std::vector<Column>& own = bound.table().natural_key;
  const std::string facts = pg::name_of(source.table).sql();
  const std::string current =
      bound.surrogate() ? "f." + pg::quoted(bound.surrogate()->name) : "NULL";
  const std::string scope =
      members ? fmt::format("EXISTS (SELECT FROM {} WHERE {})", pg::json_rows(*members, "m", own),
                            pg::all_equal("f", bound.key(), "m", own))
              : "true";
  const pg::NamedRows moves{"moves",
                            {{"in_table", OIDOID},
                             {"at_tuple", TIDOID},
                             {"member", bound.surrogate() ? bound.surrogate()->type : TEXTOID}}};

  const pg::PrivateErrors errors{source.table, "repoint the facts of table"};
  const AsOwnerOf owner{source.table};
  // Inferring a member writes, which a parallel query may not.
  pg::SettingScope::set("max_parallel_workers_per_gather", "0");
  Query* query = pg::prepare_select(
      fmt::format("SELECT f.tableoid, f.ctid, {}, f.{}, {} FROM {} f WHERE {}", current,
                  pg::quoted(bound.date().name), pg::columns_in("f", bound.key()), facts, scope));
  pg::run_select(query, pg::HeldSnapshot::latest().get(), [&](TupleTableSlot& row) {
    const pg::RowValues values = pg::values_of(row);
    const auto key = std::span{values}.subspan(4);
    if (std::ranges::any_of(key, &pg::Value::is_null)) return;
    const pg::Value wanted = bound.resolve(key, values[3]);
    if (bound.surrogate() && !pg::is_identical(wanted, values[2]))
      moves.add(values[0], values[1], wanted);
  });
  if (moves.size() == 0 || !bound.surrogate()) return {0, 0};

  const ScopedValue no_arrival{capture::repointing,
                               std::optional{capture::Repointing{source.id, bound.table().id}}};
  const std::string update = fmt::format(
      "UPDATE {} f SET {} = m.member FROM moves m "
      "WHERE f.ctid OPERATOR(pg_catalog.=) m.at_tuple AND f.tableoid OPERATOR(pg_catalog.=) "
      "m.in_table",
      facts, pg::quoted(bound.surrogate()->name));
  std::int64_t updated = 0;
  errors.guard([&] {
    updated = pg::execute({update.c_str(), pg::HeldSnapshot::latest().get(), false, {&moves}})
                  .processed();
  });
  return {moves.size(), updated};
}

}  // namespace

// A fact that someone updates meanwhile moves to another address, and is found in the next round.
std::int64_t repoint(const catalog::DimensionLink& link,
                     const std::optional<std::string>& members) {
  constexpr int kRounds = 100;
  const std::optional<catalog::Source> source = catalog::sources::find(link.source);
  const Oid dimension = catalog::tables::oid_of(link.dimension);
  if (!source || !OidIsValid(source->table) || !OidIsValid(dimension)) return 0;
  const std::shared_ptr<const Table> table = table_of(dimension);
  if (!table || (!link.surrogate_key && !table->inferred)) return 0;

  const BoundLink bound{link, *source, pg::OpenTable{source->table, RowExclusiveLock}, table};
  std::int64_t repointed = 0;
  for (int round = 0; round < kRounds; ++round) {
    const auto [wanted, done] = repoint_once(bound, *source, members);
    repointed += done;
    if (done == wanted) return repointed;
  }
  throw pg::Error{
      ERRCODE_TRIGGERED_ACTION_EXCEPTION,
      fmt::format("could not repoint every fact of table \"{}\"", pg::name_of(source->table).name)}
      .hint("Look for a trigger on the table that skips updates.");
}

std::int64_t repoint_all(TableId dimension, const std::optional<std::string>& members) {
  std::int64_t repointed = 0;
  for (const catalog::DimensionLink& link : catalog::dimensions::links_of(dimension))
    repointed += repoint(link, members);
  return repointed;
}

std::string time_zone_of(TableId dimension) {
  for (const catalog::DimensionLink& link : catalog::dimensions::links_of(dimension)) {
    if (const std::optional<catalog::Source> source = catalog::sources::find(link.source))
      return source->config.time_zone;
  }
  return "UTC";
}

// BEFORE an update or a delete.  Waiting for a dimension with a fact already locked would deadlock
// with a transaction that holds the dimension and has to repoint that fact.
SQL_FUNCTION(lock_members) {
  bound_links_of(RelationGetRelid(pg::trigger_data(call).tg_relation));
  return pg::kVoid;
}

SQL_FUNCTION(resolve_fact) {
  const TriggerData& trigger = pg::trigger_data(call, TRIGGER_EVENT_BEFORE | TRIGGER_EVENT_ROW);
  if (TRIGGER_FIRED_BY_DELETE(trigger.tg_event)) return PointerGetDatum(trigger.tg_trigtuple);
  const bool is_update = TRIGGER_FIRED_BY_UPDATE(trigger.tg_event);
  TupleTableSlot* row = is_update ? trigger.tg_newslot : trigger.tg_trigslot;
  HeapTuple tuple = is_update ? trigger.tg_newtuple : trigger.tg_trigtuple;

  Key key;
  for (const BoundLink& bound :
       bound_links_for_statement(*call.info()->flinfo, RelationGetRelid(trigger.tg_relation))
           .links) {
    if (is_update && bound.is_unaffected(trigger.tg_trigslot, row)) continue;
    key.clear();
    for (const Column& column : bound.key()) key.push_back(pg::value_in(row, column));
    const bool has_key = std::ranges::none_of(key, &pg::Value::is_null);
    // A new fact with no key keeps what it was given, such as the key of a "none" member.
    if (!has_key && !(is_update && bound.loses_key(trigger.tg_trigslot, row))) continue;
    pg::Value member =
        has_key ? bound.resolve({key.data(), key.size()}, pg::value_in(row, bound.date()))
                : pg::Value{};
    if (!bound.surrogate()) continue;
    int number = bound.surrogate()->number;
    tuple = pg::call(heap_modify_tuple_by_cols, tuple, RelationGetDescr(trigger.tg_relation), 1,
                     &number, &member.datum, &member.is_null);
  }
  return PointerGetDatum(tuple);
}

}  // namespace late_arrival::dimension
