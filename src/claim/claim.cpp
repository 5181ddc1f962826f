// Dates for models that do their own MERGE: claim_dates(), its two halves preview_dates() and
// confirm_dates(), and drop_consumer().
//
// A claim acknowledges the marks that the calling statement's snapshot sees, since that statement
// reads the rows.  A newer snapshot would acknowledge changes that the statement never saw.
//
// A preview keeps the dates and marks in memory, and only confirming them writes to the consumer.
// So a model that previews, writes its rows and then confirms loses nothing wherever it stops.

#include "claim/claim.hpp"

#include <map>

#include "analysis/restriction.hpp"
#include "capture/batch.hpp"
#include "capture/watch.hpp"
#include "catalog/claimants.hpp"
#include "catalog/consumers.hpp"
#include "catalog/installation.hpp"
#include "catalog/locks.hpp"
#include "catalog/tables.hpp"
#include "journal/folding.hpp"
#include "journal/journal.hpp"
#include "pg/query.hpp"
#include "update/resume.hpp"

namespace late_arrival::claim {
namespace {

struct Claim {
  DateSet dates;
  // The marks that confirming the claim acknowledges.  Nullopt if there was no work.
  std::optional<std::vector<MarkId>> marks;
  SubTransactionId made_in = GetCurrentSubTransactionId();
  SubTransactionId confirmed_in = InvalidSubTransactionId;
};

// What this transaction has claimed or previewed, by consumer.
std::map<TableId, Claim> claims;

void at_transaction(XactEvent /*event*/, void* /*argument*/) { claims.clear(); }

void at_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId /*parent*/,
                       void* /*argument*/) {
  if (event != SUBXACT_EVENT_ABORT_SUB) return;
  std::erase_if(claims, [&](const auto& claim) { return claim.second.made_in >= id; });
  for (auto& [consumer, claim] : claims) {
    if (claim.confirmed_in >= id) claim.confirmed_in = InvalidSubTransactionId;
  }
}

pg::Error refusal(int sqlstate, const catalog::Source& source, const std::string& why) {
  return pg::Error{
      sqlstate, fmt::format("cannot claim dates of table \"{}\"", pg::name_of(source.table).name)}
      .detail(why);
}

std::optional<TableId> find_consumer(const catalog::Source& source, const std::string& name) {
  for (const catalog::claimants::Claimant& consumer : catalog::claimants::named(name)) {
    if (consumer.source != source.id) continue;
    require_control(consumer, name);
    return consumer.id;
  }
  return std::nullopt;
}

// For a new consumer: whether tidying may have deleted marks that the snapshot cannot see.  It did
// not know of the consumer, so it would not have kept them.
bool was_tidied_since(TableId source, const pg::HeldSnapshot& snapshot) {
  if (!catalog::locks::try_acquire(catalog::locks::Purpose::tidy, source)) return true;
  catalog::locks::release(catalog::locks::Purpose::tidy, source);
  return journal::has_lost_marks_since(source, snapshot);
}

TableId add_consumer(const catalog::Source& source, const std::string& name) {
  constexpr std::size_t kMaxName = 1000;
  if (name.empty() || name.size() > kMaxName) {
    throw refusal(ERRCODE_INVALID_PARAMETER_VALUE, source,
                  "A consumer's name must have 1 to 1000 bytes.")
        .hint("Use the name of the model that claims.");
  }
  const TableId id = catalog::claimants::add(source.id, name);
  catalog::consumers::add(id);
  catalog::marts::set_inputs(id, {source.id});
  return id;
}

// Fails if another claim by this consumer has committed since our snapshot, as when we waited for
// its lock.  Our statement would read older rows, and overwrite that claim's results with them.
void require_latest_claim(const catalog::Source& source, TableId consumer,
                          const pg::HeldSnapshot& snapshot) {
  if (!catalog::consumers::has_run_since(consumer, snapshot)) return;
  throw refusal(ERRCODE_T_R_SERIALIZATION_FAILURE, source,
                "Another claim by this consumer has committed since the statement began.")
      .hint("Retry the transaction.");
}

// Narrows a range of dates, which may be endless, to those that matter: the dates that the source
// has rows for, and those that the consumer was given earlier and so may have rows for.
DateSet dates_in_use(const catalog::Source& source, TableId consumer, const DateSet& dates,
                     const pg::HeldSnapshot& snapshot) {
  DateSet used = catalog::claimants::dates_given_to(consumer);
  const pg::OpenTable table{source.table, AccessShareLock};
  capture::Classifier classifier{source, table};
  const pg::AsRole reader{GetUserId(), source.config.time_zone};
  Query* query = pg::prepare_select(
      fmt::format("SELECT {} FROM {}", pg::quoted(source.config.business_date.value_or("")),
                  pg::name_of(source.table).sql()));
  analysis::restrict_to_dates({{query, 1, source.table},
                               classifier.business.number,
                               classifier.zone,
                               source.config.date_encoding},
                              dates);
  pg::run_select(query, snapshot.get(), [&](TupleTableSlot& row) {
    const BusinessDate date = classifier.date_of({row.tts_values[0], row.tts_isnull[0]});
    if (!used.contains(date)) used.add(date);
  });
  return used.intersection(dates);
}

Claim find_claim(const catalog::Source& source, TableId consumer,
                 const pg::HeldSnapshot& snapshot) {
  const bool is_first =
      !catalog::consumers::position_of(consumer, pg::HeldSnapshot::latest()).last_run_at;
  // This very call may have left marks, by resuming after a restore or mending triggers.
  const journal::Backlog backlog = journal::read(consumer, snapshot.with_own_writes());
  if (backlog.pending.empty() && !is_first) return {};

  DateSet dates;
  DateSet ranges = is_first ? DateSet::everything() : DateSet{};
  for (const journal::Mark& mark : backlog.pending) {
    (!mark.days || mark.days->first == mark.days->last ? dates : ranges).add(mark.dates());
  }
  if (is_first) dates = {};
  if (!ranges.empty()) dates.add(dates_in_use(source, consumer, ranges, snapshot));
  return {dates, backlog.seen};
}

void require_claimable(const catalog::Source& source) {
  if (!pg::can_read_all(GetUserId(), source.table)) {
    throw refusal(ERRCODE_INSUFFICIENT_PRIVILEGE, source, "Permission is denied.")
        .hint("This needs SELECT on the whole table, with no row security in effect.");
  }
  if (source.config.polling) {
    throw refusal(ERRCODE_FEATURE_NOT_SUPPORTED, source, "It is captured by watermark.")
        .hint("Build a mart over it.");
  }
  if (capture::is_being_written(source.id)) {
    throw refusal(ERRCODE_OBJECT_IN_USE, source, "This statement also writes to it.")
        .hint("Claim in a later statement.");
  }
  if (const std::optional<std::string> fault = capture::Watch{source}.mend()) {
    throw refusal(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, source, *fault)
        .hint("Enable the trigger, or repeat the call to late_arrival.track.");
  }
}

// The first call in a transaction finds the dates, and later ones repeat them.
TableId preview(const pg::Call& call) {
  const auto snapshot = pg::HeldSnapshot::of_statement();
  const catalog::Source source = catalog::sources::require_tracked(call.required<Oid>(0));
  const auto name = call.required<std::string>(1);
  const std::optional<TableId> known = find_consumer(source, name);
  if (known && claims.contains(*known)) return *known;

  require_claimable(source);
  update::resume();
  const TableId consumer = known ? *known : add_consumer(source, name);
  catalog::locks::acquire(catalog::locks::Purpose::mart, consumer);
  if (known) require_latest_claim(source, consumer, snapshot);
  claims.emplace(consumer, find_claim(source, consumer, snapshot));
  if (!known && was_tidied_since(source.id, snapshot))
    journal::touch(source.id, DateSet::everything(), ChangeKind::recheck, consumer);
  return consumer;
}

void confirm(TableId consumer) {
  Claim& claim = claims.at(consumer);
  if (!claim.marks || claim.confirmed_in != InvalidSubTransactionId) return;
  catalog::consumers::acknowledge(consumer, *claim.marks, pg::HeldSnapshot::latest());
  catalog::claimants::give(consumer, claim.dates);
  claim.confirmed_in = GetCurrentSubTransactionId();
}

void list_dates(TableId consumer, const pg::RowWriter& rows) {
  const DateSet& dates = claims.at(consumer).dates;
  for (const DayRange range : dates.ranges()) {
    for (Day day = range.first; day <= range.last; day = day + 1) rows.add(day);
  }
  if (dates.has_undated()) rows.add(BusinessDate{});
}

}  // namespace

void watch_transactions() {
  RegisterXactCallback(at_transaction, nullptr);
  RegisterSubXactCallback(at_subtransaction, nullptr);
}

void require_control(const catalog::claimants::Claimant& consumer, const std::string& name) {
  if (consumer.is_own || catalog::tables::is_own(consumer.source)) return;
  throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE,
                  fmt::format("consumer \"{}\" belongs to another role", name)}
      .hint("Choose a name of your own.");
}

bool has_read_dates(TableId consumer) { return claims.contains(consumer); }

void remove_consumer(TableId consumer) {
  catalog::locks::acquire(catalog::locks::Purpose::mart, consumer);
  catalog::claimants::remove(consumer);
  catalog::consumers::remove(consumer);
  catalog::marts::set_inputs(consumer, {});
}

SQL_FUNCTION(claim_dates) {
  catalog::installation::require_ready("late_arrival.claim_dates()");
  const TableId consumer = preview(call);
  confirm(consumer);
  list_dates(consumer, call.rows());
  return pg::kVoid;
}

SQL_FUNCTION(preview_dates) {
  catalog::installation::require_ready("late_arrival.preview_dates()");
  const TableId consumer = preview(call);
  list_dates(consumer, call.rows());
  return pg::kVoid;
}

SQL_FUNCTION(confirm_dates) {
  catalog::installation::require_ready("late_arrival.confirm_dates()");
  const auto name = call.required<std::string>(0);
  for (const catalog::claimants::Claimant& consumer : catalog::claimants::named(name)) {
    if (!has_read_dates(consumer.id)) continue;
    require_control(consumer, name);
    confirm(consumer.id);
  }
  return pg::kVoid;
}

SQL_FUNCTION(drop_consumer) {
  catalog::installation::require_ready("late_arrival.drop_consumer()");
  const catalog::Source source = catalog::sources::require_tracked(call.required<Oid>(0));
  const auto name = call.required<std::string>(1);
  const std::optional<TableId> consumer = find_consumer(source, name);
  if (!consumer) {
    throw pg::Error{ERRCODE_UNDEFINED_OBJECT, fmt::format(R"(table "{}" has no consumer "{}")",
                                                          pg::name_of(source.table).name, name)}
        .hint("The view late_arrival.consumers lists them.");
  }
  remove_consumer(*consumer);
  return pg::kVoid;
}

}  // namespace late_arrival::claim
