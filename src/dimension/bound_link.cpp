#include "dimension/bound_link.hpp"

#include <algorithm>

#include "catalog/store.hpp"
#include "dimension/link_rules.hpp"

namespace late_arrival::dimension {
namespace {

bool has_foreign_key(Oid facts, Oid dimension) {
  return !catalog::store::run("SELECT FROM pg_constraint WHERE conrelid = $1 AND confrelid = $2",
                              facts, dimension)
              .empty();
}

}  // namespace

BoundLink::BoundLink(const catalog::DimensionLink& link, const catalog::Source& source,
                     const pg::OpenTable& facts, const std::shared_ptr<const Table>& table)
    : zone_{pg::TimeZone::named(source.config.time_zone)},
      key_{facts.match_columns(link.natural_key)},
      date_{facts.match_column(source.config.business_date.value_or(""))},
      date_type_{
          pg::date_type_of(date_.type, source.config.date_encoding).value_or(pg::DateType::date)},
      members_{table, key_, zone_, has_foreign_key(source.table, table->oid)} {
  if (!link.surrogate_key) return;
  surrogate_ = facts.match_column(*link.surrogate_key);
  surrogate_type_ = pg::call(getBaseType, surrogate_->type);
  // The event triggers normally check a change of type.  They miss one that is made while the
  // database is paused after a restore, or by ALTER TYPE on the type of a typed table.
  if (table->surrogate_key && !can_hold_key(*surrogate_, *table->surrogate_key))
    require_valid(link);
}

pg::Value BoundLink::resolve(std::span<const pg::Value> key, pg::Value date) const {
  pg::Value found = members_.resolve(key, table().valid_from ? time_of(date) : std::nullopt);
  if (!surrogate_) return {};
  if (!found.is_null && found.type != surrogate_->type) require_in_range(found);
  found.type = surrogate_->type;
  return found;
}

bool BoundLink::is_unaffected(TupleTableSlot* before, TupleTableSlot* after) const {
  const auto stays = [&](const Column& column) {
    return pg::is_identical(pg::value_in(before, column), pg::value_in(after, column));
  };
  return std::ranges::all_of(key_, stays) && (!surrogate_ || stays(*surrogate_)) &&
         (!table().valid_from || stays(date_));
}

bool BoundLink::loses_key(TupleTableSlot* before, TupleTableSlot* after) const {
  return surrogate_ &&
         pg::is_identical(pg::value_in(before, *surrogate_), pg::value_in(after, *surrogate_)) &&
         std::ranges::none_of(
             key_, [&](const Column& column) { return pg::value_in(before, column).is_null; });
}

std::optional<pg::Instant> BoundLink::time_of(pg::Value date) const {
  const BusinessDate day = pg::day_of(date_type_, {date.datum, date.is_null}, zone_);
  if (!day) return std::nullopt;
  if (!pg::is_key(date_type_)) return pg::instant_of(date_type_, {date.datum, false}, zone_);
  if (pg::has_zone(date_type_)) return pg::instant_of_key(date_type_, DatumGetInt64(date.datum));
  return pg::instant_of(pg::DateType::date, {pg::to_value(*day).datum, false}, zone_);
}

void BoundLink::require_in_range(pg::Value key) const {
  const auto number = static_cast<std::int64_t>(key.datum);
  if ((surrogate_type_ != INT2OID || number == static_cast<int16>(number)) &&
      (surrogate_type_ != INT4OID || number == static_cast<int32>(number))) {
    return;
  }
  throw pg::Error{ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
                  fmt::format("surrogate key {} is out of range for the fact's column", number)}
      .hint("Give the column the type of the dimension's key.");
}

}  // namespace late_arrival::dimension
