#include "run/deciding.hpp"

#include "catalog/approvers.hpp"
#include "finality/evidence.hpp"
#include "update/resume.hpp"

namespace late_arrival::run {

catalog::Mart require_decidable(Oid table) {
  catalog::Mart mart = catalog::marts::require(table);
  catalog::approvers::require_decider(mart);
  catalog::marts::require_dates(mart);
  return mart;
}

std::vector<catalog::Mart> lock_to_decide(const std::vector<catalog::Mart>& marts,
                                          const std::vector<TableId>& above) {
  update::resume();
  std::vector<TableId> ids = above;
  for (const catalog::Mart& mart : marts) ids.push_back(mart.id);
  std::vector<Oid> owners;
  owners.reserve(ids.size());
  for (const TableId id : ids) owners.push_back(pg::owner_of(catalog::marts::require(id).table));
  std::vector<catalog::Mart> locked = lock_runnable(ids, owners);
  for (const catalog::Mart& mart : marts) require_decidable(catalog::marts::require(mart.id).table);
  return locked;
}

Day finite_day(const pg::Call& call, int position) {
  const auto day = call.required<Day>(position);
  if (is_finite(day)) return day;
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                  fmt::format("date {} is not a day", pg::to_text(day))}
      .hint("Give a finite date.");
}

std::string reason_from(const pg::Call& call, int position, const catalog::Mart& mart) {
  const std::optional<std::string> reason = call.optional<std::string>(position);
  if (reason && reason->find_first_not_of(" \t\r\n") != std::string::npos) return *reason;
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                  fmt::format("changing final figures of mart \"{}\" needs a reason", mart.name)}
      .hint("Say why; it is kept in late_arrival.runs.");
}

void record_close(const mart::MartPlan& plan, Day through,
                  const std::optional<std::string>& reason) {
  audit::record(plan.mart(),
                {.reason = reason, .action = audit::Action::close, .days = {kOpenStart, through}});
  finality::request_evidence(plan, true);
  if (through <= plan.shape().today()) return;
  pg::report(WARNING,
             fmt::format("mart \"{}\" is closed through {}, which is in the future",
                         plan.mart().name, pg::to_text(through)),
             "Every change to a date up to then will be held.",
             "If the date is a mistake, call late_arrival.reopen.");
}

}  // namespace late_arrival::run
