#include "setup/tracking_rights.hpp"

#include "catalog/dimensions.hpp"
#include "catalog/tables.hpp"
#include "catalog/trackers.hpp"

extern "C" {
#include "utils/acl.h"
}

namespace late_arrival::setup {
namespace {

bool stamps(const catalog::SourceConfig& config) {
  return config.class_column || config.lag_column;
}

pg::Error owner_only(Oid table, const char* why) {
  return pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE,
                   fmt::format("must be owner of table {}", pg::name_of(table).name)}
      .detail(why);
}

}  // namespace

void require_may_track(Oid table) {
  if (pg::owns(GetUserId(), table) ||
      (pg::can_read_all(GetUserId(), table) &&
       pg::call(pg_class_aclcheck, table, GetUserId(), ACL_TRIGGER) == ACLCHECK_OK))
    return;
  throw owner_only(table,
                   "Another role needs SELECT and TRIGGER on it, with no row security in effect.");
}

void require_may_configure(Oid table, const std::optional<catalog::SourceConfig>& wanted) {
  if (pg::owns(GetUserId(), table)) return;
  require_may_track(table);
  if (wanted && stamps(*wanted))
    throw owner_only(table, "class_column and lag_column write to its rows.");

  // A table that has taken another's name takes over its set-up too.
  const std::optional<TableId> id =
      catalog::tables::foresee_id(table, catalog::tables::Inherit::from_dropped_or_renamed);
  const std::optional<catalog::Source> source = id ? catalog::sources::find(*id) : std::nullopt;
  if (wanted && (!source || (!source->config.is_tracked() && !source->has_links))) return;
  if (!source || !catalog::trackers::is_current_role(source->id)) {
    throw owner_only(table,
                     "Only its owner and the role that tracked it decide how it is tracked.");
  }
  if (stamps(source->config) || source->has_links)
    throw owner_only(table, "Its owner has it stamped, or has linked it to a dimension.");
}

}  // namespace late_arrival::setup
