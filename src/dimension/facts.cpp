#include "dimension/facts.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "capture/batch.hpp"
#include "catalog/installation.hpp"
#include "catalog/tables.hpp"
#include "core/scoped_value.hpp"
#include "dimension/moves.hpp"
#include "dimension/rewrite.hpp"
#include "pg/memory.hpp"
#include "pg/private_errors.hpp"
#include "pg/query.hpp"
#include "pg/table_cache.hpp"
#include "pg/trigger.hpp"

namespace late_arrival::dimension {
namespace {

using Key = boost::container::small_vector<pg::Value, 4>;

constexpr const char* kRepointing = "repoint the facts of table";

struct BoundLinks {
  // Every linked dimension, including any whose table has been dropped.  Such a dimension has no
  // entry in `links` until another table replaces it.
  std::vector<TableId> dimensions;
  std::vector<BoundLink> links;
};

// Locks each dimension before looking up its table, because the transaction that holds the lock may
// be replacing that table.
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

// Called once for each statement.  It locks all the linked dimensions before any placeholder is
// inserted.  Then it reloads the cached links if a dimension has changed since they were cached.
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

// Returns nullopt if there is nothing to do: one of the link's tables has been dropped, or the link
// has no surrogate key and the dimension takes no placeholders.
std::optional<BoundLink> bind(const catalog::DimensionLink& link, const catalog::Source& source) {
  const Oid dimension = catalog::tables::oid_of(link.dimension);
  if (!OidIsValid(source.table) || !OidIsValid(dimension)) return std::nullopt;
  const std::shared_ptr<const Table> table = table_of(dimension);
  if (!table || (!link.surrogate_key && !table->inferred)) return std::nullopt;
  return BoundLink{link, source, pg::OpenTable{source.table, RowExclusiveLock}, table};
}

// Returns how many facts had a wrong key, and how many of them were updated.
std::pair<std::int64_t, std::int64_t> repoint_once(const BoundLink& bound,
                                                   const catalog::Source& source,
                                                   const std::optional<std::string>& members) {
  const pg::PrivateErrors errors{source.table, kRepointing};
  const AsOwnerOf owner{source.table};
  const Moves moves{source, {&bound, 1}, members};
  if (moves.rows().size() == 0) return {0, 0};

  const ScopedValue no_arrival{capture::repointing,
                               std::optional{capture::Repointing{source.id, bound.table().id}}};
  const std::string update = fmt::format(
      "UPDATE {} f SET {} = m.key_0 FROM moves m "
      "WHERE f.ctid OPERATOR(pg_catalog.=) m.at_tuple AND f.tableoid OPERATOR(pg_catalog.=) "
      "m.in_table",
      pg::name_of(source.table).sql(), pg::quoted(bound.surrogate()->name));
  std::int64_t updated = 0;
  errors.guard([&] {
    updated =
        pg::execute({update.c_str(), pg::HeldSnapshot::latest().get(), false, {&moves.rows()}})
            .processed();
  });
  return {moves.rows().size(), updated};
}

// Tries to set the keys by a rewrite.  Returns whether the links that have a surrogate key are
// done.
bool rewrite_keys(const catalog::Source& source, const std::vector<catalog::DimensionLink>& links) {
  std::vector<BoundLink> keyed;
  for (const catalog::DimensionLink& link : links) {
    if (std::optional<BoundLink> bound = link.surrogate_key ? bind(link, source) : std::nullopt)
      keyed.push_back(*std::move(bound));
  }
  if (keyed.empty()) return true;
  const pg::PrivateErrors errors{source.table, kRepointing};
  const AsOwnerOf owner{source.table};
  return resolve_by_rewrite(source, keyed, errors);
}

}  // namespace

// Facts are updated by ctid.  A fact that another transaction updates meanwhile gets a new ctid and
// is missed, so we repeat until a round misses none.
std::int64_t repoint(const catalog::DimensionLink& link,
                     const std::optional<std::string>& members) {
  constexpr int kRounds = 100;
  const std::optional<catalog::Source> source = catalog::sources::find(link.source);
  const std::optional<BoundLink> bound = source ? bind(link, *source) : std::nullopt;
  if (!bound) return 0;

  std::int64_t repointed = 0;
  for (int round = 0; round < kRounds; ++round) {
    const auto [wanted, done] = repoint_once(*bound, *source, members);
    repointed += done;
    if (done == wanted) return repointed;
  }
  throw pg::Error{
      ERRCODE_TRIGGERED_ACTION_EXCEPTION,
      fmt::format("could not repoint every fact of table \"{}\"", pg::name_of(source->table).name)}
      .hint("Look for a trigger on the table that skips updates.");
}

void resolve_existing(const catalog::Source& source,
                      const std::vector<catalog::DimensionLink>& links) {
  const bool has_keys = rewrite_keys(source, links);
  for (const catalog::DimensionLink& link : links) {
    if (!has_keys || !link.surrogate_key) repoint(link);
  }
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

// A statement trigger that locks the dimensions before an UPDATE or DELETE locks any fact.  In the
// other order, we could hold a fact and wait for a dimension, while the transaction that holds the
// dimension waits to repoint that fact.
SQL_FUNCTION(lock_members) {
  bound_links_of(RelationGetRelid(pg::trigger_data(call).tg_relation));
  return pg::kVoid;
}

// The BEFORE ROW trigger that sets a fact's surrogate keys.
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
    const bool has_key = is_whole({key.data(), key.size()});
    // A fact whose natural key has a NULL keeps the surrogate key that it was given, which may name
    // a "none" row of the user's.  The exception is an update that has just set the natural key to
    // NULL.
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
