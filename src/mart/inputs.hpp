// The tables that a mart reads, and how their changes reach it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/marts.hpp"
#include "catalog/sources.hpp"
#include "catalog/tables.hpp"

namespace late_arrival::mart {

// Either a source, whose triggers leave marks, or another mart, whose runs do.
struct Input {
  TableId id{};
  Oid table = InvalidOid;
  std::optional<catalog::Source> source;
  std::optional<std::string> date_column;
  std::string time_zone;
  DateEncoding date_encoding;
};

// The input that the table is, or is a partition of.
std::optional<Input> input_for(Oid table);

// Subscribes the mart to the tables, and first puts triggers on those that have none.  Returns the
// inputs that inherited the id and history of a dropped table of the same name.
std::vector<catalog::tables::Enrolment> subscribe(const catalog::Mart& mart,
                                                  const std::vector<Oid>& tables);
// Puts triggers on an enrolled table that marts merely join.
void watch_joined_table(TableId id);
// Stops watching the joined tables that no mart reads any more.
void release_unread(const std::vector<TableId>& inputs);
// Fails if the table is a partition of a watched table, or has a watched partition.
void require_no_watched_relative(Oid table);

// The marts and all those under them, each after the ones that it reads.
std::vector<TableId> with_upstream(const std::vector<TableId>& marts);
// The marts that read an input, directly or through other marts, in any order.
std::vector<TableId> marts_above(TableId input);
// Waits for DDL on the marts' inputs, and then takes the marts' locks in order of id, so that two
// callers cannot deadlock.  docs/architecture.md has the whole order of locks.
void lock_marts(std::vector<TableId> marts);
void lock_with_marts_above(const std::vector<TableId>& marts);

}  // namespace late_arrival::mart
