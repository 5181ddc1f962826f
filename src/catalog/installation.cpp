#include "catalog/installation.hpp"

#include "catalog/set_up_cache.hpp"
#include "catalog/store.hpp"
#include "pg/table.hpp"

extern "C" {
#include "access/genam.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
}

namespace late_arrival::catalog::installation {
namespace {

constexpr std::string_view kLibraryVersion = LATE_ARRIVAL_VERSION;

Oid extension() { return pg::call(get_extension_oid, "late_arrival", true); }

std::string installed_version() {
  const pg::OpenTable extensions{ExtensionRelationId, AccessShareLock};
  return pg::call([&] {
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
                CStringGetDatum("late_arrival"));
    SysScanDesc scan =
        systable_beginscan(extensions.get(), ExtensionNameIndexId, true, nullptr, 1, &key);
    const char* version = "";
    if (HeapTuple tuple = systable_getnext(scan)) {
      bool is_null = false;
      version = TextDatumGetCString(heap_getattr(tuple, Anum_pg_extension_extversion,
                                                 RelationGetDescr(extensions.get()), &is_null));
    }
    systable_endscan(scan);
    return version;
  });
}

}  // namespace

bool is_installed() { return OidIsValid(extension()); }

bool is_current() { return installed_version() == kLibraryVersion; }

bool is_running_script() { return creating_extension && CurrentExtensionObject == extension(); }

std::optional<pg::Error> version_mismatch() {
  if (is_current()) return std::nullopt;
  return pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   "late_arrival is waiting for ALTER EXTENSION late_arrival UPDATE"}
      .detail(fmt::format("This database has version {}, and the library has version {}.",
                          installed_version(), kLibraryVersion))
      .hint(
          "Run that command as a superuser, or install the newer library if it is the one that is "
          "behind. Writes are recorded meanwhile.");
}

void require_ready(const char* function) {
  pg::require_writable(function);
  if (const std::optional<pg::Error> mismatch = version_mismatch())
    throw pg::Error{mismatch->data()};
}

bool is_active() { return !store::read_set_up("SELECT FROM activation LIMIT 1").empty(); }

void activate() { store::run("INSERT INTO activation (activated_at) VALUES (now())"); }

// Every script that pg_dump writes begins by turning check_function_bodies off.
bool is_restoring() { return !check_function_bodies && !is_active(); }

bool is_empty() { return store::run("SELECT FROM known_table LIMIT 1").empty(); }

bool has_current_data() {
  return !store::run("SELECT FROM data_version WHERE version = $1", kLibraryVersion).empty();
}

void mark_data_as_current() {
  store::run(R"(
      WITH earlier AS (DELETE FROM data_version) INSERT INTO data_version (version) VALUES ($1))",
             kLibraryVersion);
}

}  // namespace late_arrival::catalog::installation
