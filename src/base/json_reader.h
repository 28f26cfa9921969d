#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// Reads JSON as people write it: UTF-8, UTF-16 or UTF-32 with or without a BOM, any line endings, comments (//, /* */,
// #) and trailing commas. At most 1 MiB, nested at most 16 deep. Every failure is a usage error that names file and
// line.
namespace stage {

struct JsonValue {
  enum class Kind { null, boolean, number, string, array, object };

  // Compares the key without regard to case, "-" and "_", so "allowHost" matches "allow_host".
  bool has_key(std::string_view name) const;

  Kind kind = Kind::null;
  int line = 1;                  // where its key is, or else where it starts
  std::string key;               // if it is a member of an object
  std::string text;              // a string's bytes, a number as written, "true" or "false"
  std::vector<JsonValue> items;  // elements or members, in order; a repeated key is there twice
};

// `source` is the name to give in errors.
JsonValue parse_json(std::string_view bytes, std::string_view source);
// Stops reading at the size limit, so an endless pipe or device gives an error and not a hang.
JsonValue read_json(int fd, std::string_view source);
JsonValue read_json_file(const std::string& path);

// "SOURCE:LINE: CAUSE", with exit code 2.
Error json_error(std::string_view source, int line, std::string_view cause, Remedy remedy = {});

}  // namespace stage
