// What updates and deletes did to a source's figures, so that a past state can be worked out.
//
// A table shows only the latest version of a row.  Say a sale of 12 March arrived on 13 March with
// an amount of 80, and was revised to 100 on 15 March.  By the table, 100 arrived on 13 March.  The
// revision makes up for that: "from 13 March until 15 March, 12 March had -20 beside what it has
// now". A deleted row is such an entry too, with a count of 1 and all its amounts.
//
// Each entry ends, so whatever is missing here, the present figures are those of the table. Writers
// only append entries, and tidying adds up those that have the same three days.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "pg/table_writer.hpp"

namespace late_arrival::journal {

struct RevisedDays {
  Day date;
  // kOpenStart if the source does not say when its rows arrived.
  Day arrived;
  // kOpenEnd in an entry that voids all earlier ones of its date and arrival day.
  Day revised;

  bool operator==(const RevisedDays&) const = default;
};

class RevisionWriter {
 public:
  explicit RevisionWriter(TableId source);
  // `deleted` is the part of `rows` that deleted_rows() counts.  Each column has a numeric amount.
  void append(RevisedDays days, std::int64_t rows, std::int64_t deleted,
              const std::vector<std::string>& columns, const std::vector<pg::Value>& amounts);

 private:
  TableId source_;
  MarkId batch_;
  pg::TableWriter table_;
};

// These two are for writers.  They take no predicate locks, and so cause no serialization failures.
//
// If this says no, the source has none.  That answer is cached, since every insert that states an
// earlier arrival day asks.
bool may_have_revisions(TableId source);
// How many rows of that arrival day have been deleted and not put back.
std::int64_t deleted_rows(TableId source, Day arrived);
// Some of its answers are remembered until this is called, at a commit or a rollback.
void forget_deleted_rows();

// For each valid entry that the calling statement sees: its number of rows, and its amount in a
// column.
void read_revisions(TableId source, const std::optional<std::string>& column,
                    const std::function<void(RevisedDays, std::int64_t, double)>& on_entry);

// The caller holds the source's lock for tidying.
void fold_revisions(TableId source);

// These two take that lock.  A column that is dropped has no new name.
void forget_revisions(TableId source);
void rename_revised_column(TableId source, const std::string& from,
                           const std::optional<std::string>& to);

}  // namespace late_arrival::journal
