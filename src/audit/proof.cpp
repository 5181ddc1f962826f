// audit_digest() and verify_audit().

#include "audit/proof.hpp"

#include <algorithm>
#include <set>

#include "catalog/installation.hpp"
#include "catalog/store.hpp"

extern "C" {
#include "utils/formatting.h"
}

namespace late_arrival::audit {
namespace {

// Each link is checked against the stored digest of the one before, so one edit is one problem.
void check_links(TableId mart, const History& history, RunId through,
                 const pg::HeldSnapshot& snapshot, std::vector<Problem>& problems) {
  const std::map<RunId, Link> links = links_of(mart, snapshot);
  std::map<RunId, Parts> found = parts_of_runs(mart, snapshot);
  for (const auto& [run, link] : links) found.try_emplace(run);
  const std::optional<ArchiveBoundary> boundary = history.archive_boundary();

  pg::Digest previous{};
  for (auto& [run, parts] : found) {
    if (run > through) return;
    const auto report = [&, run = run](const char* text) { problems.push_back({run, text}); };
    const auto at = links.find(run);
    if (at == links.end()) {
      report("it is not in the chain");
      continue;
    }
    const Link& link = at->second;
    const bool is_archived = boundary && run <= boundary->run;
    const bool may_lack_baseline =
        boundary && (run < boundary->run || std::ranges::count(boundary->earlier, run) > 0);
    if (parts.rows != (is_archived ? pg::Digest{} : link.rows))
      report("its audit rows were changed, added, removed or reordered");
    if (parts.baseline != link.baseline && !(may_lack_baseline && parts.baseline == pg::Digest{}))
      report("its copy of the mart's rows was changed or removed");
    parts.rows = link.rows;
    parts.baseline = link.baseline;
    if (parts.run == pg::Digest{}) {
      report("its row of runs was removed");
    } else if (parts.digest_after(previous) != link.digest) {
      report("its record was changed, or the link before it was changed or removed");
    }
    previous = link.digest;
  }

  const pg::Result count =
      catalog::store::run_at(snapshot, "SELECT runs FROM run_count WHERE mart_id = $1", mart);
  if (problems.empty() && !count.empty() && count.scalar<std::int64_t>() > std::ssize(links))
    problems.push_back({{}, "the last runs were removed"});
}

// The bag has what the audit leads to, less what is really there.
void report_leftovers(RowBag& bag, std::optional<RunId> run, const char* where,
                      std::vector<Problem>& problems) {
  std::set<BusinessDate> dates;
  bag.for_each_left([&](const PastRow& row, std::int64_t /*count*/) { dates.insert(row.date); });
  for (const BusinessDate date : dates) {
    problems.push_back({run, fmt::format("{} other rows {} than the audit leads to", where,
                                         date ? "on " + pg::to_text(*date) : "without a date")});
  }
}

void check_figures(const catalog::Mart& mart, const History& history, RunId through,
                   std::vector<Problem>& problems) {
  const std::vector<Baseline>& baselines = history.baselines();
  const pg::TimeZone zone = pg::TimeZone::named(mart.config.time_zone);
  for (std::size_t i = 1; i < baselines.size() && baselines[i].run <= through; ++i) {
    if (history.starts_afresh(baselines[i].run)) continue;
    RowBag bag{zone};
    history.add_state(bag, baselines[i - 1], baselines[i].run, 1);
    history.add_baseline(bag, baselines[i], -1);
    report_leftovers(bag, baselines[i].run, "after it, the table had", problems);
  }
  if (through != kLastRun) return;
  if (baselines.empty())
    return problems.push_back({{}, "the audit has no copy of the mart's rows"});
  RowBag bag{zone};
  history.add_state(bag, baselines.back(), kLastRun, 1);
  history.add_table(bag, -1);
  report_leftovers(bag, {}, "the table has", problems);
}

// Accepts capitals and white space, which a digest may have gained in a file or an email.
std::string digest_from(const std::string& given) {
  std::string digest = pg::call(asc_tolower, given.c_str(), given.size());
  std::erase_if(digest, [](char it) { return it == ' ' || (it >= '\t' && it <= '\r'); });
  if (digest.size() == 2 * pg::Digest{}.size() &&
      digest.find_first_not_of("0123456789abcdef") == std::string::npos) {
    return digest;
  }
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE, "invalid digest"}
      .detail("A digest has 64 hexadecimal digits.")
      .hint("Give one from late_arrival.audit_digest or late_arrival.closes.");
}

}  // namespace

std::vector<Problem> problems_of(const catalog::Mart& mart, RunId through,
                                 const pg::HeldSnapshot& snapshot) {
  const History history{mart, snapshot};
  std::vector<Problem> problems;
  check_links(mart.id, history, through, snapshot, problems);
  // Records that were tampered with may not even be readable.
  const bool is_whole = problems.empty();
  const std::optional<pg::Error> error =
      pg::attempt([&] { check_figures(mart, history, through, problems); });
  if (error && is_whole) throw pg::Error{error->data()};
  return problems;
}

SQL_FUNCTION(audit_digest) {
  const catalog::Mart mart = catalog::marts::require_readable(call.required<Oid>(0));
  const std::optional<Link> head = head_of(mart.id, pg::HeldSnapshot::of_transaction());
  return call.result(head ? std::optional{pg::in_hex(head->digest)} : std::nullopt);
}

SQL_FUNCTION(verify_audit) {
  const catalog::Mart mart = catalog::marts::require_readable(call.required<Oid>(0));
  std::optional<std::string> digest = call.optional<std::string>(1);
  if (digest) digest = digest_from(*digest);
  if (!is_chained()) {
    throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    fmt::format("audit of mart \"{}\" has no chain yet", mart.name)}
        .detail("It was restored from a dump of version 0.1.0.")
        .hint("Call late_arrival.reconcile() to resume the database.");
  }

  // TRUNCATE and a rewrite would hide the rows from an earlier snapshot.
  pg::with_descendants(mart.table);
  const auto snapshot = pg::HeldSnapshot::of_transaction();
  std::vector<Problem> problems = problems_of(mart, kLastRun, snapshot);
  const auto is_given = [&](const auto& link) { return pg::in_hex(link.second.digest) == digest; };
  if (digest && std::ranges::none_of(links_of(mart.id, snapshot), is_given))
    problems.push_back({{}, "the chain does not pass through the given digest"});

  const pg::RowWriter rows = call.rows();
  for (const Problem& problem : problems) rows.add(problem.run, problem.text);
  return pg::kVoid;
}

}  // namespace late_arrival::audit
