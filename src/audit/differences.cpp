#include "audit/differences.hpp"

#include <algorithm>

#include "pg/query.hpp"
#include "pg/row_format.hpp"

namespace late_arrival::audit {
namespace {

enum PairedColumn { kPairedDate, kKey, kIsNew, kGrain, kMeasures };

// The bag leaves out NULLs, which an audit row shows if the other side has a value.
pg::Value with_nulls_of(pg::Value measures, pg::Value other) {
  if (measures.is_null) return measures;
  pg::JsonMembers members = pg::members_of(other);
  for (auto& [name, value] : members) value.type = jbvNull;
  std::ranges::move(pg::members_of(measures), std::back_inserter(members));
  return pg::object_of(members);
}

pg::Value numbers_in(pg::Value measures) {
  pg::JsonMembers members = pg::members_of(measures);
  std::erase_if(members, [](const auto& member) { return member.second.type != jbvNumeric; });
  return pg::object_of(members);
}

Restatement difference_of(BusinessDate date, pg::Value grain, pg::Value before, pg::Value after) {
  pg::JsonSum impact;
  impact.add(numbers_in(after));
  impact.add(numbers_in(before), -1);
  const std::string_view change = after.is_null ? "delete" : "update";
  return {date,
          before.is_null ? "insert" : change,
          grain,
          with_nulls_of(before, after),
          with_nulls_of(after, before),
          impact.total()};
}

}  // namespace

void for_each_difference(RowBag& bag, const catalog::MartConfig& config,
                         const std::function<void(const Restatement&)>& on_difference) {
  pg::TimeZone zone = pg::TimeZone::named(config.time_zone);
  pg::Sorter rows{{{"", DATEOID}, {"", BYTEAOID}, {"", BOOLOID}, {"", JSONBOID}, {"", JSONBOID}},
                  {kPairedDate, kKey, kIsNew}};
  bag.for_each_left([&](const PastRow& row, std::int64_t count) {
    const pg::Value whole = pg::object_of(row.members);
    pg::JsonMembers measures = row.members;
    pg::JsonObject grain;
    std::string key;
    for (const std::string& name : config.grain) {
      grain.add(name, pg::member_of(whole, name));
      key.append(meaning_of(pg::member_of(whole, name), zone)).push_back('\0');
      std::erase_if(measures, [&](const auto& member) { return member.first == name; });
    }
    const std::array values{pg::to_value(row.date), pg::bytea_of(key), pg::to_value(count > 0),
                            grain.finish(), pg::object_of(measures)};
    for (std::int64_t i = std::abs(count); i > 0; --i) rows.add(values);
  });

  const pg::ScratchContext scratch;
  for (const TupleTableSlot* row = rows.next(); row != nullptr;) {
    const pg::ContextSwitch per_difference = scratch.fresh();
    const auto date = pg::get<BusinessDate>(*row, kPairedDate);
    const bool is_new = pg::get<bool>(*row, kIsNew);
    const pg::Value grain = pg::copy_of(pg::value_of(*row, kGrain));
    const pg::Value measures = pg::copy_of(pg::value_of(*row, kMeasures));
    row = rows.next();
    if (is_new) {
      on_difference(difference_of(date, grain, pg::kNullJson, measures));
    } else if (row != nullptr && rows.repeats_key(2) && pg::get<bool>(*row, kIsNew)) {
      on_difference(difference_of(date, grain, measures, pg::value_of(*row, kMeasures)));
      row = rows.next();
    } else {
      on_difference(difference_of(date, grain, measures, pg::kNullJson));
    }
  }
}

}  // namespace late_arrival::audit
