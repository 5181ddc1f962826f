// The two gates between PostgreSQL's errors and C++ exceptions.
//
// ereport(ERROR) jumps past destructors, and an exception must not cross a C frame.  So every
// entry from the server passes through enter(), and every call into the server that may fail
// passes through call().  Code inside call() keeps its locals trivially destructible.
//
// An Error is only ever caught where a transaction or subtransaction is about to abort.  That
// abort releases locks, snapshots, SPI and settings, so destructors skip such work while an
// exception is in flight: see Cleanup.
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
  // Whether it came of waiting for a lock, and so says nothing about the work itself.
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
// Describes the exception being handled.  Null means that memory ran out.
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
// The same, but a transient error says nothing about the work, so it is thrown instead.
std::optional<Error> attempt(const std::function<void()>& body);

// Sends a message below ERROR.
void report(int level, const std::string& message, const std::string& detail = {},
            const std::string& hint = {});

// Sends an error below ERROR, with its SQLSTATE, detail, hint, context and location.  `preface`
// goes before its message.
void report(int level, const std::string& preface, const Error& error);

// Says at DEBUG1 that a run took a shortcut, for those who wonder why it was fast or slow.
inline void report_shortcut(const char* which) {
  if (message_level_is_interesting(DEBUG1)) report(DEBUG1, fmt::format("shortcut: {}", which));
}

inline void check_for_interrupts() {
  if (INTERRUPTS_PENDING_CONDITION()) call(ProcessInterrupts);
}

// Lets a destructor hand something back to the server, unless an abort is about to do so.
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
