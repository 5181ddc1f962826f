// Whole copies of the rows that came late, for the view late_rows.  Runs do not read them.
#pragma once

#include <optional>

#include "capture/late_batch.hpp"
#include "capture/layout.hpp"
#include "catalog/settings.hpp"
#include "pg/packing.hpp"

namespace late_arrival::capture {

class LateRows {
 public:
  // Keeps the change, up to late_arrival.max_late_rows and late_arrival.max_copy_size.  The layout
  // must last until the next write().
  void add(const Layout& layout, const LateChange& late, RowChange change);
  void write();

 private:
  const Layout* layout_ = nullptr;
  pg::Packer unwritten_;
  std::int32_t unwritten_rows_ = 0;
  int rows_left_ = catalog::settings::max_late_rows;
  std::int64_t bytes_left_ = catalog::settings::max_copy_bytes();
  std::optional<MarkId> batch_id_;
};

}  // namespace late_arrival::capture
