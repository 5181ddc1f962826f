#include "capture/late_batch.hpp"

#include "pg/json.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "utils/syscache.h"
}

namespace late_arrival::capture {
namespace {

constexpr std::string_view kFormatTag = "format 1: ";

[[noreturn]] void refuse_unknown(const char* what, const std::string& name) {
  throw pg::Error{ERRCODE_FEATURE_NOT_SUPPORTED,
                  fmt::format("stored late rows have unknown {} \"{}\"", what, name)}
      .hint("They were written by a newer version of late_arrival. Install that version.");
}

pg::Value next_image(pg::Unpacker& changes, const std::vector<PackedColumn>& columns,
                     const std::vector<pg::JsonEncoder>& encoders, pg::TimeZone& zone) {
  pg::RowValues row;
  if (!unpack_row(changes, columns, row)) return pg::kNullJson;
  pg::JsonObject object;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    object.add(columns[i].name, pg::is_plain(columns[i].form) ? encoders[i].encode(row[i], zone)
                                                              : pg::json_member(row[i]));
  }
  return object.finish();
}

}  // namespace

std::string pack_columns(Oid source, const std::vector<pg::TableColumn>& columns) {
  pg::Packer packed;
  const int16 ever = pg::call([&] {
    HeapTuple entry = SearchSysCache1(RELOID, ObjectIdGetDatum(source));
    if (entry == nullptr) elog(ERROR, "cache lookup failed for relation %u", source);
    const int16 count = reinterpret_cast<Form_pg_class>(GETSTRUCT(entry))->relnatts;
    ReleaseSysCache(entry);
    return count;
  });
  packed.add(fmt::format("{}{}", kFormatTag, ever));
  for (const pg::TableColumn& column : columns) {
    packed.add(column.name);
    packed.add(pg::name_of(pg::form_of(column.type)));
  }
  return std::string{packed.text()};
}

std::vector<PackedColumn> unpack_columns(pg::Value columns) {
  std::vector<PackedColumn> unpacked;
  pg::Unpacker packed{columns};
  const std::string header = packed.next_text();
  const bool is_untagged = header.find_first_not_of("0123456789") == std::string::npos;
  if (!is_untagged && !header.starts_with(kFormatTag)) refuse_unknown("header", header);
  while (!packed.at_end()) {
    const std::string name = packed.next_text();
    const std::string form_name = packed.next_text();
    const std::optional<pg::Form> form = pg::form_named(form_name);
    if (!form) refuse_unknown("type", form_name);
    unpacked.push_back({name, *form});
  }
  return unpacked;
}

void pack_change(const LateChange& change, pg::Packer& changes) {
  changes.add(name_of(change.kind));
  changes.add(number_of(change.date));
  changes.add(number_of(change.arrival));
  changes.add(static_cast<std::int64_t>(change.arrived_at));
}

LateChange unpack_change(pg::Unpacker& changes) {
  const std::string name = changes.next_text();
  const std::optional<ChangeKind> kind = change_kind_named(name);
  if (kind != ChangeKind::late && kind != ChangeKind::updated && kind != ChangeKind::deleted)
    refuse_unknown("class", name);
  return {*kind, clamp_day(changes.next_integer()), clamp_day(changes.next_integer()),
          pg::Instant{changes.next_integer()}};
}

bool unpack_row(pg::Unpacker& changes, const std::vector<PackedColumn>& columns,
                pg::RowValues& row) {
  if (changes.next_integer() == 0) return false;
  row.assign(columns.size(), {});
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].is_wanted) {
      row[i] = changes.next(columns[i].form);
    } else {
      changes.skip();
    }
  }
  return true;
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
