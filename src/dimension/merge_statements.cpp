#include "dimension/merge_statements.hpp"

#include <algorithm>

#include "pg/operators.hpp"

namespace late_arrival::dimension {
namespace {

std::string column_at(const char* alias, std::size_t position) {
  return fmt::format("{}.c{}", alias, position);
}

}  // namespace

MergeStatements::MergeStatements(const Table& table, Oid changes,
                                 const std::optional<std::string>& effective_at,
                                 const std::optional<std::string>& deleted)
    : table_{table} {
  const pg::OpenTable open{changes, AccessShareLock};
  changes_ = pg::name_of(changes);
  match_columns(open);
  match_time(open, effective_at);
  if (deleted) deleted_ = flag_named(open, *deleted);
}

pg::Error MergeStatements::invalid(const std::string& why) const {
  return pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                   fmt::format(R"(cannot merge "{}" into dimension "{}")", changes_.name,
                               pg::name_of(table_.oid).name)}
      .detail(why);
}

// A column that the changes lack keeps its value in existing rows.  A new row takes the column's
// default if it has one, and otherwise the value of a neighbouring version.
void MergeStatements::match_columns(const pg::OpenTable& changes) {
  const auto add = [&](const Column& column, Part part) {
    const Column theirs = changes.match_column(column.name);
    columns_.push_back({column, part, pg::converted("c", theirs, column)});
  };
  for (const Column& column : table_.natural_key) add(column, Part::key);
  for (const Column& column : table_.attributes()) {
    const bool is_type_1 =
        !table_.valid_from || std::ranges::count(table_.config.overwrite, column.name) > 0;
    if (changes.has_column_like(column.name)) {
      add(column, is_type_1 ? Part::overwritten : Part::versioned);
    } else if (!column.has_default) {
      columns_.push_back({column, Part::carried, "NULL"});
    }
  }
}

void MergeStatements::match_time(const pg::OpenTable& changes, std::optional<std::string> name) {
  if (table_.valid_from) {
    time_ = *table_.valid_from;
    time_.type = pg::call(getBaseTypeAndTypmod, time_.type, &time_.typmod);
    if (!name && changes.has_column_like(time_.name)) name = time_.name;
  }
  effective_at_ = fmt::format("pg_catalog.now()::{}", pg::type_name(time_.type, time_.typmod));
  if (!name) return;
  const Column theirs = changes.match_column(*name);
  if (const auto type = pg::date_type_of(theirs.type); !type || pg::is_key(*type)) {
    throw invalid(fmt::format("Column \"{}\" is not a date or a timestamp.", theirs.name))
        .hint("Name the time that each change took effect.");
  }
  effective_at_ = pg::converted("c", theirs, time_);
}

std::string MergeStatements::flag_named(const pg::OpenTable& changes,
                                        const std::string& name) const {
  const Column theirs = changes.match_column(name);
  if (!table_.valid_from)
    throw invalid("Only a type 2 dimension keeps a deleted member for its facts.")
        .hint("Make the flag an attribute.");
  if (!table_.valid_to)
    throw invalid("A delete ends a version, and the dimension has no valid_to.")
        .hint("Name valid_to in late_arrival.track_dimension, or make the flag an attribute.");
  if (pg::call(getBaseType, theirs.type) != BOOLOID) {
    throw invalid(fmt::format("Column \"{}\" is not boolean.", theirs.name))
        .hint("Name a column that is true for a delete.");
  }
  return "c." + pg::quoted(theirs.name);
}

std::vector<pg::Column> MergeStatements::columns_then(
    std::initializer_list<pg::Column> more) const {
  std::vector<pg::Column> columns;
  for (const Mapped& mapped : columns_) {
    const Column& own = mapped.column;
    columns.push_back(
        {fmt::format("c{}", columns.size()), pg::call(getBaseType, own.type), -1, own.collation});
  }
  columns.insert(columns.end(), more);
  return columns;
}

std::vector<pg::Column> MergeStatements::read_columns() const {
  return columns_then({{"", BOOLOID}, {"", time_.type}, {"", time_.type}, {"", BOOLOID}});
}

std::vector<pg::Column> MergeStatements::planned_columns() const {
  return columns_then({{"is_new", BOOLOID},
                       {"old_from", time_.type},
                       {"new_from", time_.type},
                       {"new_to", time_.type}});
}

std::string MergeStatements::same_key(const char* alias) const {
  std::vector<std::string> conditions;
  conditions.reserve(table_.natural_key.size());
  for (const Column& own : table_.natural_key) {
    conditions.push_back(pg::equals(column_at(alias, conditions.size()),
                                    pg::call(getBaseType, own.type), "d." + pg::quoted(own.name),
                                    own.type));
  }
  return join(conditions, " AND ");
}

std::string MergeStatements::read_statement() const {
  const auto own = [&](const std::optional<Column>& column, Oid type) {
    return fmt::format("{}::{}", column ? "d." + pg::quoted(column->name) : "NULL",
                       pg::type_name(type));
  };
  std::vector<std::string> given;
  std::vector<std::string> stored;
  for (const Mapped& mapped : columns_) {
    const Oid type = pg::call(getBaseType, mapped.column.type);
    const bool has_collation = OidIsValid(pg::call(get_typcollation, type));
    const std::string collation =
        has_collation ? " COLLATE " + pg::collation_name(mapped.column.collation) : "";
    given.push_back(fmt::format("({})::{}{} AS c{}", mapped.from_changes, pg::type_name(type),
                                collation, given.size()));
    stored.push_back(own(mapped.column, type) + collation);
  }
  return fmt::format(
      "WITH given AS (SELECT {}, false AS is_stored, {} AS since, {} AS until, {} AS flag FROM "
      "{} c) "
      "TABLE given UNION ALL SELECT {}, true, {}, {}, {} FROM {} d WHERE EXISTS (SELECT FROM "
      "given g WHERE {})",
      join(given, ", "), effective_at_, own({}, time_.type), deleted_, changes_.sql(),
      join(stored, ", "), own(table_.valid_from, time_.type), own(table_.valid_to, time_.type),
      own(table_.inferred, BOOLOID), table_.sql(), same_key("g"));
}

pg::Value MergeStatements::read_open_end() const {
  if (!table_.valid_to) return {time_.type};
  const std::string text =
      fmt::format("SELECT ({})::{}", table_.open_end(), pg::type_name(time_.type));
  return pg::execute({text.c_str(), pg::HeldSnapshot::latest().get()}).scalar<pg::Value>();
}

// Ends old versions before it begins new ones, so that a user's constraint against overlaps holds
// after each statement.
void MergeStatements::write(const pg::NamedRows& planned, pg::Value open_end) const {
  if (planned.size() == 0) return;
  using Assignments = std::vector<std::pair<std::string, std::string>>;
  Assignments ends;
  if (table_.valid_to) ends.emplace_back(table_.valid_to->name, "COALESCE(p.new_to, $1)");
  if (table_.is_current) ends.emplace_back(table_.is_current->name, "p.new_to IS NULL");
  Assignments all = ends;
  for (int i = 0; i < width(); ++i) all.emplace_back(columns_[i].column.name, column_at("p", i));
  if (table_.inferred) all.emplace_back(table_.inferred->name, "false");

  std::string matches = "NOT p.is_new AND " + same_key("p");
  if (table_.valid_from) {
    all.emplace_back(table_.valid_from->name, "p.new_from");
    matches += fmt::format(" AND COALESCE(d.{}, '-infinity') OPERATOR(pg_catalog.=) p.old_from",
                           pg::quoted(table_.valid_from->name));
  }
  const auto execute = [&](const std::string& text) {
    pg::execute({text.c_str(), pg::HeldSnapshot::latest().get(), false, {&planned}},
                {&open_end, 1});
  };
  const auto update = [&](const Assignments& assignments, const char* condition) {
    execute(fmt::format("UPDATE {} d SET {} FROM planned p WHERE {}{}", table_.sql(),
                        join(assignments, ", ",
                             [](const auto& to) {
                               return fmt::format("{} = {}", pg::quoted(to.first), to.second);
                             }),
                        matches, condition));
  };
  if (!ends.empty()) update(ends, " AND p.new_to IS NOT NULL");
  update(all, "");
  execute(fmt::format("INSERT INTO {} ({}) SELECT {} FROM planned p WHERE p.is_new", table_.sql(),
                      join(all, ", ", [](const auto& to) { return pg::quoted(to.first); }),
                      join(all, ", ", [](const auto& to) { return to.second; })));
}

}  // namespace late_arrival::dimension
