// Keeps a mart's columns able to hold what its query gives, when the query's types change under it.
//
// If a loader turns `amount` from integer into numeric, sum(amount) is numeric too, and the mart's
// bigint column would round it.  So the column is given the new type, as if the mart were new.
#pragma once

#include <string>
#include <vector>

#include "catalog/marts.hpp"
#include "pg/sql.hpp"

namespace late_arrival::setup {

// `earlier` has the query's output columns before the change, from catalog::Binding.  If a column's
// type differed from its output's even then, the user chose that type, and it stays.  Fails with
// the error of a broken mart if a column cannot be changed and cannot hold the new values either.
void follow_output_types(const catalog::Mart& mart, const std::vector<pg::Column>& outputs,
                         const std::vector<std::string>& earlier);

}  // namespace late_arrival::setup
