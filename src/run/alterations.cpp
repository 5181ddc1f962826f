#include "run/alterations.hpp"

#include <algorithm>
#include <set>

#include "audit/alerts.hpp"
#include "audit/differences.hpp"
#include "audit/history.hpp"
#include "catalog/store.hpp"
#include "finality/date_states.hpp"
#include "finality/settlements.hpp"
#include "finality/stored_totals.hpp"
#include "mart/definition.hpp"

namespace late_arrival::run {
namespace {

// To change a column's type while a view depends on it, the dbt package moves the values through a
// temporary column of this name.  The mart is broken while that column exists, so nothing is
// recorded until it is gone.
constexpr std::string_view kAsideColumn = "late_arrival_aside";

// The first day that none of the mart's sources has retired.
Day first_kept_day(TableId mart) {
  Day first = kOpenStart;
  for (const TableId input : catalog::marts::inputs_of(mart))
    first = std::max(first, catalog::policies::retired_before(input));
  return first;
}

// The differences between what the audit leads to and the table, on their way into the audit.
class Alteration {
 public:
  Alteration(const catalog::Mart& mart, audit::Action action, const std::string& reason)
      : mart_{mart},
        run_{.reason = reason, .action = action},
        history_{mart, snapshot_},
        bag_{pg::TimeZone::named(mart.config.time_zone)} {
    // If the mart is broken, its periods are unknown. is_final_date() then goes by a period's first
    // day, so a period that is only partly closed counts as final.
    if (can_have_final_dates() && OidIsValid(mart.table)) {
      pg::attempt([&] {
        plan_.emplace(mart);
        rules_.emplace(*plan_);
        static_cast<void>(rules_->periods());
        has_rules_ = true;
      });
    }
  }

  [[nodiscard]] const audit::History& history() const { return history_; }
  [[nodiscard]] bool can_have_final_dates() const {
    return finality_.applies() || first_kept_ != kOpenStart;
  }

  void take_away_recorded_rows() {
    history_.add_state(bag_, history_.baselines().back(), audit::kLastRun, -1);
  }
  void add_rows_of_table() { history_.add_table(bag_, 1); }

  [[nodiscard]] bool changes_final_rows() {
    bool found = false;
    audit::for_each_difference(bag_, mart_.config, [&](const audit::Restatement& row) {
      found = found || is_final_date(row.date);
    });
    return found;
  }

  void record(const std::vector<std::string>& retyped = {}) {
    // When a table is created or dropped, a baseline records all its rows, so only those of final
    // dates get audit rows.
    const bool is_whole_table = run_.action != audit::Action::alter;
    audit::for_each_difference(bag_, mart_.config, [&](const audit::Restatement& row) {
      const bool is_final = is_final_date(row.date);
      if (is_final) require_same_values(row, retyped);
      if (is_final || !is_whole_table) add(row, is_final);
    });
    if (!is_whole_table && dates_.empty()) return;

    audit::Records records{&rows_};
    for (const auto& [date, changed] : dates_) records.dates.push_back(changed);
    run_.dates = static_cast<std::int32_t>(dates_.size());
    if (!lost_.empty())
      run_.details = pg::json_object(
          {{"lost_columns", pg::to_value(std::vector<std::string>{lost_.begin(), lost_.end()})}});
    audit::record(mart_, run_, records);
    if (final_rows_ == 0 || run_.action == audit::Action::fill) return;
    audit::raise({"altered", mart_.id,
                  fmt::format("final figures of mart \"{}\" {} {}", mart_.name,
                              is_whole_table ? "went with its table, by" : "were changed by",
                              run_.reason.value_or("")),
                  first_final_, final_rows_});
  }

 private:
  [[nodiscard]] bool is_final_date(BusinessDate date) const {
    return has_rules_ ? rules_.value().is_final(date, today_)
                      : date && (*date < first_kept_ || finality_.is_final(*date, today_));
  }

  // Whether a difference leaves every figure as it was, apart from columns that were added or
  // dropped.  Being an update is not enough, because two rows whose keys were swapped also show as
  // updates.
  bool keeps_its_figures(const audit::Restatement& row) {
    return row.change == "update" &&
           std::ranges::all_of(pg::members_of(row.before), [&](const auto& before) {
             const JsonbValue after = pg::member_of(row.after, before.first);
             return before.second.type == jbvNull || after.type == jbvNull ||
                    audit::meaning_of(before.second, zone_) == audit::meaning_of(after, zone_);
           });
  }

  void require_same_values(const audit::Restatement& row, const std::vector<std::string>& retyped) {
    for (const std::string& name : retyped) {
      const auto value_in = [&](pg::Value measures) {
        return audit::meaning_of(pg::member_of(measures, name), zone_);
      };
      const bool is_key = std::ranges::count(mart_.config.grain, name) > 0;
      if (is_key ? keeps_its_figures(row) : value_in(row.before) == value_in(row.after)) continue;
      throw pg::Error{
          ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
          fmt::format(R"(cannot change the type of column "{}" of mart "{}")", name, mart_.name)}
          .detail(is_key ? fmt::format("It would change the key of a row on {}, which is final.",
                                       pg::to_text(row.date.value()))
                         : fmt::format("It would change {} to {} on {}, which is final.",
                                       pg::json_text(pg::json_of(pg::member_of(row.before, name))),
                                       pg::json_text(pg::json_of(pg::member_of(row.after, name))),
                                       pg::to_text(row.date.value())))
          .hint("Choose a type that holds every final value, or reopen those dates first.");
    }
  }

  void add(const audit::Restatement& row, bool is_final) {
    rows_.add(row);
    const auto [at, is_new] =
        dates_.try_emplace(row.date, audit::ChangedDate{row.date, 0, false, is_final, {}, {}});
    audit::ChangedDate& changed = at->second;
    if (is_new)
      changed.causes.push_back({ChangeKind::definition, mart_.id, pg::acting_role_name(), 0});
    ++changed.rows_changed;
    changed.was_published |= !row.before.is_null;
    ++(row.before.is_null ? run_.inserted : row.after.is_null ? run_.deleted : run_.updated);
    if (!is_final) return;
    if (final_rows_++ == 0) first_final_ = row.date;
    if (run_.action != audit::Action::alter) return;
    for (const auto& [name, value] : pg::members_of(row.before)) {
      if (value.type != jbvNull && pg::member_of(row.after, name).type == jbvNull &&
          !row.after.is_null)
        lost_.insert(name);
    }
  }

  const catalog::Mart& mart_;
  audit::Run run_;
  pg::HeldSnapshot snapshot_ = pg::HeldSnapshot::latest();
  audit::History history_;
  audit::RowBag bag_;
  pg::TimeZone zone_ = pg::TimeZone::named(mart_.config.time_zone);
  Day today_ = zone_.day_of(pg::clock_now());
  Finality finality_ = catalog::policies::of_mart(mart_.id).finality;
  Day first_kept_ = first_kept_day(mart_.id);
  std::optional<mart::MartPlan> plan_;
  std::optional<finality::Rules> rules_;
  bool has_rules_ = false;

  audit::Restatements rows_;
  std::map<BusinessDate, audit::ChangedDate> dates_;
  std::int64_t final_rows_ = 0;
  BusinessDate first_final_;
  std::set<std::string> lost_;
};

}  // namespace

void record_alteration(const catalog::Mart& mart, const std::string& reason,
                       const std::vector<std::string>& retyped) {
  if (!audit::is_chained() || pg::OpenTable{mart.table, AccessShareLock}.column(kAsideColumn))
    return;
  finality::require_same_settled_keys(mart, retyped);
  Alteration alteration{mart, audit::Action::alter, reason};
  if (alteration.history().baselines().empty()) return;
  alteration.take_away_recorded_rows();
  alteration.add_rows_of_table();
  alteration.record(retyped);
}

void record_drop(catalog::Mart mart, const std::string& reason) {
  if (!audit::is_chained()) return;
  mart.table = InvalidOid;
  Alteration alteration{mart, audit::Action::drop, reason};
  const std::vector<audit::Baseline>& baselines = alteration.history().baselines();
  if (baselines.empty() ||
      !catalog::store::run("SELECT FROM run WHERE run_id = $1 AND action = 'drop'",
                           baselines.back().run)
           .empty()) {
    return;
  }
  if (alteration.can_have_final_dates()) alteration.take_away_recorded_rows();
  alteration.record();
}

void record_new_table(const catalog::Mart& mart) {
  Alteration alteration{mart, audit::Action::fill, "create_mart"};
  if (alteration.can_have_final_dates()) alteration.add_rows_of_table();
  alteration.record();
}

bool has_final_rows(const catalog::Mart& mart) {
  if (!audit::is_chained()) return false;
  Alteration drop{mart, audit::Action::drop, {}};
  if (!drop.can_have_final_dates() || drop.history().baselines().empty()) return false;
  drop.take_away_recorded_rows();
  return drop.changes_final_rows();
}

std::vector<std::string> lost_columns(TableId mart) {
  return catalog::store::run(R"(
      SELECT jsonb_array_elements_text(details -> 'lost_columns')
      FROM run JOIN remembered_mart USING (mart_id)
      WHERE mart_id = $1 AND action = 'alter' AND run_id > forgotten_through)",
                             mart)
      .column<std::string>();
}

void record_renames(TableId mart, pg::Value renames, const std::string& reason) {
  finality::rename_in_held_rows(mart, renames);
  finality::rename_in_settlements(mart, renames);
  finality::rename_in_totals(mart, renames);
  audit::record(catalog::marts::find(mart).value_or(catalog::Mart{mart, InvalidOid, {}, {}}),
                {.reason = reason,
                 .action = audit::Action::rename,
                 .details = pg::json_object({{"renames", renames}})});
}

void follow_column_rename(TableId mart, const std::string& old_name, const std::string& new_name) {
  if (std::optional<catalog::Mart> found = catalog::marts::find(mart)) {
    catalog::MartConfig& config = found->config;
    std::ranges::replace(config.grain, old_name, new_name);
    if (config.date_column == old_name) config.date_column = new_name;
    if (config.refreshed_column == old_name) config.refreshed_column = new_name;
    catalog::marts::save(mart, config);
    mart::definition::rename_output(mart, old_name, new_name);
  }
  record_renames(mart, pg::object_of({{old_name, pg::json_string(new_name)}}), "ALTER TABLE");
  if (const auto found = catalog::marts::find(mart); found && old_name == kAsideColumn)
    record_alteration(*found, "ALTER TABLE");
}

}  // namespace late_arrival::run
