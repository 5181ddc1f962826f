#include "setup/dimension_rows.hpp"

#include "pg/operators.hpp"

namespace late_arrival::setup {
namespace {

// A subquery that compares each row with the previous row of the same member.  The row "clashes" if
// the two overlap.  It "meets" the previous row if it begins at that row's valid_to, as with
// exclusive ends.  It "follows" it if it begins a day, or at most a second, later, as with
// inclusive ends.
std::string successions_in(const dimension::Table& table) {
  const auto time = [](const std::optional<pg::TableColumn>& column, const char* otherwise) {
    return column ? fmt::format("COALESCE(d.{}, '{}')", pg::quoted(column->name), otherwise)
                  : std::string{};
  };
  const std::string from = time(table.valid_from, "-infinity");
  std::string clashes = "row_number() OVER members > 1";
  std::string meets = "false";
  std::string follows = "false";
  if (table.valid_from) clashes = fmt::format("lag({}) OVER members = {}", from, from);
  if (table.valid_to) {
    const std::string end = fmt::format("lag({}) OVER members", time(table.valid_to, "infinity"));
    clashes += fmt::format(" OR {} {} {}", end, table.config.inclusive_end ? ">=" : ">", from);
    meets = fmt::format("{} = {}", end, from);
    follows = fmt::format(
        "{0} < {1} AND ({0} >= {1} - interval '1 second' OR {0} = {1} - interval '1 day')", end,
        from);
  }
  return fmt::format(
      "(SELECT {1} AS late_arrival_clashes, {2} AS late_arrival_meets, "
      "{3} AS late_arrival_follows, {0} FROM {4} d WHERE ROW({0}) IS NOT NULL "
      "WINDOW members AS (PARTITION BY {0}{5})) s",
      pg::columns_in("d", table.natural_key), clashes, meets, follows, table.sql(),
      from.empty() ? "" : " ORDER BY " + from);
}

// The error for a clash.  `row` has the value of "meets", followed by the natural key.
pg::Error clash_of(const dimension::Table& table, const pg::Row& row) {
  const std::string member = pg::json_text(table.key_json(std::span{row.values()}.subspan(1)));
  if (!table.valid_from) {
    return untrackable(table.oid, ERRCODE_UNIQUE_VIOLATION,
                       fmt::format("Member {} has more than one row.", member))
        .hint("Remove the duplicates, or name valid_from if they are versions.");
  }
  const char* hint = "End each version no later than the next begins.";
  if (table.config.inclusive_end) {
    hint = row.optional<bool>(0).value_or(false)
               ? "Leave out inclusive_end if a version's valid_to is the next one's valid_from."
               : "End each version before the next begins.";
  }
  return untrackable(table.oid, ERRCODE_EXCLUSION_VIOLATION,
                     fmt::format("Member {} has versions that overlap.", member))
      .hint(hint);
}

}  // namespace

pg::Error untrackable(Oid table, int sqlstate, const std::string& why) {
  return pg::Error{sqlstate,
                   fmt::format("cannot track \"{}\" as a dimension", pg::name_of(table).name)}
      .detail(why);
}

void check_rows_of(const dimension::Table& table) {
  const pg::AsRole as_owner{pg::owner_of(table.oid), "UTC"};
  const auto first_row = [&](const std::string& columns, const char* rest) {
    const std::string text =
        fmt::format("SELECT {} FROM {}{}", columns, successions_in(table), rest);
    return pg::execute({text.c_str(), pg::HeldSnapshot::latest().get()}).front();
  };
  const pg::Row counts = first_row(
      "count(*) FILTER (WHERE late_arrival_clashes), count(*) FILTER (WHERE late_arrival_meets), "
      "count(*) FILTER (WHERE late_arrival_follows)",
      "");
  if (counts.get<std::int64_t>(0) > 0) {
    throw clash_of(table, first_row("late_arrival_meets, " + pg::columns_in("s", table.natural_key),
                                    " WHERE late_arrival_clashes LIMIT 1"));
  }

  if (table.config.inclusive_end || counts.get<std::int64_t>(2) <= counts.get<std::int64_t>(1))
    return;
  pg::report(
      WARNING,
      fmt::format("dimension \"{}\" seems to have inclusive ends", pg::name_of(table.oid).name),
      "Most of its versions end just before the next begins, but valid_to is taken to be the first "
      "moment after a version.",
      "Pass inclusive_end => true if valid_to is a version's last day.");
}

}  // namespace late_arrival::setup
