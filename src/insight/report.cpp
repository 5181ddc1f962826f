// report(): reads the interface's own views as the caller, so it can show nothing that they hide.

#include <array>

#include "catalog/marts.hpp"
#include "insight/page.hpp"
#include "pg/session.hpp"
#include "pg/table.hpp"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace late_arrival::insight {
namespace {

constexpr int kMostHeldRows = 100;
constexpr int kMostRestatements = 5;

std::string utf8(const std::string& text) {
  // Such a database promises nothing about its bytes, and converting would refuse bad ones.
  if (GetDatabaseEncoding() == PG_SQL_ASCII) return text;
  return pg::call(pg_server_to_any, text.c_str(), static_cast<int>(text.size()), PG_UTF8);
}

std::string text_in(const pg::Row& row, std::size_t column) {
  return utf8(row.optional<std::string>(column).value_or(""));
}

double float_in(const pg::Row& row, std::size_t column) {
  return DatumGetFloat8(row.get<pg::Value>(column).datum);
}

// SQL for a jsonb object's entries that meet a condition, as a list.
std::string entries_of(std::string_view object, std::string_view condition,
                       std::string_view value = "left(value, 200)") {
  return fmt::format(
      "(SELECT string_agg(key || ': ' || coalesce({}, 'NULL'), ', ' ORDER BY key) "
      "FROM jsonb_each_text({}) WHERE {})",
      value, object, condition);
}

std::string impact_entries() {
  return entries_of("impact", "value ~ '[^0.]'", R"(regexp_replace(value, '^(?=[0-9])', '+'))");
}

class Reader {
 public:
  explicit Reader(const catalog::Mart& mart) : mart_{mart} {
    pg::SettingScope::pin_search_path();
    pg::SettingScope::pin_formats(mart.config.time_zone);
    // Row estimates for these views are guesses, which can make a small query look worth compiling.
    pg::SettingScope::set("jit", "off");
  }

  [[nodiscard]] Figures figures() const {
    Figures figures = health();
    figures.sources = sources();
    figures.impacts = impacts();
    figures.dates = dates();
    figures.held = held();
    figures.restatements = restatements();
    return figures;
  }

 private:
  // $1 is the table.
  [[nodiscard]] pg::Result select(const std::string& query, Oid table) const {
    return pg::execute({query.c_str(), snapshot_.get()},
                       std::array{pg::Value{REGCLASSOID, ObjectIdGetDatum(table), false}});
  }
  [[nodiscard]] pg::Result select(const std::string& query) const {
    return select(query, mart_.table);
  }

  [[nodiscard]] Figures health() const {
    const pg::Result rows = select(R"(
        SELECT mart::text, state, last_error, to_char(last_run_at, 'YYYY-MM-DD HH24:MI'),
               to_char(statement_timestamp(), 'YYYY-MM-DD HH24:MI'), time_zone
        FROM late_arrival.marts WHERE mart = $1)");
    if (rows.empty()) {
      throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE,
                      fmt::format("mart {} is not visible", mart_.name)}
          .hint("This needs USAGE on its schema, and a transaction that sees its creation.");
    }
    const pg::Row row = rows.front();
    Figures figures;
    figures.mart = text_in(row, 0);
    figures.state = text_in(row, 1);
    figures.last_error = text_in(row, 2);
    figures.last_run_at = row.optional<std::string>(3);
    figures.made_at = text_in(row, 4);
    figures.time_zone = text_in(row, 5);
    return figures;
  }

  [[nodiscard]] std::vector<SourceFigures> sources() const {
    std::vector<SourceFigures> sources;
    for (const pg::Row& found : select(R"(
        SELECT source::oid, source::text, late_after
        FROM late_arrival.mart_sources JOIN late_arrival.sources USING (source)
        WHERE mart = $1 ORDER BY 2)")) {
      const Oid table = found.get<Oid>(0);
      SourceFigures source{text_in(found, 1), found.get<std::int32_t>(2), {}, {}};
      for (const pg::Row& row : select("SELECT arrival_date, row_count, late_count "
                                       "FROM late_arrival.late_rate WHERE source = $1 ORDER BY 1",
                                       table)) {
        source.writes.push_back(
            {row.get<Day>(0), row.get<std::int64_t>(1), row.get<std::int64_t>(2)});
      }
      for (const pg::Row& row :
           select("SELECT lag_days, row_count FROM late_arrival.lag_distribution WHERE source = $1",
                  table)) {
        source.lags.add(row.get<std::int32_t>(0), row.get<std::int64_t>(1));
      }
      sources.push_back(std::move(source));
    }
    return sources;
  }

  // A numeric can be out of a float's range at either end.
  [[nodiscard]] std::vector<MeasureImpact> impacts() const {
    std::vector<MeasureImpact> impacts;
    for (const pg::Row& row : select(R"(
        SELECT measure, business_date, round(least(increase, 1e300), 300)::float8,
               round(greatest(decrease, -1e300), 300)::float8
        FROM late_arrival.restatement_impact
        WHERE mart = $1 AND (increase, decrease) <> (0, 0) ORDER BY 1, 2)")) {
      pg::check_for_interrupts();
      const std::string measure = text_in(row, 0);
      if (impacts.empty() || impacts.back().measure != measure) impacts.push_back({measure, {}});
      if (const BusinessDate date = row.optional<Day>(1); date && is_finite(*date)) {
        impacts.back().days.push_back({*date, float_in(row, 2), float_in(row, 3)});
      } else {
        impacts.back().undated_net += float_in(row, 2) + float_in(row, 3);
      }
    }
    return impacts;
  }

  [[nodiscard]] std::vector<DateStatus> dates() const {
    std::vector<DateStatus> dates;
    for (const pg::Row& row : select(R"(
        SELECT business_date, status, is_pending, is_held, restatements::int8
        FROM late_arrival.date_status WHERE mart = $1 ORDER BY 1)")) {
      dates.push_back({row.optional<Day>(0), row.get<std::string>(1), row.get<bool>(2),
                       row.get<bool>(3), row.get<std::int64_t>(4)});
    }
    return dates;
  }

  // The first `limit` of some rows, each as its business date and four more cells.
  [[nodiscard]] Listing listing(std::string_view cells, std::string_view rows,
                                std::string_view order, int limit) const {
    Listing listing;
    for (const pg::Row& row : select(fmt::format(R"(
        SELECT total, coalesce(business_date::text, 'undated'), {}
        FROM (SELECT *, count(*) OVER () AS total FROM {} ORDER BY {} LIMIT {}) AS r
        ORDER BY {})",
                                                 cells, rows, order, limit, order))) {
      listing.total = row.get<std::int64_t>(0);
      listing.rows.push_back(
          {text_in(row, 1), text_in(row, 2), text_in(row, 3), text_in(row, 4), text_in(row, 5)});
    }
    return listing;
  }

  [[nodiscard]] Listing held() const {
    constexpr std::string_view kDiffers = "published -> key IS DISTINCT FROM actual -> key";
    const auto side = [&](std::string_view name) {
      return fmt::format("CASE WHEN {} IS NULL THEN 'no row' ELSE {} END", name,
                         entries_of(name, kDiffers));
    };
    return listing(fmt::format("{}, {}, {}, {}",
                               entries_of("r.grain", "value IS DISTINCT FROM business_date::text"),
                               side("published"), side("actual"), impact_entries()),
                   "late_arrival.held WHERE mart = $1", "business_date DESC, grain", kMostHeldRows);
  }

  [[nodiscard]] Listing restatements() const {
    return listing(
        fmt::format(
            "to_char(recorded_at, 'YYYY-MM-DD HH24:MI'), run_by::text, left(reason, 500), {}",
            impact_entries()),
        "late_arrival.restatements WHERE mart = $1 AND NOT is_first_publication",
        "run_id DESC, business_date DESC", kMostRestatements);
  }

  const catalog::Mart& mart_;
  pg::SettingScope settings_;
  pg::HeldSnapshot snapshot_ = pg::HeldSnapshot::of_transaction();
};

}  // namespace

SQL_FUNCTION(report) {
  const catalog::Mart mart = catalog::marts::require_readable(call.required<Oid>(0));
  const Figures figures = Reader{mart}.figures();
  return call.result(page(figures).markup());
}

}  // namespace late_arrival::insight
