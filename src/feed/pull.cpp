// A pull reads the origin's recent rows beside the target's, merges the versions of each key with
// what was loaded before, and writes the rows that differ.  A row that the overlap brings again
// equals the target's, so nothing is applied twice.

#include "feed/pull.hpp"

#include <algorithm>

#include "audit/alerts.hpp"
#include "catalog/installation.hpp"
#include "catalog/loads.hpp"
#include "catalog/tables.hpp"
#include "feed/bad_values.hpp"
#include "feed/change_times.hpp"
#include "feed/difference.hpp"
#include "feed/key_merge.hpp"
#include "feed/origin.hpp"
#include "feed/recent_changes.hpp"

namespace late_arrival::feed {
namespace {

Oid target_of(const catalog::Feed& feed) {
  if (const Oid target = catalog::tables::oid_of(feed.target); OidIsValid(target)) return target;
  throw pg::Error{ERRCODE_UNDEFINED_TABLE,
                  fmt::format(R"(target "{}" of feed "{}" was dropped)",
                              catalog::tables::name_of(feed.target).name, feed.name)}
      .hint("Repeat late_arrival.create_feed with the new table, or call late_arrival.drop_feed.");
}

class Pull {
 public:
  Pull(const catalog::Feed& feed, const Mapping& mapping, RecentChanges& changes)
      : feed_{feed},
        mapping_{mapping},
        changes_{changes},
        states_{feed.target},
        difference_{mapping},
        times_{mapping, feed.config.time_zone, changes.time_type()} {}

  Pulled run() {
    const pg::NamedRows sorted{"changes", changes_.columns()};
    changes_.read(sorted, [&](pg::Value key) { states_.ask_for(key); });
    merge(sorted);
    states_.write();

    times_.stated_during([&] {
      result_.deleted = difference_.delete_gone();
      result_.updated = difference_.update_changed();
    });
    result_.inserted = difference_.insert_new();
    result_.watermark = changes_.watermark();
    return result_;
  }

 private:
  void merge(const pg::NamedRows& sorted) {
    const pg::StoredRows rows{sorted.store(), sorted.columns()};
    const pg::ScratchContext scratch;
    const auto next = [&, outer = CurrentMemoryContext]() -> std::optional<Change> {
      TupleTableSlot* row = nullptr;
      {
        const pg::ContextSwitch outliving_the_key{outer};
        row = rows.next();
      }
      if (row == nullptr) return std::nullopt;
      pg::call(slot_getallattrs, row);
      return changes_.change_in(*row);
    };
    for (std::optional<Change> change = next(); change;) {
      const pg::ContextSwitch per_key = scratch.fresh();
      const pg::Value key = pg::to_value(pg::text_in(change->key.datum));
      KeyMerge merge{feed_.config, mapping_, changes_, states_.next(), *change};
      while ((change = next()) && !change->is_newest) merge.add_older(*change);
      note(merge);
      if (const auto state = merge.state_to_store()) states_.set(key, *state);
    }
  }

  void note(const KeyMerge& merge) {
    switch (merge.action()) {
      case Action::insert:
        return difference_.add_new(merge.values());
      case Action::none:
        ++result_.unchanged;
        return;
      case Action::update:
        if (feed_.config.is_partial) {
          difference_.add_partly_changed(merge.values(), merge.is_set());
        } else {
          difference_.add_changed(merge.values());
        }
        break;
      case Action::remove:
        difference_.add_gone(merge.values());
        break;
    }
    times_.add(merge.values(), merge.modified());
  }

  const catalog::Feed& feed_;
  const Mapping& mapping_;
  RecentChanges& changes_;
  catalog::loads::KeyStates states_;
  Difference difference_;
  ChangeTimes times_;
  Pulled result_;
};

void record(const catalog::Feed& feed, const Pulled& pulled, std::int64_t untimed_rows,
            const std::string& run_by) {
  catalog::feeds::record_pull(feed.name, pulled.watermark, run_by,
                              pulled.inserted + pulled.updated + pulled.deleted, untimed_rows);
  // Every pull reads the rows without a time again, so raise an alert only if their number has
  // grown.
  if (untimed_rows <= feed.untimed_rows) return;
  audit::raise(
      {"untimed", feed.target,
       fmt::format("feed \"{}\" has rows with no modification time: they are loaded, except over "
                   "a version that has one",
                   feed.name),
       std::nullopt, untimed_rows});
}

}  // namespace

Pulled pull(const catalog::Feed& feed, const std::string& run_by) {
  const pg::ErrorContext context{fmt::format("pull of feed \"{}\"", feed.name)};
  catalog::loads::take_turn(feed.target);
  const pg::OpenTable target{target_of(feed), RowExclusiveLock};
  const pg::OpenTable origin{origin_of(feed), AccessShareLock};
  require_origin(origin, target.oid());

  const pg::AsRole owner{pg::owner_of(target.oid()), feed.config.time_zone};
  const Mapping mapping{origin, target, feed.config.key};
  mapping.require([&](const pg::TableColumn& column) {
    return std::ranges::count(feed.config.columns, column.name) > 0;
  });
  RecentChanges changes{feed, origin, mapping};
  Pulled pulled;
  naming_bad_value(mapping, changes.condition(), feed.config.date_order, [&] {
    pulled = Pull{feed, mapping, changes}.run();
  });
  record(feed, pulled, changes.untimed_rows(), run_by);
  return pulled;
}

SQL_FUNCTION(pull) {
  catalog::installation::require_ready("late_arrival.pull()");
  const pg::RowWriter result = call.rows();
  const Pulled pulled =
      pull(catalog::feeds::lock_owned(call.required<std::string>(0)), pg::acting_role_name());
  result.add(pulled.inserted, pulled.updated, pulled.deleted, pulled.unchanged, pulled.watermark);
  return pg::kVoid;
}

}  // namespace late_arrival::feed
