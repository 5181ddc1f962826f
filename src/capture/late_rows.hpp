// Copies of the rows that came late.
#pragma once

#include <optional>
#include <vector>

#include "capture/layout.hpp"

namespace late_arrival::capture {

// A row's change as an AFTER ROW trigger has it.  An insert has no old row; a delete no new one.
struct RowChange {
  TupleTableSlot* old_row;
  TupleTableSlot* new_row;
};

class LateRows {
 public:
  LateRows() = default;
  ~LateRows();
  LateRows(const LateRows&) = delete;
  LateRows& operator=(const LateRows&) = delete;

  // Keeps the change if it was late, up to late_arrival.max_late_rows.
  void consider(const Layout& layout, RowChange change, pg::Instant now);
  void write();

 private:
  struct Entry {
    TableId source;
    Day date;
    Day arrival;
    pg::Instant arrived_at;
    pg::Instant processed_at;
    ChangeKind kind;
    pg::Value old_row;
    pg::Value new_row;
  };

  static std::optional<Entry> entry_for(Classifier& classifier, RowChange change, pg::Instant now);

  std::vector<Entry> entries_;
  MemoryContext memory_ = nullptr;
  int kept_ = 0;
};

}  // namespace late_arrival::capture
