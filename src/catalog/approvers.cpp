#include "catalog/approvers.hpp"

#include <algorithm>

#include "catalog/store.hpp"
#include "pg/table.hpp"

extern "C" {
#include "utils/acl.h"
}

namespace late_arrival::catalog::approvers {

std::vector<Oid> of_mart(TableId mart) {
  return store::run("SELECT role::oid FROM approver WHERE mart_id = $1 ORDER BY 1", mart)
      .column<Oid>();
}

void save(TableId mart, const std::vector<Oid>& roles) {
  store::run(R"(
      WITH earlier AS (DELETE FROM approver WHERE mart_id = $1)
      INSERT INTO approver (mart_id, role) SELECT $1, unnest($2)::role_ref)",
             mart, roles);
}

void require_decider(const Mart& mart) {
  const std::vector<Oid> roles = of_mart(mart.id);
  if (roles.empty()) return pg::require_ownership(mart.table);
  const bool is_owner = GetUserId() == pg::owner_of(mart.table);
  const auto is_member = [](Oid role) { return pg::call(has_privs_of_role, GetUserId(), role); };
  if (pg::call(superuser) || (!is_owner && std::ranges::any_of(roles, is_member))) return;
  throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE,
                  fmt::format("must be an approver of mart {}", mart.name)}
      .detail("Once a mart has approvers, only their members decide, and its owner does not.")
      .hint("The view late_arrival.marts lists them.");
}

}  // namespace late_arrival::catalog::approvers
