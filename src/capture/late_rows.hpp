// Copies of the rows that came late.
#pragma once

#include <memory>
#include <optional>

#include "capture/layout.hpp"
#include "pg/packing.hpp"

namespace late_arrival::capture {

// A row's change as an AFTER ROW trigger has it.  An insert has no old row; a delete no new one.
struct RowChange {
  TupleTableSlot* old_row;
  TupleTableSlot* new_row;
};

class LateRows {
 public:
  // Keeps the change if it was late, up to late_arrival.max_late_rows.
  void consider(const std::shared_ptr<const Layout>& layout, RowChange change, pg::Instant now);
  void write();

  // What they are stored under, once any are.
  [[nodiscard]] std::optional<MarkId> batch_id() const { return batch_id_; }

 private:
  std::shared_ptr<const Layout> layout_;
  // A copy of the layout's, which remembers its zone's offset from row to row.
  std::optional<Classifier> classifier_;
  pg::Packer unwritten_;
  std::int32_t unwritten_rows_ = 0;
  int kept_ = 0;
  std::optional<MarkId> batch_id_;
};

}  // namespace late_arrival::capture
