#include "pg/sorter.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "catalog/pg_collation.h"
#include "utils/typcache.h"
}

namespace late_arrival::pg {
namespace {

Oid less_than(Oid type) { return call(lookup_type_cache, type, TYPECACHE_LT_OPR)->lt_opr; }

}  // namespace

bool is_sortable(Oid type) { return OidIsValid(less_than(type)); }

std::vector<Column> collated_for_equality(std::vector<Column> columns) {
  for (Column& column : columns) {
    if (OidIsValid(column.collation) && call(get_collation_isdeterministic, column.collation)) {
      column.collation = C_COLLATION_OID;
    }
  }
  return columns;
}

Sorter::Sorter(const std::vector<Column>& columns, const std::vector<int>& keys)
    : keys_(keys.size()) {
  // A tuplesort needs at least one key.  So each row gets an extra NULL column, which is the key if
  // the caller has none.
  std::vector<Column> stored = columns;
  stored.push_back({"", INT4OID});
  TupleDesc description = describe(stored);
  std::vector<int> positions = keys;
  positions.push_back(static_cast<int>(columns.size()));

  std::vector<AttrNumber> numbers;
  std::vector<Oid> operators;
  std::vector<Oid> collations;
  for (const int position : positions) {
    numbers.push_back(static_cast<AttrNumber>(position + 1));
    operators.push_back(less_than(stored[position].type));
    collations.push_back(TupleDescAttr(description, position)->attcollation);
  }

  call([&] {
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      keys_[i].ssup_cxt = context_;
      keys_[i].ssup_collation = collations[i];
      keys_[i].ssup_attno = numbers[i];
      PrepareSortSupportFromOrderingOp(operators[i], &keys_[i]);
    }
    auto* nulls_first = static_cast<bool*>(palloc0(sizeof(bool) * numbers.size()));
    sort_ = tuplesort_begin_heap(description, Max(static_cast<int>(keys_.size()), 1),
                                 numbers.data(), operators.data(), collations.data(), nulls_first,
                                 work_mem, nullptr, TUPLESORT_NONE);
    input_ = MakeSingleTupleTableSlot(description, &TTSOpsVirtual);
    current_ = MakeSingleTupleTableSlot(description, &TTSOpsMinimalTuple);
    previous_ = MakeSingleTupleTableSlot(description, &TTSOpsMinimalTuple);
  });
}

Sorter::~Sorter() noexcept(false) {
  cleanup_([&] {
    for (TupleTableSlot* slot : {input_, current_, previous_}) ExecDropSingleTupleTableSlot(slot);
    tuplesort_end(sort_);
  });
}

void Sorter::add(std::span<const Value> values) {
  call([&] {
    ExecClearTuple(input_);
    std::fill_n(input_->tts_isnull, input_->tts_tupleDescriptor->natts, true);
    for (std::size_t i = 0; i < values.size(); ++i) {
      input_->tts_values[i] = values[i].datum;
      input_->tts_isnull[i] = values[i].is_null;
    }
    tuplesort_puttupleslot(sort_, ExecStoreVirtualTuple(input_));
  });
}

const TupleTableSlot* Sorter::next() {
  const ContextSwitch outliving_the_row{context_};
  std::swap(current_, previous_);
  return call([&]() -> const TupleTableSlot* {
    CHECK_FOR_INTERRUPTS();
    if (!std::exchange(sorted_, true)) tuplesort_performsort(sort_);
    if (!tuplesort_gettupleslot(sort_, true, true, current_, nullptr)) return nullptr;
    slot_getallattrs(current_);
    return current_;
  });
}

bool Sorter::repeats_key(std::size_t count) {
  return !TTS_EMPTY(previous_) && compare(*previous_, *current_, count) == 0;
}

int Sorter::compare(const TupleTableSlot& left, const TupleTableSlot& right, std::size_t count) {
  return call([&] {
    for (SortSupportData& key : std::span{keys_}.first(std::min(count, keys_.size()))) {
      const int at = key.ssup_attno - 1;
      const int order = ApplySortComparator(left.tts_values[at], left.tts_isnull[at],
                                            right.tts_values[at], right.tts_isnull[at], &key);
      if (order != 0) return order;
    }
    return 0;
  });
}

}  // namespace late_arrival::pg
