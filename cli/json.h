#pragma once

#include "base/json_writer.h"
#include "cli/output.h"

namespace stage::cli {

// JSON as a verb's result, on standard output.
inline JsonWriter json_output(JsonWriter::Layout layout = JsonWriter::Layout::indented) {
  return JsonWriter(print, layout);
}

}  // namespace stage::cli
