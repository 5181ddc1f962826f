#include "capture/late_batch.hpp"

#include "pg/json.hpp"
#include "pg/memory.hpp"

namespace late_arrival::capture {
namespace {

constexpr std::string_view kFormatTag = "format 2";

struct PackedColumn {
  std::string name;
  pg::Form form;
};

[[noreturn]] void refuse_unknown(const char* what, const std::string& name) {
  throw pg::Error{ERRCODE_FEATURE_NOT_SUPPORTED,
                  fmt::format("stored late rows have unknown {} \"{}\"", what, name)}
      .hint("They were written by a newer version of late_arrival. Install that version.");
}

// What late_rows shows in place of a value that an update did not change.
JsonbValue left_out_marker() {
  pg::JsonObject marker;
  marker.add("left_out", pg::JsonEncoder{TEXTOID}.encode_as_text(pg::to_value("unchanged")));
  return pg::json_member(marker.finish());
}

pg::Value next_image(pg::Unpacker& changes, const std::vector<PackedColumn>& columns,
                     const std::vector<pg::JsonEncoder>& encoders, pg::TimeZone& zone) {
  if (changes.next_integer() == 0) return pg::kNullJson;
  pg::JsonObject object;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto& [name, form] = columns[i];
    if (changes.skip_left_out()) {
      object.add(name, left_out_marker());
    } else if (pg::is_plain(form)) {
      object.add(name, encoders[i].encode(changes.next(form), zone));
    } else {
      object.add(name, pg::json_member(changes.next(form)));
    }
  }
  return object.finish();
}

std::vector<PackedColumn> unpack_columns(pg::Value columns) {
  std::vector<PackedColumn> unpacked;
  pg::Unpacker packed{columns};
  const std::string header = packed.next_text();
  const bool is_untagged = header.find_first_not_of("0123456789") == std::string::npos;
  if (header != kFormatTag && !is_untagged) refuse_unknown("header", header);
  while (!packed.at_end()) {
    const std::string name = packed.next_text();
    const std::string form_name = packed.next_text();
    const std::optional<pg::Form> form = pg::form_named(form_name);
    if (!form) refuse_unknown("type", form_name);
    unpacked.push_back({name, *form});
  }
  return unpacked;
}

LateChange unpack_change(pg::Unpacker& changes) {
  const std::string name = changes.next_text();
  const std::optional<ChangeKind> kind = change_kind_named(name);
  if (kind != ChangeKind::late && kind != ChangeKind::updated && kind != ChangeKind::deleted)
    refuse_unknown("class", name);
  return {*kind, clamp_day(changes.next_integer()), clamp_day(changes.next_integer()),
          pg::Instant{changes.next_integer()}};
}

}  // namespace

std::string pack_columns(const std::vector<pg::TableColumn>& columns) {
  pg::Packer packed;
  packed.add(kFormatTag);
  for (const pg::TableColumn& column : columns) {
    packed.add(column.name);
    packed.add(pg::name_of(pg::form_of(column.type)));
  }
  return std::string{packed.text()};
}

void pack_change(const LateChange& change, pg::Packer& changes) {
  changes.add(name_of(change.kind));
  changes.add(number_of(change.date));
  changes.add(number_of(change.arrival));
  changes.add(static_cast<std::int64_t>(change.arrived_at));
}

SQL_FUNCTION(unpack_late_rows) {
  const std::vector<PackedColumn> columns = unpack_columns(call.required<pg::Value>(0));
  std::vector<pg::JsonEncoder> encoders;
  encoders.reserve(columns.size());
  for (const PackedColumn& column : columns) encoders.emplace_back(pg::type_with(column.form));
  pg::TimeZone zone = pg::TimeZone::named(call.required<std::string>(2));

  const pg::RowWriter rows = call.rows();
  const pg::ScratchContext scratch;
  for (pg::Unpacker changes{call.required<pg::Value>(1)}; !changes.at_end();) {
    const pg::ContextSwitch per_row = scratch.fresh();
    const LateChange change = unpack_change(changes);
    const auto image = [&](bool exists) {
      return exists ? next_image(changes, columns, encoders, zone) : pg::kNullJson;
    };
    const pg::Value old_row = image(change.has_old_row());
    rows.add(change.date, change.arrived_at,
             static_cast<std::int32_t>(change.arrival - change.date), name_of(change.kind), old_row,
             image(change.has_new_row()));
  }
  return pg::kVoid;
}

}  // namespace late_arrival::capture
