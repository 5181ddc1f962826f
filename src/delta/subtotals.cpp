#include "delta/subtotals.hpp"

#include <map>

#include "catalog/store.hpp"
#include "pg/appender.hpp"
#include "pg/packing.hpp"

namespace late_arrival::delta {

std::optional<StoredLayout> stored_layout(TableId mart, const pg::HeldSnapshot& snapshot) {
  const pg::Result rows = catalog::store::run_at(
      snapshot, "SELECT layout, has_every_date FROM subtotal_layout WHERE mart_id = $1", mart);
  if (rows.empty()) return std::nullopt;
  return StoredLayout{rows.scalar<std::string>(), rows.front().get<bool>(1)};
}

void tag_old_layouts() {
  catalog::store::run(
      "UPDATE subtotal_layout SET layout = 'format 1: ' || layout WHERE layout NOT LIKE 'format "
      "%'");
}

void forget_subtotals(TableId mart) {
  catalog::store::run(R"(
      WITH layout AS (DELETE FROM subtotal_layout WHERE mart_id = $1)
      DELETE FROM subtotal WHERE mart_id = $1)",
                      mart);
}

Subtotals::Subtotals(const mart::MartPlan& plan, const SubtotalPlan& subtotal_plan)
    : plan_{plan}, subtotal_plan_{subtotal_plan} {
  for (const pg::Column& column : subtotal_plan.columns())
    forms_.push_back(pg::form_of(column.type));
}

void Subtotals::load(const DateSet& dates, const pg::HeldSnapshot& snapshot,
                     const std::function<void(pg::RowValues&)>& on_group) const {
  pg::RowValues group;
  const auto unpack = [&](TupleTableSlot& part) {
    for (pg::Unpacker groups{pg::value_of(part, 0)}; !groups.at_end();) {
      group.clear();
      for (const pg::Form form : forms_) group.push_back(groups.next(form));
      on_group(group);
    }
  };
  catalog::store::stream_at(snapshot, R"(
      SELECT groups
      FROM unnest($2, $3) AS wanted(first_day, last_day),
      LATERAL (SELECT * FROM subtotal
               WHERE mart_id = $1 AND business_date BETWEEN first_day AND last_day OFFSET 0) s
      UNION ALL
      SELECT groups FROM subtotal WHERE $4 AND mart_id = $1 AND business_date IS NULL)",
                            unpack, plan_.mart().id, dates.firsts(), dates.lasts(),
                            dates.has_undated());
}

DateSet Subtotals::stored_among(const DateSet& dates, const pg::HeldSnapshot& snapshot) const {
  DateSet stored;
  for (const BusinessDate date :
       catalog::store::run_at(snapshot, R"(
      SELECT business_date
      FROM unnest($2, $3) AS wanted(first_day, last_day),
      LATERAL (SELECT business_date FROM subtotal
               WHERE mart_id = $1 AND business_date BETWEEN first_day AND last_day OFFSET 0) s
      UNION
      SELECT business_date FROM subtotal WHERE $4 AND mart_id = $1 AND business_date IS NULL)",
                              plan_.mart().id, dates.firsts(), dates.lasts(), dates.has_undated())
           .column<BusinessDate>()) {
    stored.add(date);
  }
  return stored;
}

void Subtotals::start_afresh(bool has_every_date) const {
  forget_subtotals(plan_.mart().id);
  catalog::store::run(
      "INSERT INTO subtotal_layout (mart_id, layout, has_every_date) VALUES ($1, $2, $3)",
      plan_.mart().id, subtotal_plan_.layout(), has_every_date);
}

void Subtotals::remove(const DateSet& dates) const {
  catalog::store::run(R"(
      DELETE FROM subtotal WHERE ctid = ANY (ARRAY(
        SELECT address
        FROM unnest($2, $3) AS wanted(first_day, last_day),
        LATERAL (SELECT ctid AS address FROM subtotal
                 WHERE mart_id = $1 AND business_date BETWEEN first_day AND last_day OFFSET 0) s
        UNION ALL
        SELECT ctid FROM subtotal WHERE $4 AND mart_id = $1 AND business_date IS NULL)))",
                      plan_.mart().id, dates.firsts(), dates.lasts(), dates.has_undated());
}

void Subtotals::add(const pg::NamedRows& groups, const DateSet& dates) const {
  pg::Appender table{catalog::store::relation("subtotal"), {"mart_id", "business_date", "groups"}};
  std::map<BusinessDate, pg::Packer> parts;
  std::size_t bytes = 0;
  const auto write = [&](auto part) {
    table.add(plan_.mart().id, part->first, part->second.text());
    bytes -= part->second.size();
    parts.erase(part);
  };
  const auto write_all = [&] {
    while (!parts.empty()) write(parts.begin());
  };

  groups.for_each([&](TupleTableSlot& group) {
    if (!dates.contains(date_of(group))) return;
    const auto part = parts.try_emplace(date_of(group)).first;
    pg::Packer& packed = part->second;
    bytes -= packed.size();
    for (int i = 0; i < std::ssize(forms_); ++i) packed.add(forms_[i], pg::value_of(group, i));
    bytes += packed.size();
    if (packed.size() >= pg::kPackedBytesPerRow) write(part);
    if (bytes / 1024 > static_cast<std::size_t>(work_mem)) write_all();
  });
  write_all();
}

}  // namespace late_arrival::delta
