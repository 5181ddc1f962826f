#include "delta/approach.hpp"

#include <algorithm>

#include "delta/posting.hpp"

namespace late_arrival::delta {
namespace {

class Chooser {
 public:
  Chooser(Evaluation& evaluation, const Request& request, Reliance reliance)
      : evaluation_{evaluation},
        layer_{evaluation.layer()},
        request_{request},
        reliance_{reliance},
        approach_{request.rebuilt, {}, {}} {}

  Approach choose() {
    std::vector<Known> known;
    for (std::size_t i = 0; i < layer_.inputs().size(); ++i) {
      Known own = layer_.inputs()[i].part ? changes_to_groups(i) : changes_to_table(i);
      if (!own.change.dates.empty()) known.push_back(std::move(own));
    }
    if (request_.kept.without(approach_.rebuilt).empty()) {
      for (const Known& each : known) approach_.rebuilt.add(each.change.dates);
      return std::move(approach_);
    }

    std::vector<Change> all;
    all.reserve(known.size());
    for (const Known& each : known) all.push_back(each.change);
    std::vector<Known> taken;
    for (Known& each : known) {
      if (can_take(each.change.input, taken)) {
        taken.push_back(std::move(each));
      } else {
        rebuild(each, all);
      }
    }
    for (Known& each : taken) add_if_needed(each);
    return std::move(approach_);
  }

 private:
  // The changes to an input whose rows are known.
  struct Known {
    Change change;
    std::vector<const mart::PendingMark*> causes = {};
  };

  // Whether dates_of() covers all that a change to the input can affect.  A cause's mart dates do
  // not for a stored layer, which also keeps groups that the rest of the query filters out.
  [[nodiscard]] bool has_dates(std::size_t input) const {
    return layer_.is_proved(input) || (!layer_.is_stored() && !layer_.inputs()[input].part);
  }

  [[nodiscard]] DateSet dates_of(std::size_t input, const mart::PendingMark& cause) const {
    return layer_.is_proved(input) || layer_.is_stored()
               ? layer_.leaves()[input].dates_affected(cause.mark.dates())
               : cause.dates;
  }

  Known changes_to_table(std::size_t input) {
    const mart::Leaf& leaf = layer_.leaves()[input];
    const std::optional<mart::WantedColumns>& wanted = layer_.inputs()[input].wanted;
    Known known{{input}};
    DateSet uncopied;
    for (const mart::PendingMark& cause : request_.work.causes) {
      pg::check_for_interrupts();
      if (!cause.bears_on(leaf)) continue;
      if (reliance_ == Reliance::none || !wanted || wanted->reader_for(cause.mark) == nullptr ||
          !layer_.plan().has_copies_for(leaf, cause.mark)) {
        uncopied.add(cause.mark.dates());
        if (has_dates(input)) approach_.rebuilt.add(dates_of(input, cause));
        approach_.rebuilt_in_mart.add(cause.dates);
      } else if (!cause.mark.copies.empty()) {
        known.causes.push_back(&cause);
        known.change.marks.push_back(&cause.mark);
        known.change.dates.add(dates_of(input, cause));
        if (!layer_.is_proved(input)) known.change.likely_dates.add(cause.dates);
      }
    }
    if (!has_dates(input) && !uncopied.empty())
      approach_.rebuilt.add(evaluation_.dates_in_calendar(input, uncopied, request_.work));
    known.change.likely_dates = layer_.is_proved(input)
                                    ? known.change.dates
                                    : request_.dates_behind(known.change.likely_dates);
    return known;
  }

  Known changes_to_groups(std::size_t input) {
    const std::optional<mart::Dating>& dating = layer_.inputs()[input].dating;
    const auto image_of = [&](const DateSet& days) {
      return dating ? dating->map.image(days) : days.empty() ? days : DateSet::everything();
    };
    const Posting& below = evaluation_.posting_of(input);
    approach_.rebuilt.add(image_of(below.rebuilt_days()));
    const DateSet dates = image_of(below.changed_days());
    return {{input, {}, dates, dates.intersection(request_.dates_behind(request_.work.dates))}};
  }

  bool can_take(std::size_t input, const std::vector<Known>& taken) {
    const bool is_linear = layer_.inputs()[input].is_linear;
    if (reliance_ == Reliance::full) return is_linear || evaluation_.anchors().has_anchor(input);
    return is_linear && layer_.is_proved(input) &&
           std::ranges::none_of(taken, [&](const Known& other) {
             return layer_.can_meet(other.change.input, input);
           });
  }

  void rebuild(const Known& known, const std::vector<Change>& all) {
    const Change& change = known.change;
    approach_.rebuilt.add(has_dates(change.input) ? change.dates
                                                  : evaluation_.dates_reached(change, all));
    for (const mart::PendingMark* cause : known.causes) approach_.rebuilt_in_mart.add(cause->dates);
  }

  void add_if_needed(Known& known) {
    const DateSet open = request_.kept.without(approach_.rebuilt);
    Change& change = known.change;
    change.dates = change.dates.intersection(open);
    change.likely_dates = change.likely_dates.intersection(open);
    if (change.dates.empty()) return;
    if (layer_.is_proved(change.input)) {
      change.marks.clear();
      for (const mart::PendingMark* cause : known.causes) {
        if (!dates_of(change.input, *cause).intersection(open).empty())
          change.marks.push_back(&cause->mark);
      }
    }
    approach_.changes.push_back(std::move(change));
  }

  Evaluation& evaluation_;
  const Layer& layer_;
  const Request& request_;
  Reliance reliance_;
  Approach approach_;
};

}  // namespace

Approach take_approach(Evaluation& evaluation, const Request& request,
                       const std::function<bool(const Approach&)>& apply) {
  for (const Reliance reliance : {Reliance::full, Reliance::plain}) {
    if (!request.may_use_copies) break;
    Approach approach = Chooser{evaluation, request, reliance}.choose();
    if (apply(approach)) return approach;
    pg::report(DEBUG1, "a rebuild is estimated to be cheaper than applying the changed rows");
  }
  Approach approach = Chooser{evaluation, request, Reliance::none}.choose();
  apply(approach);
  return approach;
}

}  // namespace late_arrival::delta
