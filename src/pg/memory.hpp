// Memory contexts, as scopes and as a resource for containers.
#pragma once

#include <memory_resource>

#include "pg/error.hpp"

namespace late_arrival::pg {

// Makes a context current until the scope ends.
class ContextSwitch {
 public:
  explicit ContextSwitch(MemoryContext context) : previous_{MemoryContextSwitchTo(context)} {}
  ~ContextSwitch() { MemoryContextSwitchTo(previous_); }
  ContextSwitch(const ContextSwitch&) = delete;
  ContextSwitch& operator=(const ContextSwitch&) = delete;

 private:
  MemoryContext previous_;
};

// A child of the current context, for work that repeats.
class ScratchContext {
 public:
  ScratchContext()
      : context_{call([] {
          return AllocSetContextCreate(CurrentMemoryContext, "late_arrival scratch",
                                       ALLOCSET_DEFAULT_SIZES);
        })} {}
  ~ScratchContext() noexcept(false) { cleanup_(MemoryContextDelete, context_); }

  // Empties the context, and makes it current until the result goes out of scope.
  [[nodiscard]] ContextSwitch fresh() const {
    MemoryContextReset(context_);
    return ContextSwitch{context_};
  }

 private:
  MemoryContext context_;
  Cleanup cleanup_;
};

// Moves a value into a context, which destroys it when it is reset or deleted.
template <typename T>
T* owned_by(MemoryContext context, T value) {
  auto* farewell = static_cast<MemoryContextCallback*>(
      call(MemoryContextAlloc, context, sizeof(MemoryContextCallback)));
  T* owned = new (call(MemoryContextAlloc, context, sizeof(T))) T{std::move(value)};
  farewell->func = [](void* object) { static_cast<T*>(object)->~T(); };
  farewell->arg = owned;
  MemoryContextRegisterResetCallback(context, farewell);
  return owned;
}

// Lets a container's memory show in pg_backend_memory_contexts.
class ContextResource final : public std::pmr::memory_resource {
 public:
  explicit ContextResource(MemoryContext context) : context_{context} {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (alignment > MAXIMUM_ALIGNOF) throw std::bad_alloc{};
    return call(MemoryContextAllocHuge, context_, bytes);
  }
  void do_deallocate(void* memory, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    pfree(memory);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  MemoryContext context_;
};

}  // namespace late_arrival::pg
