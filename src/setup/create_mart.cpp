// Setting up marts: create_mart() and drop_mart().

#include "audit/alerts.hpp"
#include "capture/watch.hpp"
#include "catalog/approvers.hpp"
#include "catalog/consumers.hpp"
#include "catalog/given_queries.hpp"
#include "catalog/installation.hpp"
#include "catalog/locks.hpp"
#include "catalog/schedule.hpp"
#include "catalog/store.hpp"
#include "claim/models.hpp"
#include "delta/costs.hpp"
#include "finality/rules.hpp"
#include "journal/journal.hpp"
#include "mart/definition.hpp"
#include "mart/grain_index.hpp"
#include "mart/health.hpp"
#include "mart/meaning.hpp"
#include "run/alterations.hpp"
#include "run/run.hpp"
#include "setup/arguments.hpp"
#include "setup/define_mart.hpp"
#include "setup/mart_request.hpp"
#include "setup/mart_table.hpp"
#include "setup/policy.hpp"
#include "setup/rebind.hpp"
#include "setup/replacement.hpp"
#include "shmem/touched_set.hpp"
#include "shmem/worker_slots.hpp"
#include "update/resume.hpp"

extern "C" {
#include "catalog/namespace.h"
}

namespace late_arrival::setup {
namespace {

// Whether the mart already computes what is asked for.
bool is_in_place(const catalog::Mart& mart, const catalog::MartConfig& wanted) {
  const catalog::MartConfig& config = mart.config;
  if (config.query != wanted.query || config.date_column != wanted.date_column ||
      config.grain != wanted.grain || config.refreshed_column != wanted.refreshed_column ||
      config.time_zone != wanted.time_zone || config.date_encoding != wanted.date_encoding) {
    return false;
  }
  return !catalog::stand_ins::of_mart(mart.id) && !mart::problem_of(mart) &&
         mart::MartPlan{mart}.is_subscribed();
}

// Cancels a worker's run of the mart.  The owner must not have to wait for a slow run, which may be
// the very reason for the call.  Returns whether we got the mart's lock, which keeps the worker
// from starting again before we commit.
bool stop_worker_on(TableId mart) {
  shmem::stop_jobs(Job::Kind::run, mart);
  return catalog::locks::try_acquire(catalog::locks::Purpose::mart, mart);
}

// For a repeated call with the same query: applies the other arguments.
void change_in_place(const catalog::Mart& mart, const MartRequest& request) {
  catalog::tables::confirm_name(mart.id);
  const bool changes_policy = catalog::policies::of_mart(mart.id).options != request.policy;
  if (changes_policy) {
    shmem::stop_jobs(Job::Kind::run, mart.id);
    change_policy(mart, request.policy);
  }
  const bool changes_timeout = catalog::schedule::set_timeout(mart.id, request.timeout);
  // Earlier runs may have failed on the old time limit, so let the worker retry without waiting.
  if (changes_timeout && stop_worker_on(mart.id)) catalog::consumers::clear_failures(mart.id);
  if (mart.config.every && !request.config.every) stop_worker_on(mart.id);
  if (catalog::marts::save(mart.id, request.config) || changes_timeout)
    shmem::note_schedule_change();
}

// An adopted table has capture triggers if another mart joins it.  A mart needs none, because its
// own runs leave the marks for the marts above.
void stop_capturing(const MartRequest& request) {
  const std::optional<catalog::Source> source = catalog::sources::of_table(request.table);
  if (!source) return;
  if (source->config.is_tracked() || source->is_dimension) {
    throw pg::Error{ERRCODE_WRONG_OBJECT_TYPE,
                    fmt::format("tracked table \"{}\" cannot become a mart", request.name.name)}
        .hint("Give the mart another name, or call late_arrival.untrack first.");
  }
  catalog::sources::remove(source->id);
}

// The mart itself, if it has an id yet, and the marts under it.
std::vector<TableId> marts_involved(const MartRequest& request, catalog::tables::Inherit inherit) {
  std::vector<TableId> below;
  for (const mart::Leaf& leaf : request.leaves) {
    if (leaf.input && !leaf.input->source) below.push_back(leaf.input->id);
  }
  std::vector<TableId> involved = mart::with_upstream(below);
  if (OidIsValid(request.table)) {
    if (const std::optional<TableId> id = catalog::tables::foresee_id(request.table, inherit))
      involved.push_back(*id);
  }
  return involved;
}

// Called when a new table takes the name of a mart's old one.  Final figures must not vanish with
// the old table.  If that still exists, its rows are copied.  If it was dropped, the audit records
// the loss, and an alert is raised if it had final dates.
void continue_history(const catalog::Mart& mart, const catalog::tables::Predecessor& replaced,
                      const ColumnRenames& renames, bool is_new) {
  if (!catalog::policies::exists(mart.id)) return;
  renames.apply_to_history(mart.id, replaced.oid);
  if (OidIsValid(replaced.oid)) {
    copy_rows(replaced.oid, mart.table, renames);
    return run::record_alteration(mart, "create_mart");
  }
  run::record_drop(mart, "DROP TABLE");
  if (!is_new) run::record_new_table(mart);
  if (!catalog::policies::of_mart(mart.id).finality.has_settled_days()) return;
  audit::raise(
      {"refilled", mart.id,
       fmt::format("mart \"{}\" had final figures when its table was dropped, and starts afresh",
                   mart.name)});
}

// The query's columns in which the mart has never had figures.  `had` lists the columns of its
// earlier query, or of its table if there was no query.
std::vector<std::string> new_columns_of(TableId mart, const std::vector<pg::Column>& columns,
                                        std::vector<std::string> had) {
  std::ranges::move(run::lost_columns(mart), std::back_inserter(had));
  std::vector<std::string> names = pg::names_of(columns);
  std::erase_if(names, [&](const std::string& name) { return std::ranges::count(had, name) > 0; });
  return names;
}

std::vector<std::string> columns_so_far(Oid table) {
  const std::optional<catalog::Mart> mart = catalog::marts::of_table(table);
  const Query* query = mart ? mart::definition::load(mart->id) : nullptr;
  if (query != nullptr) return pg::names_of(mart::definition::columns_of(query));
  return pg::names_of(pg::OpenTable{table, AccessShareLock}.columns());
}

// Creates, adopts or redefines a mart, and runs it.
catalog::Mart define(MartRequest& request) {
  const bool is_new = !OidIsValid(request.table);
  const auto inherit = is_new ? catalog::tables::Inherit::from_dropped
                              : catalog::tables::Inherit::from_dropped_or_renamed;
  mart::lock_marts(marts_involved(request, inherit));

  const std::vector<pg::Column> columns = mart::definition::columns_of(request.query);
  std::vector<std::string> had = pg::names_of(columns);
  if (is_new) {
    request.table = create_table(request.name, columns, request.config);
  } else {
    pg::lock_table(request.table, ShareRowExclusiveLock);
    if (const std::optional<catalog::Mart> existing = catalog::marts::of_table(request.table))
      require_same_dates(*existing, request.config);
    stop_capturing(request);
    mart::require_no_watched_relative(request.table);
    had = columns_so_far(request.table);
    fit_table(request.table, columns, request.config);
  }

  const auto [id, replaced] = catalog::tables::enrol(request.table, inherit);
  catalog::locks::acquire(catalog::locks::Purpose::mart, id);
  if (replaced && OidIsValid(replaced->oid))
    had = request.renames.applied_to(
        pg::names_of(pg::OpenTable{replaced->oid, AccessShareLock}.columns()));
  if (replaced) retire_predecessor(id, *replaced);
  const std::optional<catalog::Mart> before = catalog::marts::find(id);
  catalog::Mart mart{id, request.table, request.name.name, request.config};
  setup::bind(mart, request.query, mart::tables_of(request.leaves));
  if (!before && (!replaced || OidIsValid(replaced->oid))) require_known_dates(mart, had);
  if (replaced) {
    continue_history(mart, *replaced, request.renames, is_new);
  } else if (!before) {
    run::record_alteration(mart, "create_mart");
  }
  if (const capture::Watch guard{mart}; !before || guard.fault()) {
    guard.install();
    if (before) journal::touch_mart(id, ChangeKind::definition);
  }

  // closed_through applies to a new table after it is filled, or the fill would be held.  It
  // applies to an existing table before the run, so that the run cannot change the closed figures.
  catalog::PolicyOptions options = request.policy;
  if (is_new) options.closed_through.reset();
  apply_policy(mart, options);
  for (const catalog::Mart& due : run::lock_runnable({id})) {
    run::RunRequest run{"create_mart"};
    if (due.id == id) {
      if (is_new) run.action = audit::Action::fill;
      run.overrides = {.is_first_fill = is_new,
                       .is_refill = is_new && replaced,
                       .is_adoption = !before,
                       .new_columns = new_columns_of(id, columns, had)};
    }
    if (run::reconcile(due, run).held == 0 || run.overrides.new_columns.empty()) continue;
    pg::report(NOTICE,
               fmt::format("new columns of mart \"{}\" are filled from the source as it is now",
                           mart.name),
               "On a date that has a held difference they count the late rows, which the other "
               "columns do not.");
  }
  if (options != request.policy) apply_policy(mart, request.policy);
  mart::index_table(mart);

  if (!before || before->config.date_column != mart.config.date_column ||
      before->config.time_zone != mart.config.time_zone ||
      before->config.date_encoding != mart.config.date_encoding) {
    if (replaced) rebind_readers(id, *replaced);
    rebind_readers(id);
  }
  if (is_new) follow_arrival(mart.table);
  return mart;
}

void advise(const catalog::Mart& mart) {
  const mart::MartPlan plan{mart};
  // The mart's own query has been rewritten to name its operators explicitly, so any that still
  // depend on search_path are in a view.
  if (analysis::depends_on_search_path(plan.query())) {
    pg::report(
        WARNING,
        fmt::format("mart \"{}\" reads a view whose meaning pg_dump does not keep", mart.name),
        "The view compares a type such as citext in USING, NULLIF, IS DISTINCT FROM, CASE or a "
        "row, where a dump cannot name the operator.",
        "Write those comparisons with a plain \"=\", as in JOIN ... ON.");
  }
  std::vector<std::string> reasons;
  for (const delta::TableCost& table : delta::costs_of(plan)) {
    if (table.cost == delta::Cost::whole && table.has_business_date)
      reasons.push_back(table.reason);
  }
  if (!reasons.empty()) {
    pg::report(NOTICE, fmt::format("mart \"{}\" will be recomputed in full", mart.name),
               join(reasons, " "));
  }
  if (mart.config.every) notice_if_no_worker("mart", mart.name, "reconcile");
}

}  // namespace

SQL_FUNCTION(create_mart) {
  catalog::installation::require_ready("late_arrival.create_mart()");
  MartRequest request = mart_request_from(call);
  update::resume();
  if (OidIsValid(request.table)) request.renames.apply_to_table(request.table);

  const std::optional<catalog::Mart> existing =
      OidIsValid(request.table) ? catalog::marts::of_table(request.table) : std::nullopt;
  if (existing && is_in_place(*existing, request.config)) {
    change_in_place(*existing, request);
  } else {
    if (existing) shmem::stop_jobs(Job::Kind::run, existing->id);
    const catalog::Mart defined = define(request);
    catalog::schedule::set_timeout(defined.id, request.timeout);
    advise(defined);
  }
  const catalog::Mart mart = catalog::marts::require(request.table);
  mart::confirm_binding(mart);
  catalog::given_queries::save(mart.id, {{call.required<std::string>(1), namespace_search_path}});
  if (!request.policy.period && catalog::policies::of_mart(mart.id).finality.applies()) {
    finality::Rules{mart::MartPlan{mart}}.warn_if_periods_in_doubt();
  }
  return call.result(request.table);
}

SQL_FUNCTION(drop_mart) {
  catalog::installation::require_ready("late_arrival.drop_mart()");
  const auto table = call.required<Oid>(0);
  const auto keep_table = call.required<bool>(1);
  const auto forget = call.added(2, false);
  const auto require_permission = [&] {
    forget ? catalog::approvers::require_decider(catalog::marts::require(table))
           : pg::require_ownership(table);
  };
  require_permission();
  const TableId id = catalog::marts::require(table).id;
  if (forget) update::resume();
  shmem::stop_jobs(Job::Kind::run, id);
  mart::lock_marts({id});
  require_permission();
  const catalog::Mart mart = catalog::marts::require(table);
  require_unread(mart.id, fmt::format("cannot drop mart \"{}\"", mart.name));

  capture::Watch::remove(mart.id, table);
  if (!keep_table) run::record_drop(mart, "drop_mart");
  if (forget) audit::record(mart, {.reason = "drop_mart", .action = audit::Action::forget});
  unbind(mart.id);
  if (forget) forget_policy(mart.id);
  const pg::TableName name = pg::name_of(table);
  claim::forget_model(name);
  if (keep_table) return pg::kVoid;
  catalog::tables::follow_owner(mart.id);
  // An approver need not own the table.
  std::optional<pg::AsRole> as_owner;
  if (!pg::owns(GetUserId(), table)) as_owner.emplace(pg::owner_of(table));
  catalog::store::run_user_ddl(fmt::format("DROP TABLE {}", name.sql()));
  catalog::tables::follow_drop(name);
  return pg::kVoid;
}

}  // namespace late_arrival::setup
