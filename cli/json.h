#pragma once

#include "base/json_writer.h"
#include "cli/output.h"

namespace stage::cli {

// A writer for a verb's JSON result, on standard output.
inline JsonWriter json_output(JsonWriter::Layout layout = JsonWriter::Layout::indented) {
  return JsonWriter(print, layout);
}

}  // namespace stage::cli
