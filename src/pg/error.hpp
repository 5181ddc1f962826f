// src/pg wraps PostgreSQL's C interface so that C++ can use it safely.  It knows nothing of marts.
//
// The main difficulty is errors.  ereport(ERROR) is a longjmp, which skips destructors, and a C++
// exception must not cross a C frame.  This file has the two gates that convert between them:
//
//   enter()   wraps every entry from the server, and turns an exception into ereport(ERROR)
//   call()    wraps every call into the server that may fail, and turns its error into an Error
//
// Say a SQL function, which SQL_FUNCTION wraps in enter(), holds a std::vector and does this:
//
//   pg::call(get_namespace_oid, "no_such_schema", false);
//
// The server raises error 3F000.  call() catches it and throws an Error, and unwinding frees the
// vector.  enter() then raises the original error again, with its SQLSTATE, detail and hint.
//
// Two rules follow.  Code inside call() must have no locals with destructors, since a longjmp may
// still skip those.  And an Error may be handled only where a transaction or subtransaction is
// about to abort.  The abort releases locks, snapshots, SPI and settings, so destructors skip that
// work while an exception is in flight: see Cleanup.
//
// The other files:
//
//   postgres, memory, private_errors        common headers, memory contexts, hiding error text
//   function, trigger, background           entry points: SQL functions, triggers and workers
//   datum, numeric, time_zone, sha256       values
//   json, flat_json, packing, form,         rows as jsonb, as portable text and as bytes
//     row_format
//   sql, operators, session                 SQL text: running it, writing it, and as which role
//   query, nodes, exact_rows, pushdown      query trees: reading, planning and running them
//   table, table_cache, statistics          what the catalogs say about a table
//   index_scan, table_scan, table_writer,   reading, writing and sorting rows without SQL
//     table_rewrite, sorter
#pragma once

#include <exception>
#include <optional>
#include <source_location>
#include <string>
#include <type_traits>
#include <utility>

#include "core/text.hpp"
#include "pg/postgres.hpp"

namespace late_arrival::pg {

// An error of ours, or one that the server raised.  Its text lives until the transaction ends.
class Error : public std::exception {
 public:
  Error(int sqlstate, const std::string& message,
        std::source_location where = std::source_location::current());
  explicit Error(ErrorData* raised) : data_{raised} {}

  Error&& detail(const std::string& text) &&;
  Error&& hint(const std::string& text) &&;

  [[nodiscard]] const char* what() const noexcept override { return data_->message; }
  [[nodiscard]] int sqlstate() const { return data_->sqlerrcode; }
  // Whether it is a lock timeout or a deadlock, and so says nothing about the work itself.
  [[nodiscard]] bool is_lock_conflict() const {
    return sqlstate() == ERRCODE_LOCK_NOT_AVAILABLE || sqlstate() == ERRCODE_T_R_DEADLOCK_DETECTED;
  }
  // Whether the same work may well succeed if it is tried again: it was cancelled, lost a race
  // with another transaction, or ran out of memory or disk.
  [[nodiscard]] bool is_transient() const;
  // The message and the detail on one line.
  [[nodiscard]] std::string summary() const;
  [[nodiscard]] ErrorData* data() const { return data_; }

 private:
  ErrorData* data_;
};

namespace detail {

void run_guarded(void (*body)(void*), void* closure);
// Converts the exception that is being handled.  Null means that memory ran out.
ErrorData* current_failure() noexcept;
[[noreturn]] void raise(ErrorData* failure);

template <typename Body>
void guarded(Body body) {
  run_guarded([](void* closure) { (*static_cast<Body*>(closure))(); }, &body);
}

}  // namespace detail

// The outward gate: calls into the server, and turns its error into an Error.
template <typename Function, typename... Arguments>
auto call(Function&& function, Arguments... arguments) {
  using Result = decltype(function(arguments...));
  if constexpr (std::is_void_v<Result>) {
    detail::guarded([&] { function(arguments...); });
  } else {
    static_assert(std::is_trivially_destructible_v<Result>);
    Result result{};
    detail::guarded([&] { result = function(arguments...); });
    return result;
  }
}

// The inward gate: runs our code for the server, and raises what it throws once the stack has
// unwound.
template <typename Body>
auto enter(Body&& body) {
  ErrorData* failure = nullptr;
  try {
    return body();
  } catch (...) {
    failure = detail::current_failure();
  }
  detail::raise(failure);
}

// Runs `body`, and returns whatever it throws as an Error.  The caller must then roll back.
std::optional<Error> caught(const std::function<void()>& body);

// Runs `body` in a subtransaction.  If it fails, its work is rolled back and the error returned.
std::optional<Error> in_subtransaction(const std::function<void()>& body);
// Like in_subtransaction(), for work that has a fallback.  A transient error is thrown instead of
// returned, because it does not show that the work is impossible.
std::optional<Error> attempt(const std::function<void()>& body);
// Like attempt(), but rolls back after a success too, which releases the locks that `body` took.
void attempt_and_undo(const std::function<void()>& body);

// Sends a message at a level below ERROR, such as NOTICE or WARNING.
void report(int level, const std::string& message, const std::string& detail = {},
            const std::string& hint = {});

// Reports a caught error at a level below ERROR, with its SQLSTATE, detail, hint, context and
// location.  `preface` goes before its message.
void report(int level, const std::string& preface, const Error& error);

// Says at DEBUG1 that a run took a shortcut, for those who wonder why it was fast or slow.
inline void report_shortcut(const char* which) {
  if (message_level_is_interesting(DEBUG1)) report(DEBUG1, fmt::format("shortcut: {}", which));
}

inline void check_for_interrupts() {
  if (INTERRUPTS_PENDING_CONDITION()) call(ProcessInterrupts);
}

// A member for a class whose destructor releases a resource of the server's.  `cleanup_(f, x)`
// calls f(x) when the scope ends normally.  During unwinding it does nothing, because the abort
// that follows releases the resource.
class Cleanup {
 public:
  Cleanup() = default;
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;

  template <typename Function, typename... Arguments>
  void operator()(Function&& function, Arguments... arguments) const {
    if (std::uncaught_exceptions() == in_flight_) call(function, arguments...);
  }

 private:
  int in_flight_ = std::uncaught_exceptions();
};

}  // namespace late_arrival::pg
