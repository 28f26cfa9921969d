#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace stage::observe {

// Formats a CSV field. It is always quoted, since some spreadsheets split at semicolons. Text that looks like a formula
// gets a leading apostrophe, so that a spreadsheet does not run it.
inline std::string csv_text(std::string_view bytes) {
  const std::string text = printable(bytes);
  const size_t start = text.find_first_not_of(' ');
  const bool is_formula = start != std::string::npos && std::string_view("=+-@").find(text[start]) != std::string::npos;
  std::string field = is_formula ? "\"'" : "\"";
  for (const char byte : text) field.append(byte == '"' ? 2 : 1, byte);
  return field + '"';
}

}  // namespace stage::observe
