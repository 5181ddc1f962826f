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

Error::Error(int sqlstate, const std::string& message)
    : data_{static_cast<ErrorData*>(allocate(sizeof(ErrorData)))} {
  data_->elevel = ERROR;
  data_->sqlerrcode = sqlstate;
  data_->message = keep(message);
}

Error&& Error::detail(const std::string& text) && {
  data_->detail = keep(text);
  return std::move(*this);
}

Error&& Error::hint(const std::string& text) && {
  data_->hint = keep(text);
  return std::move(*this);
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
  // The server's own errors already have their context lines; ours have yet to collect them.
  if (failure->filename != nullptr) ReThrowError(failure);
  failure->filename = __FILE__;
  failure->lineno = __LINE__;
  failure->funcname = __func__;
  ThrowErrorData(failure);
  pg_unreachable();
}

std::optional<Error> attempt(const std::function<void()>& body) {
  MemoryContext context = CurrentMemoryContext;
  ResourceOwner owner = CurrentResourceOwner;
  call(BeginInternalSubTransaction, nullptr);
  MemoryContextSwitchTo(context);

  std::optional<Error> failure;
  try {
    body();
    call(ReleaseCurrentSubTransaction);
  } catch (const Error& error) {
    failure = error;
  }
  if (failure) call(RollbackAndReleaseCurrentSubTransaction);
  MemoryContextSwitchTo(context);
  CurrentResourceOwner = owner;

  if (failure && failure->sqlstate() == ERRCODE_QUERY_CANCELED) throw Error{failure->data()};
  return failure;
}

void report(int level, const std::string& message, const std::string& detail,
            const std::string& hint) {
  call([&] {
    ereport(level, errmsg_internal("%s", message.c_str()),
            detail.empty() ? 0 : errdetail_internal("%s", detail.c_str()),
            hint.empty() ? 0 : errhint("%s", hint.c_str()));
  });
}

}  // namespace late_arrival::pg
