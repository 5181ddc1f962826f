// Keeps an error that may quote a table's values from roles that do not own the table.
//
// A mart's reader may call live(), which runs the mart's query with its owner's privileges.  If a
// cast fails there, the error quotes a source value that the reader may have no right to see.
#pragma once

#include <functional>
#include <string>

#include "pg/postgres.hpp"

namespace late_arrival::pg {

class PrivateErrors {
 public:
  // Construct it before switching to the owner's role.  With `work` as "compute mart", the
  // replacement error says: could not compute mart "sales_daily".
  PrivateErrors(Oid table, std::string work);

  // Whether the role that called us may see the errors.
  [[nodiscard]] bool are_shown() const { return are_shown_; }
  // Runs `body`.  If the caller may not see its error, that is replaced by one with only the same
  // SQLSTATE.  Transient errors and errors about privileges always pass unchanged.
  void guard(const std::function<void()>& body) const;

 private:
  std::string table_name_;
  std::string work_;
  bool are_shown_;
};

}  // namespace late_arrival::pg
