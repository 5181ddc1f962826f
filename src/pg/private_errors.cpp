#include "pg/private_errors.hpp"

#include "pg/table.hpp"

namespace late_arrival::pg {

PrivateErrors::PrivateErrors(Oid table, std::string work)
    : table_name_{name_of(table).name},
      work_{std::move(work)},
      are_shown_{owns(GetUserId(), table)} {}

void PrivateErrors::guard(const std::function<void()>& body) const {
  try {
    body();
  } catch (const Error& error) {
    if (are_shown_ || error.is_transient() || error.sqlstate() == ERRCODE_INSUFFICIENT_PRIVILEGE)
      throw;
    throw Error{error.sqlstate(), fmt::format("could not {} \"{}\"", work_, table_name_)}
        .detail("The error is shown only to its owner, because it may quote values.")
        .hint("Ask the owner to make the same call.");
  }
}

}  // namespace late_arrival::pg
