#include "mart/row_changes.hpp"

#include "pg/memory.hpp"
#include "pg/operators.hpp"
#include "pg/query.hpp"

namespace late_arrival::mart {
namespace {

// The keys go by position, so that no name of the user's can clash with ours.
std::vector<pg::Column> grain_columns(const Shape& shape) {
  std::vector<pg::Column> columns{{"day", DATEOID}, {"had_row", BOOLOID}};
  for (const int key : shape.keys()) {
    const pg::Column& column = shape.columns()[key];
    columns.push_back({fmt::format("k{}", key), column.type, column.typmod, column.collation});
  }
  return columns;
}

// No index answers IS NOT DISTINCT FROM, so there is a statement for each pattern of NULLs.
std::string look_up_statement(const MartPlan& plan, const std::vector<bool>& nulls,
                              const GrainIndex& index, const std::string& filter) {
  const Shape& shape = plan.shape();
  const auto in_table = [&](int key) { return "m." + pg::quoted(shape.columns()[key].name); };
  const auto wanted = [&](int key) { return fmt::format("g.k{}", key); };
  std::vector<std::string> matches{filter};
  std::vector<std::string> pattern{"true"};
  for (std::size_t i = 0; i < nulls.size(); ++i) {
    const int key = shape.keys()[i];
    const Oid type = shape.columns()[key].type;
    // For a value that is a row, IS NULL would look at the fields.
    const char* test = nulls[i] ? "IS NOT DISTINCT FROM NULL" : "IS DISTINCT FROM NULL";
    matches.push_back(nulls[i] ? fmt::format("{} {}", in_table(key), test)
                               : pg::equals(wanted(key), type, in_table(key), type));
    pattern.push_back(fmt::format("{} {}", wanted(key), test));
  }
  if (!index.hashed.empty()) {
    matches.push_back(fmt::format("{} = {}", hash_of({join(index.hashed, ", ", in_table)}),
                                  hash_of({join(index.hashed, ", ", wanted)})));
  }
  return fmt::format(
      "SELECT found.*, g.day, g.had_row FROM grains g LEFT JOIN LATERAL "
      "(SELECT {}, m.tableoid, m.ctid FROM {} m WHERE {} OFFSET 0) found ON true WHERE {}",
      pg::columns_in("m", shape.columns()), pg::name_of(plan.mart().table).sql(),
      join(matches, " AND "), join(pattern, " AND "));
}

}  // namespace

RowChanges::RowChanges(const MartPlan& plan)
    : plan_{plan},
      before_{"before", plan.shape().columns_and({})},
      after_{"after", before_.columns()},
      published_{"published", plan.shape().columns_and_address()} {}

void RowChanges::clear() {
  before_.clear();
  after_.clear();
  published_.clear();
  rows_by_date_.clear();
  lacking_ = {};
}

void RowChanges::for_each_on(const pg::NamedRows& rows, const DateSet& dates,
                             const pg::RowHandler& on_row) const {
  if (dates.empty()) return;
  const pg::AsRole role = plan_.as_owner();
  rows.for_each([&](TupleTableSlot& row) {
    if (dates.contains(plan_.shape().date_of(row))) on_row(row);
  });
}

DateSet RowChanges::dates() const {
  DateSet dates;
  for (const auto& [date, counts] : rows_by_date_) dates.add(date);
  return dates;
}

RowChanges::Collector::Collector(RowChanges& changes)
    : changes_{changes},
      shape_{changes.plan_.shape()},
      rows_{pg::collated_for_equality(shape_.columns_and({{"sign", INT4OID}})), shape_.keys()},
      grains_{"grains", grain_columns(shape_)} {
  for (int i = 0; i < std::ssize(shape_.columns()); ++i) format_.add(shape_.columns()[i].type, i);
}

void RowChanges::Collector::add(const TupleTableSlot& row, int sign) {
  pg::RowValues values = pg::values_of(row);
  values.push_back(pg::to_value(sign));
  rows_.add(values);
}

DateSet RowChanges::Collector::finish(const DateSet& dates, const pg::HeldSnapshot& snapshot) {
  const int width = static_cast<int>(shape_.columns().size());
  const pg::ScratchContext scratch;
  std::map<std::string, std::int64_t> counts;
  pg::Bytes packed;
  for (const TupleTableSlot* row = rows_.next(); row != nullptr;) {
    const pg::ContextSwitch per_grain = scratch.fresh();
    const BusinessDate date = shape_.date_of(*row);
    counts.clear();
    do {
      packed.clear();
      format_.pack_expanded(pg::values_of(*row), packed);
      const auto like = counts.try_emplace(std::string{pg::view_of(packed)}).first;
      like->second += DatumGetInt32(row->tts_values[width]);
      if (like->second == 0) counts.erase(like);
    } while ((row = rows_.next()) != nullptr && rows_.repeats_key());
    if (!counts.empty() && dates.contains(date) && !keep(counts, date)) unclear_.add(date);
  }
  if (grains_.size() == 0) return unclear_;

  const std::optional<GrainIndex> index = find_grain_index(changes_.plan_.mart().table, shape_);
  if (!index) {
    unclear_.add(changes_.dates());
    return unclear_;
  }
  for (const std::vector<bool>& nulls : null_patterns_) look_up(nulls, *index, snapshot);

  std::vector<BusinessDate> perhaps_empty;
  for (const auto& [date, rows] : changes_.rows_by_date_) {
    if (rows.published == 0) perhaps_empty.push_back(date);
  }
  for (const BusinessDate date : changes_.plan_.dates_in_table(perhaps_empty, snapshot))
    changes_.rows_by_date_[date].published = 1;
  return unclear_;
}

// Stores the rows of one grain that did not cancel out.  Returns false if the query has, or had,
// several rows for that grain.
bool RowChanges::Collector::keep(const std::map<std::string, std::int64_t>& counts,
                                 BusinessDate date) {
  int came = 0;
  int went = 0;
  for (const auto& [packed, count] : counts) {
    if (std::abs(count) > 1 || ++(count > 0 ? came : went) > 1) return false;
  }
  pg::RowValues row(shape_.columns().size());
  for (const auto& [packed, count] : counts) {
    std::string_view bytes = packed;
    format_.unpack(bytes, row);
    (count > 0 ? changes_.after_ : changes_.before_).add_row(row);
  }
  changes_.rows_by_date_[date].actual += came;

  pg::RowValues grain{pg::to_value(date), pg::to_value(went > 0)};
  std::vector<bool> nulls;
  for (const int key : shape_.keys()) {
    grain.push_back(row[key]);
    nulls.push_back(row[key].is_null);
  }
  grains_.add_row(grain);
  null_patterns_.insert(std::move(nulls));
  return true;
}

void RowChanges::Collector::look_up(const std::vector<bool>& nulls, const GrainIndex& index,
                                    const pg::HeldSnapshot& snapshot) {
  const int width = changes_.published_.columns()->natts;
  const auto on_row = [&](TupleTableSlot& row) {
    const auto date = pg::get<BusinessDate>(row, width);
    const bool had_row = DatumGetBool(row.tts_values[width + 1]);
    if (row.tts_isnull[width - 1]) {
      if (had_row) changes_.lacking_.add(date);
      return;
    }
    // The query gains a row whose grain is in the table already.  The query may still give that
    // other row too, which only a comparison of the whole date can show.
    if (!had_row) unclear_.add(date);
    pg::RowValues published = pg::values_of(row);
    published.resize(width);
    changes_.published_.add_row(published);
    ++changes_.rows_by_date_[date].published;
  };
  const MartPlan& plan = changes_.plan_;
  std::vector<pg::Value> parameters;
  const std::string filter = plan.partition_filter(changes_.dates(), parameters);
  plan.stream_by_index(look_up_statement(plan, nulls, index, filter), {&grains_}, parameters,
                       snapshot, on_row);
}

}  // namespace late_arrival::mart
