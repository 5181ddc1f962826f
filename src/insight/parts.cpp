#include "insight/parts.hpp"

namespace late_arrival::insight {

namespace {

constexpr std::size_t kMostAmountColumns = 3;

}  // namespace

Html nothing(std::string_view why) { return Html{R"(<p class="empty">{}</p>)", why}; }

Html table(const std::vector<TableHeading>& headings, const Html& rows) {
  Html cells;
  for (const TableHeading& heading : headings)
    cells.add(R"(<th class="{}">{}</th>)", heading.is_number ? "number" : "", heading.text);
  return Html{"<div class=\"scroll\"><table><thead><tr>{}</tr></thead>\n{}</table></div>", cells,
              rows};
}

Html note_if_cut(std::size_t shown, std::int64_t total, std::string_view view) {
  if (total <= static_cast<std::int64_t>(shown)) return {};
  return Html{"<p>This lists {} of {}. <code>late_arrival.{}</code> has all.</p>", shown,
              label::whole(total), view};
}

std::vector<std::string> moved_in(const Fields& impact, const Measures& measures) {
  std::vector<std::string> names = measures.additive();
  std::erase_if(names, [&](const std::string& name) {
    return !impact.contains(name) || measures.style(name).shows_as_zero(impact.at(name).text);
  });
  return names;
}

Html changes(const Fields& impact, const Measures& measures) {
  Html lines;
  for (const std::string& name : moved_in(impact, measures)) {
    lines.add(R"(<div class="change"><span>{}</span> <b>{}</b></div>)", name,
              measures.style(name).change(impact.at(name).text));
  }
  return lines;
}

std::vector<TableHeading> and_amounts(std::vector<TableHeading> headings,
                                      const Measures& measures) {
  if (measures.additive().size() > kMostAmountColumns) {
    headings.push_back({"Amount", true});
  } else {
    for (const std::string& name : measures.additive()) headings.push_back({name, true});
  }
  return headings;
}

Html amount_cells(const Fields& impact, const Measures& measures) {
  if (measures.additive().size() > kMostAmountColumns)
    return Html{"<td>{}</td>", changes(impact, measures)};
  Html cells;
  for (const std::string& name : measures.additive()) {
    cells.add(R"(<td class="number"><b>{}</b></td>)",
              impact.contains(name) ? measures.style(name).change(impact.at(name).text) : "");
  }
  return cells;
}

std::string keys(const Fields& fields) {
  return join(fields, ", ", [](const auto& field) {
    return fmt::format("{}: {}", field.first, field.second.text);
  });
}

std::string signer(const Signature& signature) {
  if (signature.login.empty()) return signature.role;
  return fmt::format("{} (login {})", signature.role, signature.login);
}

}  // namespace late_arrival::insight
