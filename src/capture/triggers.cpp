// The triggers on a source that stamp its rows and notice TRUNCATE.

#include <map>
#include <new>

#include "capture/batch.hpp"
#include "capture/partitions.hpp"
#include "catalog/copy_requests.hpp"
#include "catalog/settings.hpp"
#include "journal/journal.hpp"
#include "journal/revisions.hpp"
#include "pg/trigger.hpp"

namespace late_arrival::capture {
namespace {

// What stamping keeps for the length of a statement.
struct Stamper {
  Classifier classifier;
  pg::Instant now;
  AttrNumber class_column;
  AttrNumber lag_column;
};
static_assert(std::is_trivially_destructible_v<Stamper>);

Stamper* open_stamper(Oid table, MemoryContext statement) {
  const std::shared_ptr<const Layout> layout = layout_of(table);
  if (!layout) return nullptr;
  const auto number = [](const std::optional<pg::TableColumn>& column) {
    return column ? column->number : AttrNumber{InvalidAttrNumber};
  };
  return new (pg::call(MemoryContextAlloc, statement, sizeof(Stamper)))
      Stamper{layout->classifier, arrival_time(layout->classifier.source),
              number(layout->class_column), number(layout->lag_column)};
}

HeapTuple stamp(Stamper& stamper, const TriggerData& trigger) {
  TupleTableSlot* slot = trigger.tg_trigslot;
  const Classification row = stamper.classifier.classify(
      stamper.classifier.dates_in(slot), arrival_time(stamper.classifier, *slot, stamper.now));

  std::array<int, 2> columns{};
  std::array<Datum, 2> values{};
  std::array<bool, 2> nulls{};
  int count = 0;
  if (stamper.class_column != InvalidAttrNumber) {
    columns[count] = stamper.class_column;
    values[count++] =
        pg::to_value(name_of(catalog::settings::backfill ? ChangeKind::backfill : row.kind)).datum;
  }
  if (stamper.lag_column != InvalidAttrNumber) {
    columns[count] = stamper.lag_column;
    nulls[count] = !row.date;
    values[count++] = Int64GetDatum(row.date ? row.arrival - *row.date : 0);
  }
  return pg::call(heap_modify_tuple_by_cols, trigger.tg_trigtuple,
                  RelationGetDescr(trigger.tg_relation), count, columns.data(), values.data(),
                  nulls.data());
}

}  // namespace

// An AFTER trigger.  If the mark were written before the truncation, a run started by another
// trigger could acknowledge it while the rows were still there.
SQL_FUNCTION(capture_truncate) {
  const TriggerData& trigger = pg::trigger_data(call, TRIGGER_EVENT_AFTER);
  // The revisions of rows that are gone would be applied to whatever rows are loaded next.
  if (const auto source = catalog::sources::of_table(RelationGetRelid(trigger.tg_relation)))
    journal::forget_revisions(source->id);
  // TRUNCATE fires on each partition as well, and those know their own dates.
  if (trigger.tg_relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE) return pg::kVoid;

  const pg::OpenTable table{RelationGetRelid(trigger.tg_relation), NoLock};
  if (const std::shared_ptr<const Layout> layout = layout_of(table.oid())) {
    journal::touch(layout->classifier.source, dates_within_bounds(table, layout->classifier),
                   ChangeKind::touch);
  }
  return pg::kVoid;
}

// TRUNCATE leaves no copies, so changed_rows() can only say how many rows were removed.  This
// BEFORE trigger counts them by date for that purpose alone, and only while some mart over the
// table has final dates.
SQL_FUNCTION(count_truncated) {
  const TriggerData& trigger = pg::trigger_data(call, TRIGGER_EVENT_BEFORE);
  if (trigger.tg_relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE) return pg::kVoid;
  const std::shared_ptr<const Layout> layout = layout_of(RelationGetRelid(trigger.tg_relation));
  if (!layout || !catalog::copy_requests::is_wanted_as_evidence(layout->classifier.source))
    return pg::kVoid;

  Classifier classifier = layout->classifier;
  std::map<BusinessDate, std::int64_t> counts;
  pg::for_each_stored_row(trigger.tg_relation, [&](TupleTableSlot& row) {
    ++counts[classifier.date_in(&row)];
    return true;
  });
  const pg::Instant now = pg::clock_now();
  journal::Writer journal;
  for (const auto& [date, rows] : counts) {
    journal.append(
        {classifier.source, {}, ChangeKind::touch, {}, {}, rows, now, now, pg::acting_role_name()},
        classifier.business.exists() ? DateSet{date} : DateSet::everything());
  }
  return pg::kVoid;
}

SQL_FUNCTION(stamp_row) {
  const TriggerData& trigger = pg::trigger_data(call, TRIGGER_EVENT_BEFORE | TRIGGER_EVENT_ROW);
  if (!TRIGGER_FIRED_BY_INSERT(trigger.tg_event)) {
    throw pg::Error{ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED, "only inserted rows can be stamped"};
  }
  FmgrInfo& function = *call.info()->flinfo;
  if (function.fn_extra == nullptr) {
    function.fn_extra = open_stamper(RelationGetRelid(trigger.tg_relation), function.fn_mcxt);
  }
  auto* stamper = static_cast<Stamper*>(function.fn_extra);
  return PointerGetDatum(stamper != nullptr ? stamp(*stamper, trigger) : trigger.tg_trigtuple);
}

}  // namespace late_arrival::capture
