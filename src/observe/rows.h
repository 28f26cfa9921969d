#pragma once

#include <string_view>

#include "observe/counters.h"
#include "store/database.h"

// Reading the catalogue's rows of counters and events.
namespace stage::observe {

// Each is the start of a statement. The counters are at column 4.
constexpr std::string_view kSelectCounters =
    "SELECT path, op, mount, path_id, succeeded, failed, denied, effects, uncertain_effects, bytes_read, "
    "bytes_written, for_writing FROM ";
constexpr std::string_view kSelectEvents =
    "SELECT time_ms, path, op, outcome, first, rule, pid, program, mount FROM event_rows CROSS JOIN paths "
    "USING (path_id) WHERE ";

Counters counters_from(const store::Statement& row, int column);
Op op_from(const store::Statement& row, int column);
// For a row of kSelectEvents.
Event event_from(const store::Statement& row);

}  // namespace stage::observe
