#include "dimension/link_rules.hpp"

#include <algorithm>

#include "catalog/sources.hpp"
#include "catalog/tables.hpp"
#include "pg/form.hpp"
#include "pg/operators.hpp"

namespace late_arrival::dimension {

bool can_hold_key(const Column& own, const Column& theirs) {
  const Oid from = pg::call(getBaseType, theirs.type);
  const bool is_text = (from == TEXTOID || from == VARCHAROID) && own.typmod < 0 &&
                       (own.type == TEXTOID || own.type == VARCHAROID);
  const bool is_alike = own.type == theirs.type && (own.typmod < 0 || own.typmod == theirs.typmod);
  return is_alike || is_text || own.type == from ||
         (pg::is_integer(own.type) && pg::is_integer(from));
}

void require_valid(const catalog::DimensionLink& link) {
  const pg::OpenTable facts{catalog::tables::oid_of(link.source), AccessShareLock};
  const Table table{catalog::dimensions::require(catalog::tables::oid_of(link.dimension))};
  const auto refuse = [&](const std::string& why, const char* hint) {
    throw pg::Error{ERRCODE_DATATYPE_MISMATCH,
                    fmt::format(R"(cannot link table "{}" to dimension "{}")", facts.name(),
                                pg::name_of(table.oid).name)}
        .detail(why)
        .hint(hint);
  };
  const auto differ = [&](const Column& own, const Column& theirs) {
    refuse(fmt::format(R"(Column "{}" has type {}, and the dimension's "{}" has type {}.)",
                       own.name, pg::call(format_type_be, own.type), theirs.name,
                       pg::call(format_type_be, theirs.type)),
           "Give both columns the same type.");
  };

  const std::vector<Column> key = facts.match_columns(link.natural_key);
  if (key.size() != table.natural_key.size()) {
    refuse(fmt::format("The dimension's natural key is {}.",
                       pg::quoted_list(table.config.natural_key)),
           "Name as many columns of the fact table, in the same order.");
  }
  for (std::size_t i = 0; i < key.size(); ++i) {
    if (!pg::can_compare(key[i].type, table.natural_key[i].type))
      differ(key[i], table.natural_key[i]);
    if (key[i].generated)
      refuse(fmt::format("Column \"{}\" is generated after the member is looked up.", key[i].name),
             "Name a plain column.");
  }
  const std::optional<catalog::Source> source = catalog::sources::find(link.source);
  if (table.valid_from && source &&
      facts.match_column(source->config.business_date.value_or("")).generated) {
    refuse("The business date is generated after the version is looked up.",
           "Track the table by a plain column.");
  }
  if (!link.surrogate_key) return;

  const Column own = facts.match_column(*link.surrogate_key);
  if (!table.surrogate_key)
    refuse("The dimension has no surrogate key.", "Name one in late_arrival.track_dimension.");
  const Column theirs = table.surrogate_key.value();
  if (!can_hold_key(own, theirs)) differ(own, theirs);
  if (own.generated || std::ranges::count(link.natural_key, own.name) > 0 ||
      (source && own.name == source->config.business_date)) {
    refuse(fmt::format("Column \"{}\" has another job.", own.name),
           "Give the surrogate key a plain column of its own.");
  }
  if (own.not_null && !table.inferred) {
    refuse(
        fmt::format("Column \"{}\" is NOT NULL, and a fact may come before its member.", own.name),
        "Drop the constraint, or let the dimension take placeholders.");
  }
}

}  // namespace late_arrival::dimension
