#include "finality/gathering.hpp"

#include <algorithm>

#include "catalog/settings.hpp"

namespace late_arrival::finality {
namespace {

// Iterates over the changed rows that one mark has copies of, each with the mart dates that it is
// evidence for.
class CopiedChanges {
 public:
  using Handler = std::function<void(const DateSet&, pg::RowValues*, pg::RowValues*)>;

  CopiedChanges(const mart::MartPlan& plan, const mart::Leaf& leaf, const journal::Mark& mark,
                DateSet dates, const journal::CopyLog& log)
      : plan_{plan},
        leaf_{leaf},
        mark_{mark},
        dates_{std::move(dates)},
        log_{log},
        columns_{evidence_columns(plan, leaf).value()} {
    // A statement that began before the first close has not copied the key.
    if (columns_.reader_for(mark) == nullptr) columns_ = {plan.columns_read(leaf)->all};
    for (const pg::TableColumn& column : columns_.all) encoders_.emplace_back(column.type);
  }

  // Finds each row's own mart dates by following the query's joins.  One statement may write order
  // lines for orders of many dates, and its one mark does not say which line belongs to which date.
  void follow_joins(const mart::PendingWork& work, const pg::HeldSnapshot& snapshot) {
    mart::ChangedRows tagged{leaf_.scan.table, true};
    int tag = 0;
    for_each([&](const DateSet& /*dates*/, pg::RowValues* from, pg::RowValues* to) {
      for (pg::RowValues* row : {from, to}) {
        if (row == nullptr) continue;
        row->back() = pg::to_value(tag);
        tagged.add(row == from ? mart::Side::removed : mart::Side::added, *row);
      }
      ++tag;
    });
    dates_by_tag_ = mart::dates_by_tag(plan_, work, mark_.source, tagged, snapshot);
  }

  // Skips updates that change no column that the mart reads.
  void for_each(const Handler& on_change) const {
    const int width = pg::OpenTable{leaf_.scan.table, NoLock}.get()->rd_att->natts;
    int tag = 0;
    mart::for_each_copy(mark_, columns_, log_, pg::RowValues(width + 1), [&](auto* from, auto* to) {
      if (from != nullptr && to != nullptr &&
          mart::are_alike_in(plan_.columns_read(leaf_)->all, *from, *to)) {
        return;
      }
      if (!dates_by_tag_) return on_change(dates_, from, to);
      if (const auto own = dates_by_tag_->find(tag++); own != dates_by_tag_->end())
        on_change(own->second.intersection(dates_), from, to);
    });
  }

  [[nodiscard]] pg::Value image_of(const pg::RowValues* row) const {
    if (row == nullptr) return pg::kNullJson;
    pg::JsonObject object;
    for (std::size_t i = 0; const pg::TableColumn& column : columns_.all)
      object.add(column.name,
                 encoders_[i++].encode((*row)[column.number - 1], plan_.shape().zone()));
    return object.finish();
  }

 private:
  const mart::MartPlan& plan_;
  const mart::Leaf& leaf_;
  const journal::Mark& mark_;
  DateSet dates_;
  const journal::CopyLog& log_;
  mart::WantedColumns columns_;
  std::vector<pg::JsonEncoder> encoders_;
  std::optional<std::map<int, DateSet>> dates_by_tag_;
};

class Gathering {
 public:
  Gathering(const mart::MartPlan& plan, const mart::PendingWork& work, const EvidenceWanted& wanted,
            const pg::HeldSnapshot& snapshot)
      : plan_{plan},
        work_{work},
        wanted_{wanted},
        snapshot_{snapshot},
        log_{snapshot},
        writer_{plan.mart().id} {}

  void add(const mart::PendingMark& cause) {
    const journal::Mark& mark = cause.mark;
    const DateSet dates = cause.dates.intersection(wanted_.dates);
    const auto leaf = std::ranges::find_if(plan_.leaves(), [&](const mart::Leaf& it) {
      return cause.bears_on(it) && plan_.has_copies_for(it, mark);
    });
    if (leaf == plan_.leaves().end() || !wanted_.may_read_copies) {
      if (is_counted_elsewhere(mark)) return;
      // A mark for all dates, as of a table that has none, counts the rows of all of them together.
      const std::int64_t rows = mark.dates().can_be_listed() || mark.rows == 1 ? mark.rows : 0;
      for (const BusinessDate date : dates.listed_dates()) add_count(date.value(), mark, rows);
      return;
    }
    CopiedChanges changes{plan_, *leaf, mark, dates, log_};
    if (!leaf->is_proved() && cause.dates != DateSet{dates.firsts().front()})
      changes.follow_joins(work_, snapshot_);
    add_rows(mark, changes);
  }

 private:
  // TRUNCATE leaves a mark for all dates, beside those that count its rows.
  [[nodiscard]] bool is_counted_elsewhere(const journal::Mark& mark) const {
    return mark.kind == ChangeKind::touch && mark.rows == 0 &&
           std::ranges::any_of(work_.causes, [&](const mart::PendingMark& other) {
             return other.mark.kind == mark.kind && other.mark.source == mark.source &&
                    other.mark.rows > 0;
           });
  }

  void add_rows(const journal::Mark& mark, const CopiedChanges& changes) {
    std::map<Day, std::int64_t> counts;
    std::int64_t total = 0;
    changes.for_each([&](const DateSet& dates, auto* /*from*/, auto* /*to*/) {
      for (const BusinessDate date : dates.listed_dates()) {
        ++counts[date.value()];
        ++total;
      }
    });
    if (total > room_) {
      for (const auto& [date, rows] : counts) add_count(date, mark, rows);
      return;
    }
    room_ -= total;
    const pg::ScratchContext scratch;
    changes.for_each([&](const DateSet& dates, auto* from, auto* to) {
      const pg::ContextSwitch per_row = scratch.fresh();
      const pg::Value old_row = changes.image_of(from);
      const pg::Value new_row = changes.image_of(to);
      for (const BusinessDate date : dates.listed_dates())
        writer_.add({date.value(), run_on(date), mark, log_.written_at(), old_row, new_row, 1});
    });
  }

  void add_count(Day date, const journal::Mark& mark, std::int64_t rows) {
    writer_.add({date, run_on(date), mark, mark.last_written_at, pg::kNullJson, pg::kNullJson,
                 rows > 0 ? std::optional{rows} : std::nullopt});
  }

  [[nodiscard]] std::optional<RunId> run_on(BusinessDate date) const {
    return wanted_.applied.contains(date) ? std::optional{wanted_.run} : std::nullopt;
  }

  const mart::MartPlan& plan_;
  const mart::PendingWork& work_;
  const EvidenceWanted& wanted_;
  const pg::HeldSnapshot& snapshot_;
  journal::CopyLog log_;
  EvidenceWriter writer_;
  std::int64_t room_ = catalog::settings::max_changed_rows;
};

}  // namespace

// Marks with few rows go first, so that a large load cannot use up the limit and leave no room for
// a single late invoice.
void gather_evidence(const mart::MartPlan& plan, const mart::PendingWork& work,
                     const EvidenceWanted& wanted, const pg::HeldSnapshot& snapshot) {
  std::vector<const mart::PendingMark*> causes;
  for (const mart::PendingMark& cause : work.causes) {
    if (cause.mark.source != plan.mart().id && cause.mark.kind != ChangeKind::recheck &&
        !cause.dates.intersection(wanted.dates).empty()) {
      causes.push_back(&cause);
    }
  }
  if (causes.empty()) return;
  std::ranges::stable_sort(causes, {}, [](const auto* cause) { return cause->mark.rows; });

  const pg::AsRole role = plan.as_owner();
  Gathering gathering{plan, work, wanted, snapshot};
  plan.errors().guard([&] {
    for (const mart::PendingMark* cause : causes) gathering.add(*cause);
  });
}

}  // namespace late_arrival::finality
