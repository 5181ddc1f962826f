#include "delta/group_filter.hpp"

#include <algorithm>
#include <cmath>

#include "pg/nodes.hpp"

namespace late_arrival::delta {
namespace {

// Past this, reading all the rows of the dates is likely to be as quick, and takes no memory.
constexpr std::size_t kMaxListedValues = 20'000;

// The planner needs a few hundred bytes of memory for each listed hash.
std::int64_t max_hashes() {
  return std::clamp(std::int64_t{work_mem} * 2, std::int64_t{10'000}, std::int64_t{100'000});
}

}  // namespace

GroupFilter::GroupFilter(const SubtotalPlan& plan, const GroupKeys& keys)
    : plan_{plan}, keys_{keys} {
  for (Node* key : plan.keys())
    values_.emplace_back(std::vector{key}, mart::KeySet::Nulls::match, kMaxListedValues);
}

void GroupFilter::add(const pg::RowValues& group) {
  if (const BusinessDate date = keys_.date_of(group); !dates_.contains(date)) dates_.add(date);
  if (++size_ <= max_hashes()) hashes_.insert(keys_.hash_of(group));
  for (int i = 0; i < plan_.key_count(); ++i) values_[i].add(std::span{group}.subspan(i, 1));
}

void GroupFilter::apply_to(Query* query) const {
  const auto require = [&](Node* condition) {
    query->jointree->quals = pg::call(make_and_qual, query->jointree->quals, condition);
  };
  std::vector<Node*> keys;
  double combinations = 1;
  for (const mart::KeySet& values : values_) {
    // The key is taken from this copy of the query, not from the plan, because the copy's scans of
    // stored groups have been replaced.
    Node* key = pg::as_node(pg::outputs_of(query).at(keys.size())->expr);
    keys.push_back(key);
    // In a subtotal of grouping sets, NULL stands for every value.
    const bool can_be_listed =
        !(values.has_null() && plan_.has_grouping_sets()) &&
        OidIsValid(pg::call(get_array_type, pg::call(getBaseType, pg::type_of(key)))) &&
        !pg::call(expression_returns_set, key);
    Node* condition = can_be_listed ? values.condition_over({key}) : nullptr;
    require(condition);
    combinations *= condition != nullptr ? static_cast<double>(values.size()) : HUGE_VAL;
  }
  if (size_ > max_hashes() || plan_.has_grouping_sets() || query->hasTargetSRFs ||
      combinations <= static_cast<double>(size_))
    return;
  require(mart::is_among(keys_.hash_expression(keys),
                         pg::to_value(std::vector<std::int64_t>{hashes_.begin(), hashes_.end()})));
}

}  // namespace late_arrival::delta
