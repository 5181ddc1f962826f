// Turns the rows of a past state into rows of the mart's table as it is now.
#pragma once

#include "audit/history.hpp"
#include "mart/shape.hpp"

namespace late_arrival::run {

class PastResult {
 public:
  // `finality` has the dates whose figures must come out exactly as they were.
  PastResult(const catalog::Mart& mart, Finality finality, const pg::RowWriter& result);

  [[nodiscard]] audit::PastRows rows();
  // Fails if a column can no longer hold a figure that was final.
  void finish(const pg::HeldSnapshot& snapshot);

 private:
  void add(const audit::PastRow& row);
  bool add_unchanged(const audit::CopiedRow& row);
  void match_columns(const std::vector<audit::CopiedColumn>& copied);
  void add_typed(TupleTableSlot& row);
  [[nodiscard]] pg::Error cannot_give(const std::string& why) const;

  const catalog::Mart& mart_;
  Finality finality_;
  const pg::RowWriter& result_;
  mart::Shape shape_;
  std::optional<pg::TableColumn> refreshed_;
  // The rows that have to be converted from JSON.
  pg::NamedRows images_;
  // For each column of the baseline, its index in the result.  Empty if any needs a conversion.
  std::vector<int> places_;
  std::vector<audit::CopiedColumn> matched_;
  std::optional<std::string> rounded_;
};

}  // namespace late_arrival::run
