#include "setup/replacement.hpp"

#include <algorithm>

#include "capture/rebuilt_rows.hpp"
#include "capture/watch.hpp"
#include "catalog/claimants.hpp"
#include "catalog/copy_requests.hpp"
#include "catalog/feeds.hpp"
#include "journal/journal.hpp"
#include "mart/budget.hpp"
#include "mart/definition.hpp"
#include "mart/plan.hpp"
#include "setup/define_mart.hpp"
#include "setup/rebind.hpp"
#include "setup/track.hpp"

namespace late_arrival::setup {
namespace {

// What it costs to process one row in which the two tables differ, in the planner's units.  This is
// about twice the measured cost, because the work is wasted if we give up and rebuild after all.
constexpr double kCostOfUnmatchedRow = 0.5;

constexpr auto kInherit = catalog::tables::Inherit::from_dropped_or_renamed;

// Who reads the source, and so which columns the comparison of the two tables must cover.
struct Readers {
  std::set<AttrNumber> columns;
  std::vector<mart::MartPlan> plans;
  // The readers that the comparison cannot serve, and that get all dates marked: consumers, broken
  // marts, and marts for which the columns cannot be copied.
  std::vector<TableId> others;
};

Readers readers_of(const catalog::Source& source) {
  Readers readers;
  for (const std::int32_t number :
       catalog::copy_requests::of_table(source.id).value_or(catalog::copy_requests::Columns{}))
    readers.columns.insert(static_cast<AttrNumber>(number));

  for (const TableId id : catalog::marts::readers_of(source.id)) {
    if (pg::attempt([&] { readers.plans.emplace_back(catalog::marts::require(id)); })) {
      readers.others.push_back(id);
      continue;
    }
    const mart::MartPlan& plan = readers.plans.back();
    for (const mart::Leaf& leaf : plan.leaves()) {
      if (!leaf.input || leaf.input->id != source.id) continue;
      if (const mart::WantedColumns* read = plan.columns_read(leaf)) {
        for (const pg::TableColumn& column : read->all) readers.columns.insert(column.number);
      } else {
        readers.others.push_back(id);
      }
    }
  }
  for (const catalog::claimants::Claimant& claimant : catalog::claimants::all()) {
    if (claimant.source == source.id) readers.others.push_back(claimant.id);
  }
  return readers;
}

// The number of differing rows at which it becomes cheaper to rebuild all the marts.
std::int64_t rows_worth_matching(const std::vector<mart::MartPlan>& plans) {
  double cost = 0;
  for (const mart::MartPlan& plan : plans) {
    const pg::AsRole role = plan.as_owner();
    plan.try_shortcut(
        [&] { cost += mart::estimate_of(plan.query(), pg::HeldSnapshot::latest()).cost; });
  }
  return static_cast<std::int64_t>(std::min(cost / kCostOfUnmatchedRow, 1e18));
}

bool mark_differences(const catalog::Source& source, const catalog::Source& before) {
  if (!source.config.has_dates_of(before.config) || source.config.polling) return false;
  const Readers readers = readers_of(source);
  if (readers.plans.empty() ||
      !capture::mark_rebuilt_rows(source, before.table, readers.columns,
                                  [&] { return rows_worth_matching(readers.plans); }))
    return false;
  for (const TableId id : readers.others)
    journal::touch(source.id, DateSet::everything(), ChangeKind::touch, id);
  return true;
}

bool has_date_columns_of(const catalog::Source& source, Oid table) {
  const catalog::SourceConfig& config = source.config;
  const pg::OpenTable before{source.table, AccessShareLock};
  const pg::OpenTable after{table, AccessShareLock};
  return std::ranges::all_of(
      std::array{config.business_date, config.arrived_at, config.modified_at},
      [&](const std::optional<std::string>& name) {
        if (!name) return true;
        const auto old = before.column(*name);
        const auto now = after.column(*name);
        return old && now && old->type == now->type;
      });
}

// Sets the successor up as the old table was.  The exception is a dimension, whose successor is
// only a joined table until track_dimension() has checked it.
void take_over(const catalog::Source& source, Oid successor) {
  if (!source.config.polling) capture::require_watchable(successor);
  if (source.config.is_tracked()) return track_source(successor, source.config);
  pg::lock_table(successor, ShareRowExclusiveLock);
  mart::require_no_watched_relative(successor);
  const catalog::tables::Predecessor replaced =
      catalog::tables::enrol(successor, kInherit).replaced.value();
  const auto before = retire_predecessor(source.id, replaced);
  mart::watch_joined_table(source.id);
  take_over_readers(source.id, replaced, before);
}

// Sets the successor up if possible, and returns whether the source's marts may read it.  A table
// must not silently replace a tracked one without being tracked itself.
bool prepare_successor(const catalog::Source& source, Oid successor) {
  const auto is_view = [](Oid relation) {
    return pg::call(get_rel_relkind, relation) == RELKIND_VIEW;
  };
  if ((is_view(successor) && !is_view(source.table)) || catalog::marts::of_table(successor))
    return true;
  const auto takes_over = [&] {
    return has_date_columns_of(source, successor) &&
           !pg::attempt([&] { take_over(source, successor); });
  };
  if (!source.config.is_tracked()) {
    if (catalog::tables::foresee_id(successor, kInherit) == source.id) takes_over();
    return true;
  }
  if (!catalog::tables::was_set_up_as(source.id, pg::name_of(successor))) return false;
  // The successor has an id of its own, and cannot take over this one, if it was tracked or read by
  // a mart before the old table was dropped.
  const std::optional<catalog::Source> own = catalog::sources::of_table(successor);
  return (own && own->config.is_tracked()) || takes_over();
}

}  // namespace

std::optional<catalog::Source> retire_predecessor(TableId id,
                                                  const catalog::tables::Predecessor& predecessor) {
  std::optional<catalog::Source> before =
      OidIsValid(predecessor.oid) ? catalog::sources::find(id) : std::nullopt;
  if (before) {
    before->table = predecessor.oid;
    pg::lock_table(predecessor.oid, AccessExclusiveLock);
    if (!capture::Watch{*before}.is_sound()) before.reset();
  }
  capture::Watch::remove(id, predecessor.oid);
  catalog::sources::remove(id);
  catalog::feeds::forget_loads(id);
  if (catalog::marts::find(id)) unbind(id);
  if (OidIsValid(predecessor.oid)) {
    pg::report(NOTICE,
               fmt::format(R"(table "{}" takes over the history of "{}", which had its name)",
                           catalog::tables::name_of(id).name, predecessor.name.name));
  }
  return before;
}

void take_over_readers(TableId id, const catalog::tables::Predecessor& predecessor,
                       const std::optional<catalog::Source>& before) {
  rebind_readers(id, predecessor);
  if (!catalog::marts::has_subscribers(id)) return;
  const catalog::Source source = catalog::sources::find(id).value();
  // A run whose snapshot shows the new table's rows, but not our marks, must fail and be retried.
  if (!source.config.polling) pg::mark_as_altered(source.table);
  if (!before || !mark_differences(source, *before))
    journal::touch(id, DateSet::everything(), ChangeKind::touch);
}

void hand_over(Oid dropped) {
  // A mart's figures and closes pass only to a table that create_mart has checked.
  if (catalog::marts::of_table(dropped)) return;
  const auto successors_in = [](TableId id) {
    const std::optional<catalog::Mart> mart = catalog::marts::find(id);
    return mart && OidIsValid(mart->table) ? mart::successors_in(*mart) : mart::Successors{};
  };
  const std::vector<TableId> users = mart::definition::marts_using(RelationRelationId, dropped);
  if (std::ranges::all_of(users, [&](TableId id) { return successors_in(id).empty(); })) return;
  mart::lock_with_marts_above(users);

  // Look the successors up again for each mart.  They may have changed while we waited for the
  // locks, and each round of this loop changes them too.
  for (const TableId id : users) {
    const mart::Successors successors = successors_in(id);
    const auto own = successors.find(dropped);
    const std::optional<catalog::Source> source = catalog::sources::of_table(dropped);
    if (successors.empty() ||
        (source && own != successors.end() && !prepare_successor(*source, own->second)))
      continue;
    const auto detour = mart::detour_round(dropped, catalog::marts::require(id), successors);
    if (detour && !detour->substitutions.empty()) rebind(id, *detour);
  }
}

}  // namespace late_arrival::setup
