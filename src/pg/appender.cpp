#include "pg/appender.hpp"

extern "C" {
#include "access/genam.h"
#include "access/tableam.h"
#include "catalog/index.h"
}

namespace late_arrival::pg {

Appender::Appender(Oid table)
    : table_{table, RowExclusiveLock}, slot_{call(table_slot_create, table_.get(), nullptr)} {
  call([&] {
    const List* oids = RelationGetIndexList(table_.get());
    for (int i = 0; i < list_length(oids); ++i) {
      Relation index = index_open(list_nth_oid(oids, i), RowExclusiveLock);
      indexes_ = lappend(lappend(indexes_, index), BuildIndexInfo(index));
    }
  });
}

Appender::~Appender() noexcept(false) {
  cleanup_([&] {
    for (int i = 0; i < list_length(indexes_); i += 2) {
      index_close(static_cast<Relation>(list_nth(indexes_, i)), NoLock);
    }
    ExecDropSingleTupleTableSlot(slot_);
  });
}

void Appender::add_row(std::span<const Value> values) {
  TupleDesc columns = slot_->tts_tupleDescriptor;
  bool matches = std::ssize(values) == columns->natts;
  for (int i = 0; matches && i < columns->natts; ++i) {
    matches = TupleDescAttr(columns, i)->atttypid == values[i].type;
  }
  if (!matches) {
    throw Error{ERRCODE_DATA_CORRUPTED,
                fmt::format("table \"{}\" has unexpected columns", table_.name())}
        .hint("If the library was just upgraded, run ALTER EXTENSION late_arrival UPDATE.");
  }

  call([&] {
    ExecClearTuple(slot_);
    for (int i = 0; i < columns->natts; ++i) {
      slot_->tts_values[i] = values[i].datum;
      slot_->tts_isnull[i] = values[i].is_null;
    }
    simple_table_tuple_insert(table_.get(), ExecStoreVirtualTuple(slot_));

    for (int i = 0; i < list_length(indexes_); i += 2) {
      auto* index = static_cast<Relation>(list_nth(indexes_, i));
      auto* info = static_cast<IndexInfo*>(list_nth(indexes_, i + 1));
      if (!info->ii_ReadyForInserts) continue;
      std::array<Datum, INDEX_MAX_KEYS> keys;
      std::array<bool, INDEX_MAX_KEYS> nulls;
      FormIndexDatum(info, slot_, nullptr, keys.data(), nulls.data());
      index_insert(index, keys.data(), nulls.data(), &slot_->tts_tid, table_.get(), UNIQUE_CHECK_NO,
                   false, info);
    }
  });
}

}  // namespace late_arrival::pg
