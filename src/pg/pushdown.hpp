// Lets a foreign server apply conditions on a date column whose type is a domain.
//
// postgres_fdw sends no condition that mentions a type which the remote server may not have.  So
// with "CREATE DOMAIN day AS date", it would fetch every row and test sold_on >= '2024-03-12' here.
// The text that it would send names no type, and is right for a domain too.  So while the wrapper
// sorts the conditions into local and remote ones, such columns are shown to it as their base type.
#pragma once

#include "pg/postgres.hpp"

namespace late_arrival::pg {

// Applies to the queries that are planned until the scope ends.
class DomainPushdown {
 public:
  DomainPushdown();
  ~DomainPushdown();
  DomainPushdown(const DomainPushdown&) = delete;
  DomainPushdown& operator=(const DomainPushdown&) = delete;

 private:
  bool was_wanted_;
};

}  // namespace late_arrival::pg
