#include "pg/operators.hpp"

extern "C" {
#include "access/stratnum.h"
#include "lib/stringinfo.h"
#include "parser/parse_coerce.h"
#include "utils/typcache.h"
}

namespace late_arrival::pg {
namespace {

// InvalidOid if there is none.
Oid equality_between(Oid type, Oid key_type) {
  return call([&] {
    const TypeCacheEntry* key =
        lookup_type_cache(key_type, TYPECACHE_EQ_OPR | TYPECACHE_BTREE_OPFAMILY);
    if (!OidIsValid(key->btree_opf)) return InvalidOid;
    Oid from = getBaseType(type);
    Oid to = getBaseType(key_type);
    // A comparison of dates with timestamps would depend on the zone.
    if (from != to && TypeCategory(to) == TYPCATEGORY_DATETIME) return InvalidOid;
    const Oid direct =
        get_opfamily_member(key->btree_opf, from, key->btree_opintype, BTEqualStrategyNumber);
    if (OidIsValid(direct)) return direct;
    const bool converts =
        can_coerce_type(1, &from, &to, COERCION_IMPLICIT) ||
        (TypeCategory(from) == TYPCATEGORY_STRING && TypeCategory(to) == TYPCATEGORY_STRING);
    return converts ? key->eq_opr : InvalidOid;
  });
}

}  // namespace

std::string type_name(Oid type, int32 typmod) {
  return call(format_type_extended, type, typmod,
              FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
}

std::string converted(const char* alias, const Column& from, const Column& to) {
  int32 typmod = to.typmod;
  Oid source = call(getBaseType, from.type);
  Oid target = call(getBaseTypeAndTypmod, to.type, &typmod);
  if (call(TypeCategory, source) != TYPCATEGORY_STRING &&
      !call(can_coerce_type, 1, &source, &target, COERCION_ASSIGNMENT)) {
    throw Error{ERRCODE_DATATYPE_MISMATCH,
                fmt::format(R"(column "{}" of type {} cannot be converted to type {})", from.name,
                            call(format_type_be, from.type), call(format_type_be, to.type))}
        .hint("Cast it in a view, and pass the view.");
  }
  // An explicit cast to varchar(10) would silently truncate a longer value.
  const TYPCATEGORY category = call(TypeCategory, target);
  if (category == TYPCATEGORY_STRING || category == TYPCATEGORY_BITSTRING ||
      category == TYPCATEGORY_ARRAY)
    typmod = -1;
  return fmt::format("{}.{}::{}", alias, pg::quoted(from.name), type_name(target, typmod));
}

bool can_compare(Oid type, Oid key_type) { return OidIsValid(equality_between(type, key_type)); }

std::string equals(const std::string& left, Oid left_type, const std::string& right,
                   Oid right_type) {
  const Oid equality = equality_between(left_type, right_type);
  if (!OidIsValid(equality)) {
    throw Error{ERRCODE_DATATYPE_MISMATCH,
                fmt::format("cannot compare a key of type {} with one of type {}",
                            call(format_type_be, left_type), call(format_type_be, right_type))}
        .hint("Give both columns the same type.");
  }
  return call([&] {
    StringInfoData text;
    initStringInfo(&text);
    generate_operator_clause(&text, left.c_str(), left_type, equality, right.c_str(), right_type);
    return text.data;
  });
}

}  // namespace late_arrival::pg
