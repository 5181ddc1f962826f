#include "pg/error.hpp"

#include <new>

extern "C" {
#include "utils/resowner.h"
}

namespace late_arrival::pg {
namespace {

// An error must outlive the contexts and subtransactions that it unwinds.
MemoryContext error_home() {
  return TopTransactionContext != nullptr ? TopTransactionContext : TopMemoryContext;
}

void* allocate(std::size_t size) {
  void* memory = MemoryContextAllocExtended(error_home(), size,
                                            MCXT_ALLOC_NO_OOM | MCXT_ALLOC_ZERO | MCXT_ALLOC_HUGE);
  if (memory == nullptr) throw std::bad_alloc{};
  return memory;
}

char* keep(const std::string& text) {
  auto* copy = static_cast<char*>(allocate(text.size() + 1));
  text.copy(copy, text.size());
  return copy;
}

// Kept apart from run_guarded() so that no local with a destructor shares a frame with sigsetjmp.
[[gnu::noinline]] ErrorData* catch_error(void (*body)(void*), void* closure) {
  MemoryContext caller = CurrentMemoryContext;
  ErrorData* volatile failure = nullptr;
  PG_TRY();
  {
    enter([&] { body(closure); });
  }
  PG_CATCH();
  {
    MemoryContextSwitchTo(error_home());
    failure = CopyErrorData();
    FlushErrorState();
    MemoryContextSwitchTo(caller);
  }
  PG_END_TRY();
  return failure;
}

}  // namespace

Error::Error(int sqlstate, const std::string& message, std::source_location where)
    : data_{static_cast<ErrorData*>(allocate(sizeof(ErrorData)))} {
  data_->elevel = ERROR;
  data_->sqlerrcode = sqlstate;
  data_->message = keep(message);
  data_->filename = where.file_name();
  data_->lineno = static_cast<int>(where.line());
  data_->funcname = where.function_name();
}

Error&& Error::detail(const std::string& text) && {
  data_->detail = keep(text);
  return std::move(*this);
}

Error&& Error::hint(const std::string& text) && {
  data_->hint = keep(text);
  return std::move(*this);
}

bool Error::is_transient() const {
  return is_lock_conflict() || sqlstate() == ERRCODE_QUERY_CANCELED ||
         sqlstate() == ERRCODE_T_R_SERIALIZATION_FAILURE || sqlstate() == ERRCODE_OUT_OF_MEMORY ||
         sqlstate() == ERRCODE_DISK_FULL;
}

std::string Error::summary() const {
  return data_->detail == nullptr ? what() : fmt::format("{}: {}", what(), data_->detail);
}

void detail::run_guarded(void (*body)(void*), void* closure) {
  if (ErrorData* failure = catch_error(body, closure)) throw Error{failure};
}

ErrorData* detail::current_failure() noexcept {
  try {
    try {
      throw;
    } catch (const Error& error) {
      return error.data();
    } catch (const std::bad_alloc&) {
      return nullptr;
    } catch (const std::exception& error) {
      return Error{ERRCODE_INTERNAL_ERROR, error.what()}.data();
    } catch (...) {
      return Error{ERRCODE_INTERNAL_ERROR, "unknown C++ exception"}.data();
    }
  } catch (...) {
    return nullptr;
  }
}

void detail::raise(ErrorData* failure) {
  if (failure == nullptr) {
    ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
  }
  // Only an error that the server raised has assoc_context set.  It already has its CONTEXT lines,
  // so it is rethrown as it is.  ThrowErrorData() collects those lines for an error of ours.
  if (failure->assoc_context != nullptr) ReThrowError(failure);
  ThrowErrorData(failure);
  pg_unreachable();
}

std::optional<Error> caught(const std::function<void()>& body) {
  ErrorData* failure = nullptr;
  try {
    body();
    return std::nullopt;
  } catch (...) {
    failure = detail::current_failure();
  }
  if (failure == nullptr) failure = catch_error([](void*) { detail::raise(nullptr); }, nullptr);
  return Error{failure};
}

std::optional<Error> in_subtransaction(const std::function<void()>& body) {
  MemoryContext context = CurrentMemoryContext;
  ResourceOwner owner = CurrentResourceOwner;
  call(BeginInternalSubTransaction, nullptr);
  MemoryContextSwitchTo(context);

  std::optional<Error> failure = caught([&] {
    body();
    call(ReleaseCurrentSubTransaction);
  });
  if (failure) call(RollbackAndReleaseCurrentSubTransaction);
  MemoryContextSwitchTo(context);
  CurrentResourceOwner = owner;
  return failure;
}

std::optional<Error> attempt(const std::function<void()>& body) {
  std::optional<Error> failure = in_subtransaction(body);
  if (failure && failure->is_transient()) throw Error{failure->data()};
  return failure;
}

void attempt_and_undo(const std::function<void()>& body) {
  attempt([&] {
    body();
    throw Error{ERRCODE_TRIGGERED_ACTION_EXCEPTION, "work was undone on purpose"};
  });
}

void report(int level, const std::string& message, const std::string& detail,
            const std::string& hint) {
  call([&] {
    ereport(level, errmsg_internal("%s", message.c_str()),
            detail.empty() ? 0 : errdetail_internal("%s", detail.c_str()),
            hint.empty() ? 0 : errhint("%s", hint.c_str()));
  });
}

void report(int level, const std::string& preface, const Error& error) {
  ErrorData whole = *error.data();
  whole.elevel = level;
  whole.message = keep(fmt::format("{}: {} (SQLSTATE {})", preface, error.what(),
                                   unpack_sql_state(error.sqlstate())));
  call(ThrowErrorData, &whole);
}

}  // namespace late_arrival::pg
