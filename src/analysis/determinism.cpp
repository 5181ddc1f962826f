#include "analysis/determinism.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>

#include "analysis/clock_words.hpp"
#include "pg/nodes.hpp"
#include "pg/query.hpp"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"
}

namespace late_arrival::analysis {
namespace {

using namespace std::string_view_literals;

constexpr std::array kClockFunctions{"now"sv, "transaction_timestamp"sv, "statement_timestamp"sv,
                                     "clock_timestamp"sv, "timeofday"sv};

// Built-in functions that are STABLE only for the settings that a run pins, or for the locale.
constexpr std::array kFormatters{
    "anytextcat"sv, "array_to_json"sv, "array_to_string"sv, "concat"sv,         "concat_ws"sv,
    "convert"sv,    "convert_from"sv,  "convert_to"sv,      "format"sv,         "length"sv,
    "money"sv,      "numeric"sv,       "quote_literal"sv,   "quote_nullable"sv, "row_to_json"sv,
    "textanycat"sv, "to_char"sv,       "to_date"sv,         "to_json"sv,        "to_jsonb"sv,
    "to_number"sv,  "to_timestamp"sv,  "make_timestamptz"sv};

[[noreturn]] void refuse(const std::string& mart, const char* dependency, const std::string& detail,
                         const std::string& hint) {
  throw pg::Error{ERRCODE_FEATURE_NOT_SUPPORTED,
                  fmt::format("mart \"{}\" cannot depend on {}", mart, dependency)}
      .detail(detail)
      .hint(hint);
}

[[noreturn]] void refuse_clock(const std::string& mart, const std::string& what) {
  refuse(mart, "the clock",
         fmt::format("Its query uses {}, so its result changes when no row does.", what),
         "Remove the condition and apply it in a view over the mart.");
}

bool is_date_or_time(Oid type) {
  return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

bool reads_clock(Oid function, std::string_view name) {
  // With one argument, age() counts from today.  A time of day takes today's offset.
  return std::ranges::count(kClockFunctions, name) > 0 || function == F_AGE_TIMESTAMP ||
         function == F_AGE_TIMESTAMPTZ || function == F_TIMEZONE_TEXT_TIMETZ ||
         function == F_TIMETZ_TIME;
}

bool reads_only_pinned_settings(Oid function, std::string_view name) {
  if (std::ranges::count(kFormatters, name) > 0 || name.starts_with("json")) return true;
  Oid* types = nullptr;
  int count = 0;
  pg::call(get_func_signature, function, &types, &count);
  return !name.starts_with("pg_") && std::any_of(types, types + count, is_date_or_time);
}

void check_function(Oid function, const std::string& mart) {
  const char volatility = pg::call(func_volatile, function);
  if (volatility == PROVOLATILE_IMMUTABLE) return;

  const std::string name = pg::call(get_func_name, function);
  if (function >= FirstUnpinnedObjectId) {
    refuse(mart, "a function that is not IMMUTABLE",
           fmt::format("Its query calls {}(), whose result may change when no row does.", name),
           "Declare the function IMMUTABLE if it is, or join the tables that it reads.");
  }
  if (reads_clock(function, name)) refuse_clock(mart, name + "()");
  if (volatility == PROVOLATILE_STABLE && reads_only_pinned_settings(function, name)) return;
  refuse(mart, "a function whose result varies",
         fmt::format("Its query calls {}(), whose result may change when no row does.", name),
         "Call it in a view over the mart, or store its result in the source.");
}

// CREATE AGGREGATE marks every aggregate IMMUTABLE, whatever it is made of.
void check_parts_of_aggregate(Oid function, const std::string& mart) {
  if (function < FirstUnpinnedObjectId) return;
  const auto parts = pg::call([&]() -> std::array<Oid, 6> {
    HeapTuple entry = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(function));
    if (entry == nullptr) return {};
    const auto* form = reinterpret_cast<Form_pg_aggregate>(GETSTRUCT(entry));
    const std::array found{form->aggtransfn,  form->aggfinalfn,     form->aggcombinefn,
                           form->aggmtransfn, form->aggminvtransfn, form->aggmfinalfn};
    ReleaseSysCache(entry);
    return found;
  });
  for (const Oid part : parts) {
    if (OidIsValid(part)) check_function(part, mart);
  }
}

void check_literal(const std::string& text, Oid type, const std::string& mart) {
  if (const std::optional<std::string> word = clock_word_in(text, type))
    refuse_clock(mart, fmt::format("'{}'", *word));
}

// The expression that a cast or a COLLATE clause is applied to.  Null for any other node.
Node* operand_of_cast(Node* node) {
  if (const auto* cast = NODE_AS(RelabelType, node)) return pg::as_node(cast->arg);
  if (const auto* cast = NODE_AS(CoerceViaIO, node)) return pg::as_node(cast->arg);
  if (const auto* cast = NODE_AS(CoerceToDomain, node)) return pg::as_node(cast->arg);
  if (const auto* cast = NODE_AS(ArrayCoerceExpr, node)) return pg::as_node(cast->arg);
  if (const auto* clause = NODE_AS(CollateExpr, node)) return pg::as_node(clause->arg);
  const auto* call = NODE_AS(FuncExpr, node);
  const bool is_cast = call != nullptr && (call->funcformat == COERCE_EXPLICIT_CAST ||
                                           call->funcformat == COERCE_IMPLICIT_CAST);
  return is_cast ? pg::as_node(linitial(call->args)) : nullptr;
}

// Unlike a literal, 'now'::text::date is read each time that the query runs.  So is
// '{now}'::text[]::date[].
void check_conversion(Node* conversion, const std::string& mart) {
  Node* operand = conversion;
  while (Node* inner = operand_of_cast(operand)) operand = inner;
  const Const* input = NODE_AS(Const, operand);
  if (input == nullptr || input->constisnull) return;
  const char* text = pg::call([&] {
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(input->consttype, &output, &is_varlena);
    return OidOutputFunctionCall(output, input->constvalue);
  });
  check_literal(text, pg::type_of(conversion), mart);
}

List* functions_called_by(Node* node) {
  List* functions = NIL;
  const auto collect = [](Oid function, void* found) {
    *static_cast<List**>(found) = lappend_oid(*static_cast<List**>(found), function);
    return false;
  };
  // Conversions through text are left out: they depend on the pinned formats.
  if (!IsA(node, CoerceViaIO)) {
    pg::call(check_functions_in_node, node, +collect, static_cast<void*>(&functions));
  }
  return functions;
}

void check_keyword(const SQLValueFunction& keyword, const std::string& mart) {
  switch (keyword.op) {
    case SVFOP_CURRENT_DATE:
      refuse_current_date(mart);
    case SVFOP_CURRENT_TIMESTAMP:
    case SVFOP_CURRENT_TIMESTAMP_N:
      refuse_clock(mart, "CURRENT_TIMESTAMP");
    default:
      if (keyword.type != NAMEOID) refuse_clock(mart, "the current time");
      refuse(mart, "the connection", "Its query asks for the current role, database or schema.",
             "Ask for it in a view over the mart.");
  }
}

}  // namespace

void refuse_current_date(const std::string& mart) {
  refuse(mart, "the clock", "Its query uses CURRENT_DATE, so its result changes when no row does.",
         "Use it only to bound the mart's own date, as in sold_on > current_date - 30, or apply it "
         "in a view over the mart.");
}

void require_deterministic(Query* query, const std::string& mart) {
  for (Node* node : pg::all_nodes(query)) {
    for (const Oid function : pg::oids_of(functions_called_by(node))) {
      check_function(function, mart);
      check_parts_of_aggregate(function, mart);
    }
    if (IsA(node, CoerceViaIO) || IsA(node, ArrayCoerceExpr)) check_conversion(node, mart);
    if (const auto* keyword = NODE_AS(SQLValueFunction, node)) check_keyword(*keyword, mart);
    if (IsA(node, TableSampleClause)) {
      refuse(mart, "a sample", "TABLESAMPLE picks other rows when they move on disk.",
             "Pick rows by a hash of their key.");
    }
    if (const Var* column = NODE_AS(Var, node); column != nullptr && column->varattno < 0) {
      refuse(mart, "system columns", "They change when a row is moved, frozen or restored.",
             "Use the table's own columns.");
    }
    if (const Query* level = NODE_AS(Query, node); level != nullptr && level->rowMarks != NIL) {
      refuse(mart, "row locks", "FOR UPDATE and FOR SHARE would make writers wait for a run.",
             "Remove the locking clause.");
    }
  }
}

// The raw tree has each string without its quotes and escapes, and the query has the type that it
// was read as.  Both give its position in the text.  Analysis alters the raw tree that it is given,
// so the text is parsed again.
void require_no_clock_literals(Query* query, const std::string& text, const std::string& mart) {
  std::map<int, const char*> strings;
  for (Node* node : pg::all_raw_nodes(linitial_node(RawStmt, pg::parse(text))->stmt)) {
    const auto* written = NODE_AS(A_Const, node);
    if (written != nullptr && !written->isnull && written->location >= 0 &&
        IsA(&written->val, String)) {
      strings.emplace(written->location, written->val.sval.sval);
    }
  }
  for (Node* node : pg::all_nodes(query)) {
    const Const* literal = NODE_AS(Const, node);
    if (literal == nullptr) continue;
    if (const auto written = strings.find(literal->location); written != strings.end())
      check_literal(written->second, literal->consttype, mart);
  }
}

}  // namespace late_arrival::analysis
