// Reads a jsonb object in place.  A run does this several times for each audit row, where the
// server's iterator and printer would be most of the cost of the hash chain.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "pg/json.hpp"

namespace late_arrival::pg {

class FlatObject {
 public:
  // Nothing unless it is an object whose values are all scalars.
  static std::optional<FlatObject> of(Value json);

  // In the order in which jsonb prints them.
  template <typename OnMember>
  void for_each(const OnMember& on_member) const;

  // Appends the object as jsonb would print it.  If a string in it needs escaping, this appends
  // nothing and gives false.
  bool print(std::string& text) const;

 private:
  explicit FlatObject(const JsonbContainer* object)
      : object_{object}, count_{JsonContainerSize(object)} {}

  // Reads the entry whose data begins at `offset`, and moves `offset` on to the next entry's data.
  [[nodiscard]] JsonbValue value_at(uint32 entry, uint32& offset) const;

  const JsonbContainer* object_;
  uint32 count_;
};

// An object has the entries of all its keys, then those of its values.  See the server's jsonb.h.
template <typename OnMember>
void FlatObject::for_each(const OnMember& on_member) const {
  uint32 key_offset = 0;
  uint32 value_offset = getJsonbOffset(object_, static_cast<int>(count_));
  for (uint32 i = 0; i < count_; ++i) {
    const JsonbValue key = value_at(i, key_offset);
    on_member(string_in(key), value_at(count_ + i, value_offset));
  }
}

}  // namespace late_arrival::pg
