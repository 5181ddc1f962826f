// Linking sources to dimensions: link() and unlink().

#include "setup/links.hpp"

#include <algorithm>
#include <map>

#include "capture/watch.hpp"
#include "catalog/installation.hpp"
#include "catalog/members.hpp"
#include "catalog/tables.hpp"
#include "dimension/changes.hpp"
#include "dimension/facts.hpp"
#include "dimension/link_rules.hpp"
#include "dimension/members.hpp"
#include "journal/journal.hpp"
#include "update/resume.hpp"

extern "C" {
#include "utils/acl.h"
#include "utils/inval.h"
}

namespace late_arrival::setup {
namespace {

void require_use_of(const catalog::Dimension& dimension) {
  const bool may_insert =
      pg::call(pg_class_aclcheck, dimension.table, GetUserId(), ACL_INSERT) == ACLCHECK_OK;
  if (pg::can_read_all(GetUserId(), dimension.table) && (may_insert || !dimension.config.inferred))
    return;
  throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE, fmt::format("permission denied for dimension {}",
                                                              pg::name_of(dimension.table).name)}
      .hint("Linking needs SELECT on the whole table, and INSERT if it takes placeholders.");
}

catalog::Source require_linkable(Oid table) {
  catalog::Source source = catalog::sources::require_tracked(table);
  if (!source.config.polling) return source;
  throw pg::Error{
      ERRCODE_FEATURE_NOT_SUPPORTED,
      fmt::format("cannot link table \"{}\", which has no triggers", pg::name_of(table).name)}
      .hint("A mart can join it to a tracked dimension without a link.");
}

// Reinstalls a source's triggers after its links have changed.  `before` is the source as it was,
// so that the old triggers can be checked first.  If they were disabled and missed writes, new ones
// would hide that.
void follow_links(const catalog::Source& before) {
  const bool missed_changes = capture::Watch{before}.mend().has_value();
  reinstall_triggers(before.id);
  if (missed_changes) journal::touch(before.id, DateSet::everything(), ChangeKind::touch);
}

void require_still_valid(const catalog::DimensionLink& link, TableId altered) {
  if (!OidIsValid(catalog::tables::oid_of(link.source)) ||
      !OidIsValid(catalog::tables::oid_of(link.dimension)))
    return;
  const std::optional<pg::Error> error = pg::attempt([&] { dimension::require_valid(link); });
  if (!error) return;
  throw pg::Error{error->sqlstate(),
                  fmt::format("cannot change the type of a linked column of table \"{}\"",
                              catalog::tables::name_of(altered).name)}
      .detail(error->data()->detail != nullptr ? error->data()->detail : error->what())
      .hint("Call late_arrival.unlink, change both tables, and link them again.");
}

}  // namespace

void reinstall_triggers(TableId id) {
  if (const std::optional<catalog::Source> source = catalog::sources::find(id);
      source && OidIsValid(source->table)) {
    const capture::Watch watch{*source};
    watch.install();
  }
}

void relink(TableId table) {
  dimension::forget_members();
  std::map<TableId, std::vector<catalog::DimensionLink>> by_source;
  for (const catalog::DimensionLink& link : catalog::dimensions::links_of(table)) {
    const std::optional<catalog::Source> source = catalog::sources::find(link.source);
    if (!source || !OidIsValid(source->table) ||
        !OidIsValid(catalog::tables::oid_of(link.dimension)))
      continue;
    dimension::require_valid(link);
    dimension::lock_for_remapping(link.dimension);
    // A backend that found the dimension's table dropped has cached the source's links without it.
    for (const Oid member : pg::with_descendants(source->table))
      pg::call(CacheInvalidateRelcacheByRelid, member);
    by_source[link.source].push_back(link);
  }
  for (const auto& [id, links] : by_source) {
    if (const std::optional<catalog::Source> source = catalog::sources::find(id))
      dimension::resolve_existing(*source, links);
  }
}

void follow_retyped(TableId table, const std::vector<std::string>& columns) {
  const auto is_retyped = [&](const std::optional<std::string>& name) {
    return std::ranges::count(columns, name) > 0;
  };
  const auto has_retyped_key = [&](const auto& keys) {
    return std::ranges::any_of(keys.natural_key, is_retyped) || is_retyped(keys.surrogate_key);
  };
  const std::vector<catalog::DimensionLink> links = catalog::dimensions::links_of(table);
  if (const std::optional<catalog::Dimension> found = catalog::dimensions::find(table)) {
    const dimension::Table members{*found};
    const catalog::DimensionConfig& config = found->config;
    if (!has_retyped_key(config) && !is_retyped(config.valid_from) && !is_retyped(config.inferred))
      return;
    // Changes that version 0.1.0 recorded have the keys' old values.
    catalog::members::forget_changes_of(table);
    dimension::list_placeholders(members);
  } else if (std::ranges::none_of(links, has_retyped_key)) {
    return;
  }
  for (const catalog::DimensionLink& link : links) require_still_valid(link, table);
  relink(table);
}

SQL_FUNCTION(link) {
  catalog::installation::require_ready("late_arrival.link()");
  const auto table = call.required<Oid>(0);
  pg::require_ownership(table);
  const catalog::Source source = require_linkable(table);
  const catalog::Dimension target = catalog::dimensions::require(call.required<Oid>(1));
  require_use_of(target);

  catalog::DimensionLink link{source.id, target.id, {}, call.optional<std::string>(3)};
  {
    const pg::OpenTable facts{table, AccessShareLock};
    link.natural_key =
        pg::names_of(facts.match_columns(call.names(2).value_or(std::vector<std::string>{})));
    if (link.surrogate_key) link.surrogate_key = facts.match_column(*link.surrogate_key).name;
  }
  dimension::require_valid(link);
  update::resume();
  if (std::ranges::count(catalog::dimensions::links_of(source.id), link) > 0 &&
      !capture::Watch{source}.fault())
    return pg::kVoid;

  // The table's lock blocks its writers, so the shared lock on the dimension is enough: it keeps
  // the members from being remapped while the facts are resolved.
  pg::lock_table(table, ShareRowExclusiveLock);
  dimension::lock_for_lookup(target.id);
  // While we waited for those locks, either table may have been given another configuration.
  require_use_of(catalog::dimensions::require(target.table));
  dimension::require_valid(link);
  const catalog::Source locked = require_linkable(table);
  catalog::dimensions::save(link);
  follow_links(locked);
  dimension::resolve_existing(locked, {link});
  return pg::kVoid;
}

SQL_FUNCTION(unlink) {
  catalog::installation::require_ready("late_arrival.unlink()");
  const auto table = call.required<Oid>(0);
  pg::require_ownership(table);
  const catalog::Source source = catalog::sources::require_tracked(table);
  const catalog::Dimension target = catalog::dimensions::require(call.required<Oid>(1));
  if (std::ranges::count(catalog::dimensions::links_of(source.id), target.id,
                         &catalog::DimensionLink::dimension) == 0) {
    throw pg::Error{ERRCODE_UNDEFINED_OBJECT,
                    fmt::format(R"(table "{}" is not linked to "{}")", pg::name_of(table).name,
                                pg::name_of(target.table).name)}
        .hint("The view late_arrival.links lists the links.");
  }
  catalog::dimensions::unlink(source.id, target.id);
  follow_links(source);
  return pg::kVoid;
}

}  // namespace late_arrival::setup
