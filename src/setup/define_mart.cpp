#include "setup/define_mart.hpp"

#include <algorithm>

#include "capture/watch.hpp"
#include "catalog/consumers.hpp"
#include "catalog/feeds.hpp"
#include "catalog/locks.hpp"
#include "catalog/schedule.hpp"
#include "catalog/store.hpp"
#include "delta/recompute.hpp"
#include "journal/journal.hpp"
#include "mart/definition.hpp"
#include "mart/health.hpp"
#include "setup/inference.hpp"
#include "setup/policy.hpp"
#include "shmem/touched_set.hpp"

namespace late_arrival::setup {
namespace {

void rebind(catalog::Mart mart, const std::optional<mart::definition::Substitution>& substitution) {
  const std::string old_zone = mart.config.time_zone;
  const DateEncoding old_encoding = mart.config.date_encoding;
  Query* query = nullptr;
  std::vector<mart::Leaf> leaves;
  {
    const pg::AsRole as_owner{pg::owner_of(mart.table), old_zone};
    query = mart::definition::parse_stored(mart, substitution);
    Query* expanded = mart::expand(query, mart.name, mart::any_day).query;
    leaves = mart::leaves_of(expanded);
    mart.config.date_encoding = date_encoding_of(mart.config, expanded, leaves);
  }
  mart.config.time_zone = time_zone_of(leaves);
  mart.config.query = mart::definition::text_of(query, mart.config.time_zone);
  setup::bind(mart, query, mart::tables_of(leaves));
  mart::require_watched(mart::MartPlan{mart});
  if (mart.config.time_zone != old_zone || mart.config.date_encoding != old_encoding)
    rebind_readers(mart.id, std::nullopt);
}

// A view in between follows the old table, which is about to go.
void require_reads(TableId reader, TableId input) {
  if (std::ranges::count(catalog::marts::inputs_of(reader), input) > 0) return;
  throw mart::broken(catalog::marts::require(reader),
                     "It reads the replaced table through a view.");
}

void rebind_reader(TableId id, TableId input,
                   const std::optional<mart::definition::Substitution>& substitution) {
  catalog::locks::acquire(catalog::locks::Purpose::mart, id);
  const std::optional<catalog::Mart> reader = catalog::marts::find(id);
  if (!reader) return;
  const std::optional<pg::Error> error = pg::attempt([&] {
    rebind(*reader, substitution);
    require_reads(id, input);
  });
  if (!error) return;
  // It must not go on reading the table that was replaced.
  mart::definition::drop(id);
  mart::alert_broken(*reader, error->summary());
  pg::report(WARNING, fmt::format("could not bind mart \"{}\" again", reader->name),
             error->summary(),
             "Call late_arrival.create_mart once everything that it reads is in place.");
}

}  // namespace

void bind(const catalog::Mart& mart, Query* query, const std::vector<Oid>& tables) {
  catalog::marts::save(mart.id, mart.config);
  catalog::consumers::add(mart.id);
  mart::definition::store(mart.id, query);
  const std::vector<catalog::tables::Enrolment> replacements = mart::subscribe(mart, tables);
  journal::touch_mart(mart.id, ChangeKind::definition);
  shmem::note_schedule_change();

  for (const auto& [input, replaced] : replacements) {
    journal::touch(input, DateSet::everything(), ChangeKind::touch);
    rebind_readers(input, replaced, mart.id);
  }
}

void unbind(TableId mart) {
  const std::vector<TableId> inputs = catalog::marts::inputs_of(mart);
  suspend_policy(catalog::marts::require(mart));
  mart::definition::drop(mart);
  delta::forget_mart(mart);
  catalog::marts::remove(mart);
  if (!catalog::store::awaits_update()) catalog::schedule::set_timeout(mart, std::nullopt);
  mart::release_unread(inputs);
  shmem::note_schedule_change();
}

void lock_readers(TableId input) { mart::lock_marts(mart::marts_above(input)); }

void rebind_readers(TableId input, const std::optional<catalog::tables::Predecessor>& replaced,
                    std::optional<TableId> except) {
  std::optional<mart::definition::Substitution> substitution;
  if (replaced) substitution = {replaced->name, catalog::tables::name_of(input)};

  for (const TableId id : catalog::marts::readers_of(input)) {
    if (id != except) rebind_reader(id, input, substitution);
  }
}

void rebind_undefined_readers(TableId input) {
  for (const TableId id : catalog::marts::readers_of(input)) {
    if (mart::definition::load(id) == nullptr) rebind_reader(id, input, std::nullopt);
  }
}

void retire_predecessor(TableId id, const catalog::tables::Predecessor& predecessor) {
  capture::Watch::remove(id, predecessor.oid);
  catalog::sources::remove(id);
  catalog::feeds::forget_loads(id);
  if (catalog::marts::find(id)) unbind(id);
  if (!OidIsValid(predecessor.oid)) return;
  pg::report(NOTICE, fmt::format(R"(table "{}" takes over the history of "{}", which had its name)",
                                 catalog::tables::name_of(id).name, predecessor.name.name));
}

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
