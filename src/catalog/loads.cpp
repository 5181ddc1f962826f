#include "catalog/loads.hpp"

#include "catalog/store.hpp"
#include "pg/query.hpp"

namespace late_arrival::catalog::loads {
namespace {

enum StateColumn : std::uint8_t { kWhose, kTime, kPosition, kNames, kTimes, kPositions };

std::vector<pg::Column> state_columns(const pg::Column& whose) {
  return {whose,
          {"version", TIMESTAMPTZOID},
          {"sequence", TEXTOID},
          {"older_columns", TEXTARRAYOID},
          {"older_versions", TIMESTAMPTZARRAYOID},
          {"older_sequences", TEXTARRAYOID}};
}

KeyState state_in(const TupleTableSlot& row) {
  KeyState state{{pg::get<pg::Instant>(row, kTime), pg::get<std::string>(row, kPosition)}};
  if (row.tts_isnull[kNames]) return state;
  const auto names = pg::get<std::vector<std::string>>(row, kNames);
  const auto times = pg::get<std::vector<pg::Instant>>(row, kTimes);
  const auto positions = pg::get<std::vector<std::string>>(row, kPositions);
  KeyState::ByColumn& older = state.older_columns.emplace();
  for (std::size_t i = 0; i < names.size(); ++i) older[names[i]] = {times.at(i), positions.at(i)};
  return state;
}

}  // namespace

void take_turn(TableId target) {
  store::run_at(pg::HeldSnapshot::of_transaction(), R"(
      INSERT INTO load_target (target_id) VALUES ($1) ON CONFLICT (target_id) DO UPDATE SET target_id = $1)",
                target);
}

// If the stored time is over a day in the future, it was a mistake, and must not block every later
// snapshot.
bool record_snapshot(TableId target, pg::Instant taken_at) {
  return store::run(R"(
      UPDATE load_target SET snapshot_taken_at = $2
      WHERE target_id = $1
        AND (snapshot_taken_at IS NULL OR snapshot_taken_at <= $2
             OR $2 <= clock_timestamp() AND snapshot_taken_at > clock_timestamp() + interval '1 day'))",
                    target, taken_at)
             .processed() > 0;
}

std::string last_snapshot_time(TableId target) {
  return store::run("SELECT snapshot_taken_at::text FROM load_target WHERE target_id = $1", target)
      .scalar<std::string>();
}

KeyStates::KeyStates(TableId target)
    : target_{target},
      asked_{"asked", {{"number", INT8OID}, {"key", TEXTOID}}},
      found_{"found", state_columns({"number", INT8OID})},
      changed_{"changed", state_columns({"key", TEXTOID})} {}

void KeyStates::ask_for(pg::Value key) const { asked_.add(asked_.size(), key); }

// The plan is not kept, since the best one depends on the size of the batch.
void KeyStates::look_up() {
  const char* sql = R"(
      SELECT a.number, k.version, k.sequence, k.older_columns, k.older_versions, k.older_sequences
      FROM asked a JOIN row_version k ON k.target_id = $1 AND k.key = a.key ORDER BY 1)";
  const pg::AsRole as_owner{store::owner()};
  pg::stream({sql, pg::HeldSnapshot::latest().get(), false, {&asked_}},
             std::array{pg::to_value(target_)},
             [&](const TupleTableSlot& row) { found_.add_row(pg::values_of(row)); });
  next_found_ = reader_.emplace(found_.store(), found_.columns()).next();
}

std::optional<KeyState> KeyStates::next() {
  if (!reader_) {
    const pg::ContextSwitch outliving_the_key{context_};
    look_up();
  }
  const std::int64_t number = next_asked_++;
  if (next_found_ == nullptr) return std::nullopt;
  pg::call(slot_getallattrs, next_found_);
  if (pg::get<std::int64_t>(*next_found_, kWhose) != number) return std::nullopt;
  KeyState state = state_in(*next_found_);
  const pg::ContextSwitch outliving_the_key{context_};
  next_found_ = reader_->next();
  return state;
}

void KeyStates::set(pg::Value key, const KeyState& state) const {
  const Version& newest = state.newest;
  if (!state.older_columns)
    return changed_.add(key, newest.time, newest.position, pg::Value{}, pg::Value{}, pg::Value{});
  std::vector<std::string> names;
  std::vector<pg::Instant> times;
  std::vector<std::string> positions;
  for (const auto& [name, version] : *state.older_columns) {
    names.push_back(name);
    times.push_back(version.time);
    positions.push_back(version.position);
  }
  changed_.add(key, newest.time, newest.position, names, times, positions);
}

void KeyStates::write() const {
  if (changed_.size() == 0) return;
  store::run_over(changed_, R"(
      INSERT INTO row_version (target_id, key, version, sequence, older_columns, older_versions,
                               older_sequences)
      SELECT $1, * FROM changed
      ON CONFLICT (target_id, key) DO UPDATE
      SET version = excluded.version, sequence = excluded.sequence,
          older_columns = excluded.older_columns, older_versions = excluded.older_versions,
          older_sequences = excluded.older_sequences)",
                  target_);
}

void follow_column(TableId target, const std::string& from, const std::string& to) {
  store::run(R"(
      UPDATE row_version SET older_columns = array_replace(older_columns, $2, $3)
      WHERE target_id = $1 AND $2 = ANY (older_columns))",
             target, from, to);
}

void forget_positions(TableId target) {
  store::run(R"(
      UPDATE row_version
      SET sequence = '',
          older_sequences = CASE WHEN older_columns IS NOT NULL
                                 THEN array_fill(''::text, ARRAY[cardinality(older_columns)]) END
      WHERE target_id = $1)",
             target);
}

void forget_versions(TableId target) {
  store::run("DELETE FROM row_version WHERE target_id = $1", target);
}

void forget(TableId target) {
  store::run("DELETE FROM load_target WHERE target_id = $1", target);
  forget_versions(target);
}

}  // namespace late_arrival::catalog::loads
