#include "mart/walk.hpp"

namespace late_arrival::mart {
namespace {

struct Walk {
  const analysis::Routes& routes;
  const std::vector<ScanSource>& sources;
  Budget& budget;
  const std::function<void(const Reached&)>& at_end;

  void go_on_from(const Reached& here) const {
    pg::call(check_stack_depth);
    const analysis::KeyJoin* join = routes.join_of(here.scan);
    if (join == nullptr) return at_end(here);

    std::vector<std::shared_ptr<KeySet>> keys;
    keys.reserve(join->referring.size());
    for (const analysis::ScanKey& key : join->referring)
      keys.push_back(std::make_shared<KeySet>(key.columns, KeySet::Nulls::match_nothing));
    here.select(join->looked_up.columns, [&](std::span<const pg::Value> values, const Tags& tags) {
      for (const auto& key : keys) key->add(values, tags);
    });
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (keys[i]->is_overfull()) budget.give_up();
      if (!keys[i]->empty() && !budget.is_spent()) go_to(join->referring[i].scan, keys[i]);
    }
  }

  void go_to(std::size_t scan, const std::shared_ptr<const KeySet>& key) const {
    const auto select = [&](std::vector<Node*> outputs, const Reached::Handler& on_values) {
      const std::size_t wanted = outputs.size();
      outputs.insert(outputs.end(), key->columns().begin(), key->columns().end());
      ScanRows{sources[scan], {{key}}, budget}.select_past_and_present(
          outputs, [&](TupleTableSlot& row) {
            const pg::RowValues values = pg::values_of(row);
            if (const Tags* tags = key->tags_of(std::span{values}.subspan(wanted)))
              on_values(std::span{values}.first(wanted), *tags);
          });
    };
    go_on_from({scan, key, select});
  }
};

}  // namespace

void walk_back(const analysis::Routes& routes, const std::vector<ScanSource>& sources,
               std::size_t start, Budget& budget,
               const std::function<void(const Reached&)>& at_end) {
  const ChangedRows& changes = *sources[start].changes();
  const auto select = [&](std::vector<Node*> outputs, const Reached::Handler& on_values) {
    const std::size_t wanted = outputs.size();
    if (changes.are_tagged())
      outputs.push_back(column_of(changes.columns(), changes.columns()->natts));
    ScanRows{sources[start], {}, budget}.select_changed(outputs, [&](TupleTableSlot& row) {
      const pg::RowValues values = pg::values_of(row);
      on_values(std::span{values}.first(wanted),
                {changes.are_tagged() ? DatumGetInt32(values.back().datum) : 0});
    });
  };
  Walk{routes, sources, budget, at_end}.go_on_from({start, nullptr, select});
}

}  // namespace late_arrival::mart
