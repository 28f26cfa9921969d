#pragma once

#include <string_view>

#include "observe/counters.h"
#include "store/database.h"

// Reads the catalogue's rows of counters and events.
namespace stage::observe {

// The beginnings of two SQL statements, for the caller to complete. In the first, the counters start at column 4.
constexpr std::string_view kSelectCounters =
    "SELECT path, op, mount, path_id, succeeded, failed, denied, effects, uncertain_effects, bytes_read, "
    "bytes_written, for_writing FROM ";
constexpr std::string_view kSelectEvents =
    "SELECT time_ms, path, op, outcome, first, rule, pid, program, mount FROM event_rows CROSS JOIN paths "
    "USING (path_id) WHERE ";

Counters counters_from(const store::Statement& row, int column);
Op op_from(const store::Statement& row, int column);
// Decodes a row of kSelectEvents.
Event event_from(const store::Statement& row);

}  // namespace stage::observe
