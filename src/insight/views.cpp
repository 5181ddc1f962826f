#include "insight/views.hpp"

#include "catalog/installation.hpp"

namespace late_arrival::insight {

Views::Views(const std::string& time_zone) : are_current_{catalog::installation::is_current()} {
  pg::SettingScope::pin_search_path();
  pg::SettingScope::pin_formats(time_zone);
  // Row estimates for these views are guesses, which can make a small query look worth compiling.
  pg::SettingScope::set("jit", "off");
}

Reading try_reading(const std::function<void()>& read) {
  // In milliseconds.  The views wait as long for a locked table.
  constexpr int kPatience = 500;
  std::optional<pg::Error> error;
  if (!pg::unless_locked(kPatience, [&] { error = pg::attempt(read); })) return Reading::locked;
  return error ? Reading::failed : Reading::done;
}

std::string text_in(const pg::Row& row, std::size_t column) {
  return utf8(row.optional<std::string>(column).value_or(""));
}

Fields fields_in(const pg::Row& row, std::size_t column) {
  return fields_of(row.get<pg::Value>(column));
}

std::string minute_of(std::string_view time) {
  return fmt::format("to_char({}, 'YYYY-MM-DD HH24:MI')", time);
}

std::string total_impact_of(std::string_view from) {
  return fmt::format(R"(
      (SELECT jsonb_object_agg(key, total)
       FROM (SELECT key, sum(value::numeric) AS total
             FROM (SELECT impact FROM {}) AS impacts, jsonb_each_text(impact)
             GROUP BY key) AS totals))",
                     from);
}

std::string signature_columns(std::string_view at, std::string_view role, std::string_view login) {
  return fmt::format("run_id, {}, {}::text, {}::text, left(reason, 500)", minute_of(at), role,
                     login);
}

Signature signature_in(const pg::Row& row) {
  Signature signature{row.get<std::int64_t>(0), text_in(row, 1), text_in(row, 2), text_in(row, 3),
                      text_in(row, 4)};
  if (signature.login == signature.role) signature.login.clear();
  return signature;
}

}  // namespace late_arrival::insight
