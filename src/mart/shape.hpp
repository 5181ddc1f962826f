// The columns of a mart's table, by their roles.  The keys are the columns of the grain, one of
// which may be the date.  All the others, except the refreshed column, are measures.
#pragma once

#include <optional>
#include <vector>

#include "catalog/marts.hpp"
#include "pg/json.hpp"
#include "pg/table.hpp"

namespace late_arrival::mart {

// A row is a slot that begins with these columns, in this order.
class Shape {
 public:
  explicit Shape(const catalog::Mart& mart);

  // All but the refreshed column.
  [[nodiscard]] const std::vector<pg::TableColumn>& columns() const { return columns_; }
  [[nodiscard]] std::vector<pg::Column> columns_and(std::initializer_list<pg::Column> more) const;
  // columns(), followed by the row's tableoid and ctid.
  [[nodiscard]] std::vector<pg::Column> columns_and_address() const;
  // Positions in columns().
  [[nodiscard]] const std::vector<int>& keys() const { return keys_; }
  [[nodiscard]] const std::vector<int>& measures() const { return measures_; }
  [[nodiscard]] std::optional<int> date() const { return date_; }
  [[nodiscard]] pg::TimeZone& zone() const { return zone_; }

  [[nodiscard]] const pg::JsonEncoder& encoder(int position) const { return encoders_[position]; }
  [[nodiscard]] bool is_float(int position) const {
    return base_types_[position] == FLOAT8OID || base_types_[position] == FLOAT4OID;
  }
  // The relative difference up to which two values of the column count as equal. 0 except for
  // floats.
  [[nodiscard]] double tolerance(int position) const;
  [[nodiscard]] Day today() const { return zone_.day_of(pg::clock_now()); }

  [[nodiscard]] BusinessDate date_of(const TupleTableSlot& row) const;
  // The same, from a value of the date column.
  [[nodiscard]] BusinessDate date_of(pg::Value value) const;
  // The value of the date column for a date.  For a column of times, the day's first moment.
  [[nodiscard]] pg::Value value_of_date(Day date) const;
  [[nodiscard]] bool same_measures(const TupleTableSlot& left, const TupleTableSlot& right) const;

  // As jsonb.  A missing row gives NULL, and counts as 0 in an impact.
  [[nodiscard]] pg::Value grain_of(const TupleTableSlot& row) const;
  [[nodiscard]] pg::Value measures_of(const TupleTableSlot* row) const;
  [[nodiscard]] pg::Value impact_of(const TupleTableSlot* before,
                                    const TupleTableSlot* after) const;

  [[nodiscard]] pg::Value object_of(const TupleTableSlot& row,
                                    const std::vector<int>& positions) const;

 private:
  [[nodiscard]] bool same_value(int position, Datum left, Datum right) const;

  std::vector<pg::TableColumn> columns_;
  std::vector<Oid> base_types_;
  std::vector<pg::JsonEncoder> encoders_;
  std::vector<int> keys_;
  std::vector<int> measures_;
  std::optional<int> date_;
  pg::DateType date_type_ = pg::DateType::date;
  mutable pg::TimeZone zone_;
};

// The error of a mart that cannot run until someone mends it.
pg::Error broken(const catalog::Mart& mart, const std::string& why,
                 const std::string& remedy = "Call late_arrival.create_mart again.");
// The `why` for an error that broken() gave, or that the mart's query did.
std::string reason_in(const pg::Error& error);

}  // namespace late_arrival::mart
