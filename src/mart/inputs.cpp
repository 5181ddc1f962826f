#include "mart/inputs.hpp"

#include <algorithm>
#include <boost/container/flat_set.hpp>

#include "capture/watch.hpp"
#include "catalog/dimensions.hpp"
#include "catalog/locks.hpp"
#include "catalog/tables.hpp"
#include "journal/journal.hpp"

extern "C" {
#include "storage/lmgr.h"
#include "utils/acl.h"
}

namespace late_arrival::mart {
namespace {

void require_trigger_privilege(const catalog::Mart& mart, Oid table) {
  const Oid owner = pg::owner_of(mart.table);
  if (pg::call(pg_class_aclcheck, table, owner, ACL_TRIGGER) == ACLCHECK_OK) return;
  throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE,
                  fmt::format("permission denied to watch table \"{}\"", pg::name_of(table).name)}
      .detail(fmt::format("Mart \"{}\" reads it, so triggers must record its changes.", mart.name))
      .hint(fmt::format("Have its owner track it, or grant TRIGGER on it to \"{}\".",
                        pg::call(GetUserNameFromId, owner, false)));
}

catalog::tables::Enrolment start_watching(const catalog::Mart& mart, Oid table) {
  capture::require_watchable(table);
  require_trigger_privilege(mart, table);
  pg::lock_table(table, ShareRowExclusiveLock);
  if (const std::optional<Input> meanwhile = input_for(table)) return {meanwhile->id, {}};

  require_no_watched_relative(table);
  catalog::tables::Enrolment enrolment =
      catalog::tables::enrol(table, catalog::tables::Inherit::from_dropped);
  watch_joined_table(enrolment.id);
  // Marts that are already subscribed read the dropped table whose id this one has inherited.
  if (catalog::marts::has_subscribers(enrolment.id))
    journal::touch(enrolment.id, DateSet::everything(), ChangeKind::touch);
  return enrolment;
}

// A trigger that someone dropped from a joined table comes back with the next set-up call.
void repair(const catalog::Mart& mart, const catalog::Source& source) {
  const capture::Watch watch{source};
  if (source.config.is_tracked() || !watch.fault()) return;
  capture::require_watchable(source.table);
  require_trigger_privilege(mart, source.table);
  watch.install();
  watch.touch(DateSet::everything(), ChangeKind::touch);
}

void visit(TableId id, boost::container::flat_set<TableId>& seen, std::vector<TableId>& order) {
  if (!seen.insert(id).second) return;
  pg::call(check_stack_depth);
  for (const TableId below : catalog::marts::marts_read_by(id)) visit(below, seen, order);
  order.push_back(id);
}

// DDL that holds an exclusive lock on an input may go on to ask for the locks of its marts.  If we
// held those and waited for the table, that would be a deadlock.  So we wait for such DDL first.
void wait_for_ddl_under(TableId mart) {
  for (const TableId input : catalog::marts::inputs_of(mart)) {
    const Oid table = catalog::tables::oid_of(input);
    if (!OidIsValid(table)) continue;
    // The table may have been dropped by the time that we get the lock, so it is not opened.
    pg::call(LockRelationOid, table, AccessShareLock);
    pg::unlock_table(table, AccessShareLock);
  }
}

}  // namespace

std::optional<Input> input_for(Oid table) {
  if (const std::optional<catalog::Source> source = catalog::sources::covering(table)) {
    return Input{source->id,
                 source->table,
                 source,
                 source->config.business_date,
                 source->config.time_zone,
                 source->config.date_encoding};
  }
  if (const std::optional<catalog::Mart> mart =
          catalog::marts::of_table(pg::with_ancestors(table).back())) {
    return Input{mart->id,
                 mart->table,
                 std::nullopt,
                 mart->config.date_column,
                 mart->config.time_zone,
                 mart->config.date_encoding};
  }
  return std::nullopt;
}

std::vector<catalog::tables::Enrolment> subscribe(const catalog::Mart& mart,
                                                  const std::vector<Oid>& tables) {
  boost::container::flat_set<TableId> inputs;
  std::vector<catalog::tables::Enrolment> replacements;
  for (const Oid table : tables) {
    if (const std::optional<Input> input = input_for(table)) {
      inputs.insert(input->id);
      if (input->source) repair(mart, *input->source);
      // The input is a mart.  Wait for any run of it that is in progress, since that run does not
      // know that it must leave marks for us.
      if (!input->source) catalog::locks::acquire(catalog::locks::Purpose::mart, input->id);
    } else {
      const catalog::tables::Enrolment enrolment = start_watching(mart, table);
      inputs.insert(enrolment.id);
      if (enrolment.replaced) replacements.push_back(enrolment);
    }
  }

  const std::vector<TableId> wanted{inputs.begin(), inputs.end()};
  if (std::ranges::count(with_upstream(wanted), mart.id) > 0) {
    throw pg::Error{ERRCODE_INVALID_RECURSION,
                    fmt::format("mart \"{}\" cannot read itself", mart.name)}
        .detail("Its query reads its own table, directly or through other marts.")
        .hint("Read the tables that it is computed from.");
  }
  const std::vector<TableId> before = catalog::marts::inputs_of(mart.id);
  catalog::marts::set_inputs(mart.id, wanted);
  release_unread(before);
  return replacements;
}

void watch_joined_table(TableId id) {
  // A replacement is a dimension again only once track_dimension has checked it.
  catalog::dimensions::remove(id);
  capture::Watch{catalog::sources::save(id, {})}.install();
}

void release_unread(const std::vector<TableId>& inputs) {
  for (const TableId id : inputs) {
    const std::optional<catalog::Source> source = catalog::sources::find(id);
    if (!source || source->config.is_tracked() || source->is_dimension ||
        !catalog::marts::readers_of(id).empty())
      continue;
    // If another mart is subscribing to the table right now, its triggers must stay.
    if (!catalog::locks::try_acquire(catalog::locks::Purpose::subscribe, id)) continue;
    if (!catalog::marts::readers_of(id).empty()) continue;
    capture::Watch::remove(id, source->table);
    catalog::sources::remove(id);
  }
}

void require_no_watched_relative(Oid table) {
  std::vector<Oid> relatives = pg::with_descendants(table);
  if (pg::call(get_rel_relispartition, table)) {
    std::ranges::copy(pg::with_ancestors(table), std::back_inserter(relatives));
  }
  for (const Oid relative : relatives) {
    if (relative == table ||
        (!catalog::sources::of_table(relative) && !catalog::marts::of_table(relative)))
      continue;
    throw pg::Error{ERRCODE_OBJECT_IN_USE,
                    fmt::format("late_arrival cannot watch \"{}\"", pg::name_of(table).name)}
        .detail(fmt::format("It already watches \"{}\", and one is a partition of the other.",
                            pg::name_of(relative).name))
        .hint("Track the partitioned table alone; that covers its partitions.");
  }
}

std::vector<TableId> with_upstream(const std::vector<TableId>& marts) {
  boost::container::flat_set<TableId> seen;
  std::vector<TableId> order;
  for (const TableId id : marts) visit(id, seen, order);
  return order;
}

std::vector<TableId> marts_above(TableId input) {
  std::vector<TableId> readers = catalog::marts::readers_of(input);
  for (std::size_t i = 0; i < readers.size(); ++i) {
    for (const TableId above : catalog::marts::readers_of(readers[i])) {
      if (std::ranges::count(readers, above) == 0) readers.push_back(above);
    }
  }
  return readers;
}

void lock_marts(std::vector<TableId> marts) {
  std::ranges::sort(marts);
  for (const TableId id : marts) wait_for_ddl_under(id);
  for (const TableId id : marts) catalog::locks::acquire(catalog::locks::Purpose::mart, id);
}

void lock_with_marts_above(const std::vector<TableId>& marts) {
  std::vector<TableId> all = marts;
  for (const TableId id : marts) std::ranges::copy(marts_above(id), std::back_inserter(all));
  lock_marts(std::move(all));
}

}  // namespace late_arrival::mart
