#include "setup/define_mart.hpp"

#include "catalog/bindings.hpp"
#include "catalog/consumers.hpp"
#include "catalog/given_queries.hpp"
#include "catalog/schedule.hpp"
#include "catalog/store.hpp"
#include "delta/recompute.hpp"
#include "mart/definition.hpp"
#include "mart/inputs.hpp"
#include "mart/meaning.hpp"
#include "setup/policy.hpp"
#include "setup/rebind.hpp"
#include "shmem/touched_set.hpp"

namespace late_arrival::setup {

void bind(const catalog::Mart& mart, Query* query, const std::vector<Oid>& tables,
          const std::optional<catalog::StandIn>& stand_in) {
  catalog::marts::save(mart.id, mart.config);
  catalog::consumers::add(mart.id);
  mart::definition::store(mart.id, query);
  catalog::stand_ins::save(mart.id, stand_in);
  const std::vector<catalog::tables::Enrolment> replacements = mart::subscribe(mart, tables);
  mart::follow_meaning(mart);
  shmem::note_schedule_change();

  for (const auto& [input, replaced] : replacements) {
    rebind_readers(input, replaced.value(), mart.id);
  }
}

void unbind(TableId mart) {
  const std::vector<TableId> inputs = catalog::marts::inputs_of(mart);
  suspend_policy(catalog::marts::require(mart));
  mart::definition::drop(mart);
  catalog::bindings::remove(mart);
  catalog::given_queries::save(mart, std::nullopt);
  catalog::stand_ins::save(mart, std::nullopt);
  delta::forget_mart(mart);
  catalog::marts::remove(mart);
  if (!catalog::store::awaits_update()) catalog::schedule::set_timeout(mart, std::nullopt);
  mart::release_unread(inputs);
  shmem::note_schedule_change();
}

void lock_readers(TableId input) { mart::lock_marts(mart::marts_above(input)); }

void require_unread(TableId input, const std::string& message) {
  const std::vector<TableId> readers = catalog::marts::readers_of(input);
  if (readers.empty()) return;
  const auto name = [](TableId id) {
    return fmt::format("\"{}\"", catalog::tables::name_of(id).name);
  };
  throw pg::Error{ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST, message}
      .detail(fmt::format("It is read by {} {}.", readers.size() == 1 ? "mart" : "marts",
                          join(readers, ", ", name)))
      .hint("Call late_arrival.drop_mart on those first; keep_table => true keeps their figures.");
}

}  // namespace late_arrival::setup
