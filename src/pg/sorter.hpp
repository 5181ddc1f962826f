// Rows sorted by the default ordering of their key columns.  They spill to disk past work_mem.
#pragma once

#include <span>
#include <vector>

#include "pg/sql.hpp"

extern "C" {
#include "utils/sortsupport.h"
#include "utils/tuplesort.h"
}

namespace late_arrival::pg {

bool is_sortable(Oid type);
// For a sort that only has to bring equal values together: replaces each deterministic collation
// with "C", which is quicker and has the same equality.
std::vector<Column> collated_for_equality(std::vector<Column> columns);

class Sorter {
 public:
  // Keys are positions in `columns`.  NULLs sort last, and equal each other.
  Sorter(const std::vector<Column>& columns, const std::vector<int>& keys);
  ~Sorter() noexcept(false);

  void add(std::span<const Value> values);
  // The next row in order, valid until the following call, or null after the last.
  const TupleTableSlot* next();
  // Whether the row that next() last gave equals the row before it in the first `count` keys.
  [[nodiscard]] bool repeats_key(std::size_t count = SIZE_MAX);
  // Compares the keys of two rows that have them in the same positions.
  int compare(const TupleTableSlot& left, const TupleTableSlot& right,
              std::size_t count = SIZE_MAX);

 private:
  std::vector<SortSupportData> keys_;
  MemoryContext context_ = CurrentMemoryContext;
  Tuplesortstate* sort_ = nullptr;
  TupleTableSlot* input_ = nullptr;
  TupleTableSlot* current_ = nullptr;
  TupleTableSlot* previous_ = nullptr;
  bool sorted_ = false;
  Cleanup cleanup_;
};

}  // namespace late_arrival::pg
