#include "ddl/replaced_marts.hpp"

#include <string_view>

#include "catalog/tables.hpp"
#include "pg/nodes.hpp"
#include "run/alterations.hpp"

extern "C" {
#include "access/xact.h"
#include "utils/guc.h"
}

namespace late_arrival::ddl {
namespace {

bool is_dbt() { return std::string_view{application_name} == "dbt"; }

void require_no_final_rows(const catalog::Mart& mart, const pg::TableName& name) {
  if (!run::has_final_rows(mart)) return;
  throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  fmt::format("cannot replace mart \"{}\", which has final figures", name.name)}
      .detail("dbt would drop those figures, and the query may no longer give them.")
      .hint(fmt::format("Keep materialized='late_arrival_mart'. To give the figures up, first call "
                        "late_arrival.drop_mart on {} with keep_table => true and forget => true.",
                        name.sql()));
}

}  // namespace

void refuse_dbt_backup(const catalog::Mart& mart, const pg::TableName& before) {
  if (pg::name_of(mart.table).name.ends_with("__dbt_backup")) require_no_final_rows(mart, before);
}

void refuse_dbt_drop(const catalog::Mart& mart, Node* statement) {
  const auto* drop = NODE_AS(DropStmt, statement);
  if (drop != nullptr && drop->removeType == OBJECT_TABLE && is_dbt())
    require_no_final_rows(mart, catalog::tables::name_of(mart.id));
}

void refuse_dbt_column_drop(TableId table) {
  if (!is_dbt() || IsTransactionBlock()) return;
  if (const auto mart = catalog::marts::find(table); mart && OidIsValid(mart->table))
    require_no_final_rows(*mart, pg::name_of(mart->table));
}

}  // namespace late_arrival::ddl
