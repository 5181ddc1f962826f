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

// `earlier` has the query's outputs as they were: see catalog::Binding.  A column whose type was
// not that of its output is the user's choice, and stays.  Fails, saying that the mart is broken,
// if a column can neither take the new type nor hold its values.
void follow_output_types(const catalog::Mart& mart, const std::vector<pg::Column>& outputs,
                         const std::vector<std::string>& earlier);

}  // namespace late_arrival::setup
