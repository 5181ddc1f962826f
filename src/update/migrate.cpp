#include "update/migrate.hpp"

#include "audit/audit.hpp"
#include "catalog/installation.hpp"
#include "catalog/owners.hpp"
#include "catalog/store.hpp"
#include "core/scoped_value.hpp"
#include "delta/group_store.hpp"
#include "finality/date_states.hpp"
#include "finality/evidence.hpp"
#include "finality/rules.hpp"
#include "journal/journal.hpp"
#include "journal/last_writes.hpp"
#include "mart/definition.hpp"
#include "mart/health.hpp"
#include "mart/meaning.hpp"
#include "shmem/touched_set.hpp"

extern "C" {
#include "commands/extension.h"
}

namespace late_arrival::update {
namespace {

// Constructs such as JOIN ... USING and NULLIF cannot name their operator's schema.  When their
// text is parsed again under our search_path, a citext comparison silently becomes a text
// comparison.  Version 0.1.0 stored queries like that, and this rewrites them with explicit
// operators.  After an update, the stored view still has the right operators, unless a table swap
// had it parsed again.  After a restore it has always lost them.
void name_operators(catalog::Mart mart, Origin origin) {
  Query* stored = mart::definition::load(mart.id);
  if (stored == nullptr) return;
  const pg::AsRole as_owner{pg::owner_of(mart.table), mart.config.time_zone};
  const auto [query, had_lost_operator] = mart::definition::made_explicit(
      stored,
      origin == Origin::dump ? analysis::LostOperators::recover : analysis::LostOperators::keep);
  if (query == stored) return;
  mart::definition::store(mart.id, query);
  mart.config.query = mart::definition::text_of(query, mart.config.time_zone);
  catalog::marts::save(mart.id, mart.config);

  if (!had_lost_operator) return;
  pg::report(WARNING,
             fmt::format("mart \"{}\" may not compare values as its author meant", mart.name),
             origin == Origin::dump ? "The dump does not say which operator it used, so it now "
                                      "uses that of the values' own type."
                                    : "It converts values to a built-in type to compare them, "
                                      "although their own type has an operator.",
             "Repeat late_arrival.create_mart with the original query.");
}

// Version 0.1.0 made some dates final before their period had ended, and held changes to them.
// Mark those dates, so that the next run applies the changes.
void recheck_running_periods(const catalog::Mart& mart) {
  if (!catalog::policies::of_mart(mart.id).finality.applies()) return;
  const mart::MartPlan plan{mart};
  const finality::Rules rules{plan};
  rules.warn_if_periods_in_doubt();

  DateSet running;
  for (const auto& [date, state] :
       finality::load_states(mart.id, DateSet::everything(), pg::HeldSnapshot::latest())) {
    if (state.hold && state.hold != finality::Hold::partition &&
        !rules.is_final(date, plan.shape().today()))
      running.add(date);
  }
  if (running.empty()) return;
  journal::touch_mart(mart.id, ChangeKind::recheck, running);
  pg::report(WARNING,
             fmt::format("mart \"{}\" holds differences on dates that are not final", mart.name),
             fmt::format("The first is {}, which later days can still feed.",
                         pg::to_text(running.firsts().front())),
             "Its next run applies them, and the audit records that.");
}

}  // namespace

void migrate(Origin origin) {
  if (origin == Origin::dump) catalog::store::run_ddl("CALL reset_privileges()");
  catalog::owners::record_by_name();
  delta::forget_old_subtotals();
  audit::complete_old_runs();
  finality::count_old_evidence();
  for (const TableId id : catalog::sources::all()) {
    const std::optional<catalog::Source> source = catalog::sources::find(id);
    journal::note_write(id, pg::clock_now());
    // Replace the triggers of version 0.1.0.  That fails if the statement that called us is reading
    // the table, and the old triggers then stay, and still work.
    if (source && OidIsValid(source->table))
      pg::attempt([&] { capture::Watch{*source}.renew_if_idle(); });
  }

  for (const TableId id : catalog::marts::all()) {
    const std::optional<catalog::Mart> mart = catalog::marts::find(id);
    if (!mart || !OidIsValid(mart->table)) continue;
    const auto step = [&](const std::function<void()>& body) {
      if (const std::optional<pg::Error> error = pg::attempt(body)) {
        pg::report(WARNING, fmt::format("could not update mart \"{}\"", mart->name),
                   error->summary(), "Call late_arrival.create_mart again.");
      }
    };
    step([&] { name_operators(*mart, origin); });
    step([&] { mart::definition::follow_name(id); });
    mart::confirm_binding(*mart);
    if (mart::problem_of(*mart)) continue;
    step([&] { finality::add_money_to_old_holds(id, mart::Shape{*mart}); });
    step([&] { recheck_running_periods(*mart); });
  }
}

SQL_FUNCTION(migrate) {
  if (!catalog::installation::is_running_script()) {
    throw pg::Error{ERRCODE_FEATURE_NOT_SUPPORTED, "only an update script can migrate late_arrival"}
        .hint("Use ALTER EXTENSION late_arrival UPDATE.");
  }
  // A database that is still paused after a restore is migrated when it resumes.
  if (!catalog::installation::is_active()) return pg::kVoid;
  // The views that hold marts' queries must not become members of the extension.
  const ScopedValue as_users_objects{creating_extension, false};
  update::migrate(Origin::update);
  catalog::installation::mark_data_as_current();
  shmem::note_schedule_change();
  return pg::kVoid;
}

}  // namespace late_arrival::update
