#include "pg/sql.hpp"

#include <unordered_map>
#include <unordered_set>

#include "pg/memory.hpp"
#include "pg/query.hpp"
#include "pg/session.hpp"

extern "C" {
#include "executor/spi.h"
#include "utils/ruleutils.h"
}

namespace late_arrival::pg {
namespace {

void check_spi(int status) {
  if (status < 0) throw Error{ERRCODE_INTERNAL_ERROR, SPI_result_code_string(status)};
}

class Connection {
 public:
  Connection() { check_spi(call(SPI_connect)); }
  ~Connection() noexcept(false) { cleanup_(SPI_finish); }

 private:
  Cleanup cleanup_;
};

void register_rows(const Statement& statement) {
  for (const NamedRows* rows : statement.named_rows)
    check_spi(call(SPI_register_relation, rows->as_relation()));
}

SPIPlanPtr plan_of(const Statement& statement, std::span<const Value> parameters) {
  static std::unordered_map<const char*, SPIPlanPtr> kept;
  if (statement.keep_plan) {
    if (const auto found = kept.find(statement.text); found != kept.end()) return found->second;
  }
  const SettingScope reading;
  SettingScope::pin_syntax();
  std::vector<Oid> types;
  for (const Value parameter : parameters) types.push_back(parameter.type);
  SPIPlanPtr plan = call(SPI_prepare_cursor, statement.text, static_cast<int>(types.size()),
                         types.data(), statement.is_generic ? CURSOR_OPT_GENERIC_PLAN : 0);
  if (plan == nullptr) check_spi(SPI_result);
  if (statement.keep_plan) {
    check_spi(call(SPI_keepplan, plan));
    kept.emplace(statement.text, plan);
  }
  return plan;
}

std::vector<Row> copy_rows(const SPITupleTable& table) {
  std::vector<Row> rows;
  rows.reserve(table.numvals);
  for (HeapTuple original : std::span{table.vals, table.numvals}) {
    HeapTuple tuple = call(heap_copytuple, original);
    std::vector<Value> values(table.tupdesc->natts);
    for (int i = 0; i < table.tupdesc->natts; ++i) {
      values[i].type = TupleDescAttr(table.tupdesc, i)->atttypid;
      values[i].datum = heap_getattr(tuple, i + 1, table.tupdesc, &values[i].is_null);
    }
    rows.emplace_back(std::move(values));
  }
  return rows;
}

}  // namespace

TupleDesc describe(const std::vector<Column>& columns) {
  return call([&] {
    TupleDesc description = CreateTemplateTupleDesc(static_cast<int>(columns.size()));
    AttrNumber number = 0;
    for (const Column& column : columns) {
      TupleDescInitEntry(description, ++number, column.name.c_str(), column.type, column.typmod, 0);
      if (OidIsValid(column.collation)) {
        TupleDescInitEntryCollation(description, number, column.collation);
      }
    }
    return description;
  });
}

NamedRows::NamedRows(const char* name, const std::vector<Column>& columns)
    : NamedRows{name, describe(columns)} {}

NamedRows::NamedRows(const char* name, TupleDesc columns)
    : RowWriter{call(tuplestore_begin_heap, false, false, work_mem), columns}, name_{name} {}

EphemeralNamedRelation NamedRows::as_relation() const {
  auto* relation =
      static_cast<EphemeralNamedRelation>(call(palloc0, sizeof(EphemeralNamedRelationData)));
  relation->md.name = call(pstrdup, name_);
  relation->md.tupdesc = columns();
  relation->md.enrtype = ENR_NAMED_TUPLESTORE;
  relation->md.enrtuples = static_cast<double>(estimate_.value_or(size()));
  relation->reldata = store();
  return relation;
}

void NamedRows::for_each(const RowHandler& on_row) const {
  const StoredRows rows{store(), columns()};
  const ScratchContext scratch;
  while (TupleTableSlot* row = rows.next()) {
    call(slot_getallattrs, row);
    const ContextSwitch per_row = scratch.fresh();
    on_row(*row);
  }
}

NamedRows::~NamedRows() noexcept(false) { cleanup_(tuplestore_end, store()); }

StoredRows::StoredRows(Tuplestorestate* store, TupleDesc columns)
    : store_{store}, slot_{call(MakeSingleTupleTableSlot, columns, &TTSOpsMinimalTuple)} {
  if (store == nullptr) return;
  position_ = call(tuplestore_alloc_read_pointer, store, EXEC_FLAG_REWIND);
  call(tuplestore_select_read_pointer, store, position_);
  call(tuplestore_rescan, store);
}

StoredRows::~StoredRows() noexcept(false) { cleanup_(ExecDropSingleTupleTableSlot, slot_); }

TupleTableSlot* StoredRows::next() const {
  if (store_ == nullptr) return nullptr;
  check_for_interrupts();
  call(tuplestore_select_read_pointer, store_, position_);
  return call(tuplestore_gettupleslot, store_, true, false, slot_) ? slot_ : nullptr;
}

const char* lasting(const std::string& text) {
  static std::unordered_set<std::string> texts;
  return texts.insert(text).first->c_str();
}

std::string collation_name(Oid collation) { return call(generate_collation_name, collation); }

Result execute(const Statement& statement, std::span<const Value> parameters) {
  std::vector<Datum> datums;
  std::string nulls;
  for (const Value parameter : parameters) {
    datums.push_back(parameter.datum);
    nulls.push_back(parameter.is_null ? 'n' : ' ');
  }

  MemoryContext caller = CurrentMemoryContext;
  const Connection connection;
  register_rows(statement);
  check_spi(call(SPI_execute_snapshot, plan_of(statement, parameters), datums.data(), nulls.c_str(),
                 statement.snapshot, InvalidSnapshot, false, true, 0L));

  const ContextSwitch in_caller{caller};
  return {SPI_tuptable != nullptr ? copy_rows(*SPI_tuptable) : std::vector<Row>{},
          static_cast<std::int64_t>(SPI_processed)};
}

void stream(const Statement& statement, std::span<const Value> parameters,
            const RowHandler& on_row) {
  RowReceiver receiver{on_row};
  SPIExecuteOptions options{};
  options.read_only = true;
  options.dest = receiver.get();
  options.params = call(makeParamList, static_cast<int>(parameters.size()));
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    options.params->params[i] = {parameters[i].datum, parameters[i].is_null, PARAM_FLAG_CONST,
                                 parameters[i].type};
  }

  const Connection connection;
  register_rows(statement);
  SPIPlanPtr plan = plan_of(statement, parameters);
  call(PushActiveSnapshot, statement.snapshot);
  check_spi(call(SPI_execute_plan_extended, plan, &options));
  call(PopActiveSnapshot);
}

std::string quoted(const std::string& identifier) {
  return call(quote_identifier, identifier.c_str());
}

std::string quoted(const std::string& schema, const std::string& name) {
  return fmt::format("{}.{}", pg::quoted(schema), pg::quoted(name));
}

std::string quoted_list(const std::vector<std::string>& identifiers) {
  return join(identifiers, ", ", [](const std::string& name) { return pg::quoted(name); });
}

std::string column_definition(const Column& column) {
  std::string text = fmt::format("{} {}", pg::quoted(column.name),
                                 call(format_type_extended, column.type, column.typmod,
                                      FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
  if (OidIsValid(column.collation) && column.collation != call(get_typcollation, column.type)) {
    text += fmt::format(" COLLATE {}", collation_name(column.collation));
  }
  return text;
}

}  // namespace late_arrival::pg
