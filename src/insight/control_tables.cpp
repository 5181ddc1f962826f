#include "insight/control_tables.hpp"

#include "insight/parts.hpp"

namespace late_arrival::insight {
namespace {

// Three cells: when, who and why.
Html signature_cells(const Signature& signature) {
  return Html{R"(<td class="brief">{}<small>run {}</small></td><td>{}</td><td>{}</td>)",
              signature.at, signature.run, signer(signature), signature.reason};
}

Html small(std::string_view text) {
  return text.empty() ? Html{} : Html{"<small>{}</small>", text};
}

Html held_total_row(const std::string& mart, std::string_view place, const HeldTotal& held,
                    const Outline& outline) {
  const Html name{"<td>{}{}</td>", mart, small(place)};
  if (held.rows == 0) return Html{"<tr>{}<td colspan=\"3\">nothing held</td></tr>\n", name};
  const Html total = outline.why_no_totals.empty()
                         ? changes(held.impact, outline.measures)
                         : small(fmt::format("no total: {}", outline.why_no_totals));
  return Html{"<tr>{}<td>{}{}</td><td class=\"number\">{}</td><td>{}</td></tr>\n",
              name,
              outline.name_of(held.days),
              small(outline.count(held.dates)),
              label::whole(held.rows),
              total};
}

std::string detail(const Decision& decision, const std::string& name) {
  const auto found = decision.details.find(name);
  return found == decision.details.end() ? "" : found->second.text;
}

Html decided(const Decision& decision, const Outline& outline) {
  if (decision.action == "waive") return Html{"<b>Waived</b>"};
  if (decision.action == "reopen") return Html{"<b>Reopened</b>"};
  if (decision.action == "carry_forward")
    return Html{"<b>Carried forward</b>{}", small("to " + outline.name_of(decision.post_on))};
  const std::string origin = detail(decision, "cascade_from");
  return Html{"<b>Released</b>{}", small(origin.empty() ? "" : "with " + origin)};
}

// "revenue 70.00 (within 0.01), n 1"
std::string stated(const StatedTotal& total, const Measures& measures) {
  return join(measures.in_order(total.totals), ", ", [&](const std::string& name) {
    std::string text = fmt::format("{} {}", name, measures.plain(name, total.totals.at(name)));
    if (total.tolerance.contains(name))
      text += fmt::format(" (within {})", measures.plain(name, total.tolerance.at(name)));
    return text;
  });
}

// Describes a run that is neither a close nor a decision, such as a rename or an archiving.
std::string described(const Decision& run, const Outline& outline) {
  if (run.action == "expect") {
    const std::string which =
        fmt::format("Control total for {}{}", outline.name_of(run.days),
                    run.scope.empty() ? "" : fmt::format(" ({})", keys(run.scope)));
    const std::string before = stated(run.before, outline.measures);
    if (run.after.totals.empty()) return fmt::format("{} removed; it was {}", which, before);
    return fmt::format("{} changed from {} to {}", which, before,
                       stated(run.after, outline.measures));
  }
  if (run.action == "rename") {
    // For a column of an enum type, it is the labels that have new names.
    return "Renamed " + join(run.renames, ", ", [](const auto& names) {
             const auto& [column, renamed] = names;
             return renamed.text.starts_with('{')
                        ? fmt::format("labels of {}: {}", column, renamed.text)
                        : fmt::format("{} to {}", column, renamed.text);
           });
  }
  if (run.action == "set_approvers")
    return run.names.empty() ? "Approvers removed" : "Approvers set: " + run.names;
  if (run.action == "archive") {
    return fmt::format("Audit through run {} moved to {} (rows: {})", detail(run, "through_run"),
                       detail(run, "table"), label::NumberStyle{0}.plain(detail(run, "rows")));
  }
  if (run.action == "alter")
    return run.names.empty() ? "Table changed other than by a run" : "Table lost " + run.names;
  if (run.action == "drop") return "Table dropped";
  if (run.action == "forget") return "Closes, holds and control totals forgotten";
  return run.action;
}

// One column of a mart row with two values to compare: published and actual, or expected and
// actual.
struct Compared {
  std::string measure;
  std::string first;
  std::string second;
  std::string difference;
};

// A table row for each compared column.  The cells `before` and `after` go on the first row only.
Html comparison(const Html& before, const std::vector<Compared>& lines, const Html& after) {
  Html rows;
  for (const Compared& line : lines) {
    const bool is_first = &line == &lines.front();
    rows.add(R"(<tr>{}<td>{}</td><td class="number">{}</td><td class="number">{}</td>)"
             R"(<td class="number"><b>{}</b></td>{}</tr>)",
             is_first ? before : Html{R"(<td colspan="2"></td>)"}, line.measure, line.first,
             line.second, line.difference, is_first ? after : Html{});
  }
  return Html{"<tbody class=\"group\">{}</tbody>\n", rows};
}

// The columns in which a held row differs.  A sum or a count also shows the amount that is held.
// Other columns, such as an average, show only their two values.
std::vector<Compared> differing_columns(const HeldRow& row, const Measures& measures) {
  const Fields published = row.published.value_or(Fields{});
  const Fields actual = row.actual.value_or(Fields{});
  Fields all = actual;
  all.insert(published.begin(), published.end());
  all.insert(row.impact.begin(), row.impact.end());

  std::vector<Compared> lines;
  for (const std::string& name : measures.in_order(all)) {
    const Field missing{"NULL"};
    const Field& was = published.contains(name) ? published.at(name) : missing;
    const Field& is = actual.contains(name) ? actual.at(name) : missing;
    const bool has_amount = measures.is_additive(name) && row.impact.contains(name);
    const bool has_moved =
        has_amount && !measures.style(name).shows_as_zero(row.impact.at(name).text);
    if (row.published.has_value() == row.actual.has_value() && was == is && !has_moved) continue;
    lines.push_back({name, row.published ? measures.plain(name, was) : "no row",
                     row.actual ? measures.plain(name, is) : "no row",
                     has_amount ? measures.style(name).change(row.impact.at(name).text) : ""});
  }
  if (lines.empty())
    lines.push_back({"", row.published ? "a row" : "no row", row.actual ? "a row" : "no row", ""});
  return lines;
}

std::vector<Compared> checked_columns(const ControlTotal& total, const Measures& measures) {
  std::vector<Compared> lines;
  for (const std::string& name : measures.in_order(total.expected)) {
    const Field& expected = total.expected.at(name);
    const Field actual = total.actual.contains(name) ? total.actual.at(name) : Field{};
    const std::string difference =
        expected.is_number && actual.is_number
            ? measures.style(name).change((Amount{actual.text} - Amount{expected.text}).digits)
            : "";
    lines.push_back(
        {name, measures.plain(name, expected), measures.plain(name, actual), difference});
  }
  return lines;
}

}  // namespace

Html closes_section(const Figures& figures) {
  const Closing& closing = figures.closing;
  Html html;
  if (!closing.approvers.empty())
    html.add("<p>Only members of <b>{}</b> may close, reopen or decide.</p>", closing.approvers);

  Html rows;
  for (const Close& close : figures.closes.rows) {
    rows.add(
        R"(<tr><td class="brief"><b>{}</b>{}</td>{}<td><code class="digest">{}</code></td></tr>)"
        "\n",
        label::date(close.through),
        small(close.reopened_from ? "later reopened from " + label::date(*close.reopened_from)
                                  : ""),
        signature_cells(close.signature), close.digest);
  }
  html.add("{}{}",
           figures.closes.total == 0
               ? nothing("No close has been recorded.")
               : table({{"Through"}, {"Closed at"}, {"By"}, {"Reason"}, {"Digest"}}, rows),
           note_if_cut(figures.closes, "closes"));
  if (!closing.audit_digest.empty()) {
    html.add(R"(<p>The audit's digest now is <code id="digest">{}</code>. With any digest on this
page, <code>late_arrival.verify_audit</code> checks that the history up to it is unchanged.</p>)",
             closing.audit_digest);
  }
  return html;
}

Html held_totals_section(const Figures& figures) {
  Html html;
  if (figures.held.rows == 0 && figures.underneath.empty()) {
    html = nothing(figures.has_unreadable_underneath ? "Nothing is held in this mart."
                                                     : "Nothing is held.");
  } else {
    Html rows = held_total_row(figures.heading.mart, "", figures.held, figures.outline);
    for (const MartUnderneath& below : figures.underneath)
      rows.add("{}", held_total_row(below.name, "underneath", below.held, below.outline));
    html.add(
        "<p>Differences that wait for a decision, and are not in the published figures.{}</p>{}",
        figures.underneath.empty()
            ? ""
            : " What a mart underneath holds does not reach this one until it is released there.",
        table({{"Mart"}, {"Dates"}, {"Rows", true}, {"Held total", true}}, rows));
  }
  if (figures.has_unreadable_underneath) {
    html.add(R"(<p class="problem">This mart is built on a mart that {} may not read.
Whatever is held there is not shown.</p>)",
             figures.heading.made_by);
  }
  return html;
}

Html decisions_section(const Figures& figures) {
  const Outline& outline = figures.outline;
  Html rows;
  for (const Decision& decision : figures.decisions.rows) {
    rows.add("<tr><td>{}</td><td>{}{}</td>{}{}</tr>\n", decided(decision, outline),
             outline.name_of(decision.days), small(keys(decision.scope)),
             signature_cells(decision.signature), amount_cells(decision.impact, outline.measures));
  }
  Html html{"{}{}",
            figures.decisions.total == 0
                ? nothing("Nothing has been released, waived, carried forward or reopened.")
                : table(and_amounts({{"Decision"}, {"Dates"}, {"At"}, {"By"}, {"Reason"}},
                                    outline.measures),
                        rows),
            note_if_cut(figures.decisions, "runs")};
  if (figures.other_changes.total == 0) return html;

  Html others;
  for (const Decision& run : figures.other_changes.rows)
    others.add("<tr><td>{}</td>{}</tr>\n", described(run, outline), signature_cells(run.signature));
  html.add("{}{}", table({{"Other change"}, {"At"}, {"By"}, {"Reason"}}, others),
           note_if_cut(figures.other_changes, "runs"));
  return html;
}

Html adjustments_section(const Figures& figures) {
  const Adjustments& adjustments = figures.adjustments;
  const Outline& outline = figures.outline;
  Html rows;
  for (const Adjustment& entry : adjustments.latest.rows) {
    const std::string treatment =
        entry.post_on ? "Booked on " + outline.name_of(entry.post_on) : "Waived";
    rows.add("<tr><td class=\"brief\">{}</td><td>{}{}</td><td>{}</td>{}</tr>\n",
             outline.name_of(entry.date), treatment, entry.is_reversal ? ": reversal" : "",
             entry.run, amount_cells(entry.impact, outline.measures));
  }
  const auto add_total = [&](std::string_view name, const Fields& total) {
    if (total.empty() || !outline.why_no_totals.empty()) return;
    rows.add(R"(<tr class="total"><td colspan="3">{}</td>{}</tr>)", name,
             amount_cells(total, outline.measures));
  };
  add_total("Carried forward, net", adjustments.carried);
  add_total("Waived, net", adjustments.waived);
  return Html{"<p>Differences that were settled without changing the closed figures.</p>{}{}",
              table(and_amounts({{"Belongs to"}, {"Treatment"}, {"Run"}}, outline.measures), rows),
              note_if_cut(adjustments.latest, "adjustments")};
}

Html control_totals_section(const Figures& figures) {
  const Listing<ControlTotal>& totals = figures.control_totals.listed;
  Html rows;
  for (const ControlTotal& total : totals.rows) {
    Html result{"<td>not checked</td>"};
    if (total.matches)
      result =
          *total.matches ? Html{"<td>matches</td>"} : Html{R"(<td class="wrong">differs</td>)"};
    rows.add("{}", comparison(Html{R"(<td class="brief">{}</td><td>{}</td>)",
                                   figures.outline.name_of(total.date), keys(total.scope)},
                              checked_columns(total, figures.outline.measures), result));
  }
  return Html{"<p>Figures from outside, beside what the mart's query gives now.</p>{}{}",
              table({{figures.outline.heading()},
                     {"Scope"},
                     {"Column"},
                     {"Expected", true},
                     {"Actual", true},
                     {"Difference", true},
                     {"Result"}},
                    rows),
              note_if_cut(totals, "control_totals")};
}

Html held_rows_section(const Figures& figures) {
  Html rows;
  for (const HeldRow& row : figures.held_rows.rows) {
    rows.add("{}", comparison(Html{R"(<td class="brief">{}</td><td>{}</td>)",
                                   figures.outline.name_of(row.date), keys(row.grain)},
                              differing_columns(row, figures.outline.measures), {}));
  }
  const Html caveat = figures.adjustments.latest.total == 0
                          ? Html{}
                          : Html{"<p>What was waived or carried forward is no longer held.</p>"};
  return Html{"{}{}{}", caveat,
              table({{figures.outline.heading()},
                     {"Row"},
                     {"Column"},
                     {"Published", true},
                     {"Actual", true},
                     {"Held", true}},
                    rows),
              note_if_cut(figures.held_rows, "held")};
}

}  // namespace late_arrival::insight
