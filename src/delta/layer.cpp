#include "delta/layer.hpp"

#include <algorithm>

#include "analysis/linearity.hpp"
#include "analysis/needed_columns.hpp"
#include "delta/anchors.hpp"
#include "pg/nodes.hpp"

namespace late_arrival::delta {
namespace {

constexpr std::string_view kPartPrefix = "groups_";

}  // namespace

const char* name_of_part(int number) {
  return pg::lasting(fmt::format("{}{}", kPartPrefix, number));
}

Layer::Layer(const mart::MartPlan& plan, Query* query, bool is_stored)
    : plan_{&plan},
      query_{query},
      is_stored_{is_stored},
      leaves_{plan.leaves_in(query)},
      zone_{plan.shape().zone()} {
  analysis::NeededColumns needed = analysis::needed_columns(query);
  for (const analysis::TableReference& scan : analysis::inputs_of(query)) {
    const RangeTblEntry* entry = entry_of(scan);
    const std::size_t position = inputs_.size();
    Input& input = inputs_.emplace_back();
    input.scan = scan;
    input.is_linear = analysis::is_linear_in(query, entry);
    if (position >= leaves_.size()) {
      input.part = std::stoi(entry->enrname + kPartPrefix.size());
    } else if (plan.columns_read(leaves_[position]) != nullptr) {
      if (auto columns = mart::columns_to_copy(scan.table, needed[entry]))
        input.wanted.emplace().all = *std::move(columns);
    }
  }
}

void Layer::take_dates_from(const analysis::DateOutput& date) {
  const Oid type = pg::type_of(pg::outputs_of(query_).at(date.column - 1)->expr);
  date_ = {date.column - 1, pg::date_type_of(type, date.encoding).value()};
  mart::trace(leaves_, query_, date);
  for (std::size_t i = 0; i < leaves_.size(); ++i) inputs_[i].dating = leaves_[i].dating;
}

void Layer::allow_amendments(const std::set<AttrNumber>& sums) {
  analysis::NeededColumns needed = analysis::needed_columns(query_, sums);
  for (Input& input : inputs_) {
    if (input.wanted && input.is_linear)
      input.wanted->decisive =
          mart::columns_to_copy(input.scan.table, needed[entry_of(input.scan)]);
  }
}

std::vector<std::optional<mart::Dating>> Layer::datings() const {
  std::vector<std::optional<mart::Dating>> datings;
  datings.reserve(inputs_.size());
  for (const Input& input : inputs_) datings.push_back(input.dating);
  return datings;
}

bool Layer::is_proved(std::size_t input) const {
  return inputs_[input].part ? inputs_[input].dating.has_value() : leaves_[input].is_proved();
}

bool Layer::can_meet(std::size_t input, std::size_t other) const {
  return !analysis::are_in_separate_branches(query_, entry_of(inputs_[input].scan),
                                             entry_of(inputs_[other].scan));
}

BusinessDate Layer::date_of(const TupleTableSlot& row) const {
  if (!date_) return std::nullopt;
  const auto [position, type] = *date_;
  return pg::day_of(type, {row.tts_values[position], row.tts_isnull[position]}, zone_);
}

bool Layer::takes_changes() const {
  const auto is_plain = [](const Input& it) { return it.is_linear && it.has_known_changes(); };
  if (std::ranges::any_of(inputs_, is_plain)) return true;
  const Anchors anchors{*this};
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].has_known_changes() && anchors.may_anchor(i)) return true;
  }
  return false;
}

void Layer::add_to(catalog::copy_requests::Request& request) const {
  std::optional<Anchors> anchors;
  for (std::size_t i = 0; i < leaves_.size(); ++i) {
    const Input& input = inputs_[i];
    if (!input.wanted) continue;
    if (!input.is_linear && leaves_[i].date_column != InvalidAttrNumber) {
      if (!anchors) anchors.emplace(*this);
      if (!anchors->may_anchor(i)) continue;
    }
    catalog::copy_requests::add(request, leaves_[i].input->id, input.wanted->all);
  }
}

}  // namespace late_arrival::delta
