#include "claim/models.hpp"

#include "catalog/claimants.hpp"
#include "catalog/installation.hpp"
#include "catalog/models.hpp"
#include "claim/claim.hpp"
#include "update/resume.hpp"

namespace late_arrival::claim {
namespace {

std::string consumer_of(const pg::TableName& model) { return model.schema + "." + model.name; }

}  // namespace

void forget_model(const pg::TableName& name) {
  if (!catalog::installation::is_current() || !catalog::models::remove(name)) return;
  for (const catalog::claimants::Claimant& consumer :
       catalog::claimants::named(consumer_of(name))) {
    // Keep a consumer whose dates this transaction has read.  That is a dbt full refresh, which
    // builds a new table from those dates and then renames the old one out of the way.
    if (!has_read_dates(consumer.id)) remove_consumer(consumer.id);
  }
}

void forget_models_in(const std::string& schema) {
  if (!catalog::installation::is_current()) return;
  for (const pg::TableName& name : catalog::models::in_schema(schema)) forget_model(name);
}

SQL_FUNCTION(register_model) {
  catalog::installation::require_ready("late_arrival.register_model()");
  const auto table = call.required<Oid>(0);
  const auto project = call.required<std::string>(1);
  pg::require_ownership(table);
  pg::lock_table(table, AccessShareLock);
  const pg::TableName name = pg::name_of(table);
  // Dropping the table will drop these consumers, so the caller must have the right to do that.
  for (const catalog::claimants::Claimant& consumer : catalog::claimants::named(consumer_of(name)))
    require_control(consumer, consumer_of(name));
  update::resume();
  catalog::models::save(name, project);
  return pg::kVoid;
}

}  // namespace late_arrival::claim
