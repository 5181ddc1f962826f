#include "capture/remote.hpp"

#include <algorithm>
#include <boost/container/flat_set.hpp>
#include <map>

#include "catalog/consumers.hpp"
#include "pg/nodes.hpp"
#include "pg/query.hpp"
#include "pg/table.hpp"

extern "C" {
#include "access/transam.h"
}

namespace late_arrival::capture {
namespace {

using MarkIds = boost::container::flat_set<MarkId>;

struct RemoteTransaction {
  // The touches that every remote snapshot of this transaction is sure to reflect.
  std::optional<MarkIds> certain_touches;
  // Marts that another transaction has run since this one began.
  boost::container::flat_set<TableId> overtaken;
  std::map<TableId, DateSet> own_touches;
};

RemoteTransaction transaction;

void at_remote_transaction(XactEvent event, void* /*argument*/) {
  const RemoteTransaction ended = std::exchange(transaction, {});
  if (ended.own_touches.empty() ||
      (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE))
    return;
  pg::enter([&] {
    for (const auto& [source, dates] : ended.own_touches)
      journal::touch(source, dates, ChangeKind::touch);
  });
}

bool has_foreign_part(Oid table) {
  return std::ranges::any_of(pg::with_descendants(table), [](Oid member) {
    return pg::call(get_rel_relkind, member) == RELKIND_FOREIGN_TABLE;
  });
}

// A user's function may read anything.
bool may_read_remotely(const Node* node) {
  if (const auto* call = NODE_AS(FuncExpr, node))
    return call->funcretset && call->funcid >= FirstNormalObjectId;
  const auto* entry = NODE_AS(RangeTblEntry, node);
  return entry != nullptr && entry->rtekind == RTE_RELATION && has_foreign_part(entry->relid);
}

}  // namespace

bool is_remote(Oid table) {
  if (pg::call(get_rel_relkind, table) != RELKIND_VIEW) return has_foreign_part(table);
  const pg::AsRole as_owner{pg::owner_of(table)};
  Query* expanded = pg::prepare_select(fmt::format("SELECT FROM {}", pg::name_of(table).sql()));
  return std::ranges::any_of(pg::all_nodes(expanded), may_read_remotely);
}

void note_remote_read() {
  if (transaction.certain_touches) return;
  const std::vector<MarkId> touches = journal::touches_before_transaction();
  transaction.certain_touches.emplace(touches.begin(), touches.end());
}

void keep_doubtful_work(TableId mart, const std::vector<catalog::Source>& polled,
                        const DateSet& dates, journal::Backlog& backlog,
                        const pg::HeldSnapshot& snapshot) {
  MarkIds doubtful;
  for (const catalog::Source& source : polled) {
    if (!is_remote(source.table)) continue;
    if (catalog::consumers::has_run_beside_transaction(mart)) transaction.overtaken.insert(mart);
    for (const MarkId touch : journal::touches_of(source.id, snapshot)) {
      if (!transaction.certain_touches || !transaction.certain_touches->contains(touch))
        doubtful.insert(touch);
    }
  }
  std::erase_if(backlog.seen, [&](MarkId mark) { return doubtful.contains(mark); });

  // Another transaction has run the mart since ours began.  It may have read newer remote rows, and
  // acknowledged the touch for them.  Our run would put the older rows back with nothing left
  // pending, so the dates are marked to be computed once more.
  if (transaction.overtaken.contains(mart)) journal::touch_mart(mart, ChangeKind::recheck, dates);
}

void touch_again_at_commit(TableId source, const DateSet& dates) {
  transaction.own_touches[source].add(dates);
}

void watch_remote_transactions() { RegisterXactCallback(at_remote_transaction, nullptr); }

}  // namespace late_arrival::capture
