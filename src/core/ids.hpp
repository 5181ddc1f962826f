// The extension's own identifiers.  Unlike OIDs, they survive a dump and a table's replacement.
#pragma once

#include <cstdint>

namespace late_arrival::inline core {

// A table that the extension knows, whether as a source, a mart or a partition of either.
enum class TableId : std::int32_t {};
enum class MarkId : std::int64_t {};
enum class RunId : std::int64_t {};

}  // namespace late_arrival::inline core
