// Linking sources to dimensions: link() and unlink().

#include "setup/links.hpp"

#include <algorithm>

#include "capture/watch.hpp"
#include "catalog/tables.hpp"
#include "dimension/facts.hpp"
#include "dimension/link_rules.hpp"
#include "dimension/members.hpp"
#include "mart/health.hpp"
#include "touched/journal.hpp"

extern "C" {
#include "utils/acl.h"
#include "utils/inval.h"
}

namespace late_arrival::setup {
namespace {

void require_use_of(const Dimension& dimension) {
  const bool may_insert =
      pg::call(pg_class_aclcheck, dimension.table, GetUserId(), ACL_INSERT) == ACLCHECK_OK;
  if (pg::can_read_all(GetUserId(), dimension.table) && (may_insert || !dimension.config.inferred))
    return;
  throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE,
                  fmt("permission denied for dimension {}", pg::name_of(dimension.table).name)}
      .hint("Linking needs SELECT on the whole table, and INSERT if it takes placeholders.");
}

// Takes the source as it was before its links changed.  New triggers would hide that the old ones
// had missed writes.
void follow_links(const Source& before) {
  const bool missed_changes = capture::Watch{before}.mend().has_value();
  reinstall_triggers(before.id);
  if (missed_changes) journal::touch(before.id, DateSet::everything(), ChangeKind::touch);
}

}  // namespace

void reinstall_triggers(TableId id) {
  if (const std::optional<Source> source = sources::find(id); source && OidIsValid(source->table)) {
    const capture::Watch watch{*source};
    watch.install();
  }
}

void relink(TableId table) {
  dimension::forget_members();
  for (const DimensionLink& link : dimensions::links_of(table)) {
    const std::optional<Source> source = sources::find(link.source);
    if (!source || !OidIsValid(source->table) || !OidIsValid(tables::oid_of(link.dimension)))
      continue;
    dimension::require_valid(link);
    dimension::lock_for_remapping(link.dimension);
    // Backends that found the dimension gone have cached that with the source.
    for (const Oid member : pg::with_descendants(source->table))
      pg::call(CacheInvalidateRelcacheByRelid, member);
    dimension::repoint(link);
  }
}

SQL_FUNCTION(link) {
  pg::require_writable("late_arrival.link()");
  const auto table = call.required<Oid>(0);
  pg::require_ownership(table);
  const Source source = sources::require_tracked(table);
  const Dimension target = dimensions::require(call.required<Oid>(1));
  require_use_of(target);
  if (source.config.polling) {
    throw pg::Error{ERRCODE_FEATURE_NOT_SUPPORTED,
                    fmt("cannot link table \"{}\", which has no triggers", pg::name_of(table).name)}
        .hint("A mart can join it to a tracked dimension without a link.");
  }

  DimensionLink link{source.id, target.id, {}, call.optional<std::string>(3)};
  {
    const pg::OpenTable facts{table, AccessShareLock};
    link.natural_key =
        pg::names_of(facts.match_columns(call.names(2).value_or(std::vector<std::string>{})));
    if (link.surrogate_key) link.surrogate_key = facts.match_column(*link.surrogate_key).name;
  }
  dimension::require_valid(link);
  mart::resume();
  if (std::ranges::count(dimensions::links_of(source.id), link) > 0 &&
      !capture::Watch{source}.fault())
    return pg::kVoid;

  // With the table's writers shut out, a share of the dimension's lock keeps its members still.
  pg::lock_table(table, ShareRowExclusiveLock);
  dimension::lock_for_lookup(target.id);
  dimensions::save(link);
  follow_links(source);
  dimension::repoint(link);
  return pg::kVoid;
}

SQL_FUNCTION(unlink) {
  pg::require_writable("late_arrival.unlink()");
  const auto table = call.required<Oid>(0);
  pg::require_ownership(table);
  const Source source = sources::require_tracked(table);
  const Dimension target = dimensions::require(call.required<Oid>(1));
  if (std::ranges::count(dimensions::links_of(source.id), target.id, &DimensionLink::dimension) ==
      0) {
    throw pg::Error{ERRCODE_UNDEFINED_OBJECT,
                    fmt(R"(table "{}" is not linked to "{}")", pg::name_of(table).name,
                        pg::name_of(target.table).name)}
        .hint("The view late_arrival.links lists the links.");
  }
  dimensions::unlink(source.id, target.id);
  follow_links(source);
  return pg::kVoid;
}

}  // namespace late_arrival::setup
