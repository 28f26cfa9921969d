#pragma once

#include <string>
#include <string_view>

// A bundle's `record_sha256` is the SHA-256 of all its other members in canonical form: keys in byte order, no white
// space, and only the escapes that JSON demands. So it does not depend on how the file is laid out.
namespace stage::bundle {

constexpr std::string_view kBundleSchema = "stage.run/1";

struct Seal {
  std::string schema;  // the document's `schema`; empty if it has none
  std::string stated;  // the document's own `record_sha256`; empty if it has none
  std::string computed;
};

// Reads the hash that a bundle states, and computes the true one. Throws Error if the text is not a JSON object.
Seal examine_seal(std::string_view bundle);

// Appends `record_sha256` to an object that JsonWriter has written.
void seal(std::string& bundle);
// Returns the hash that seal() has appended, or "" for a draft.
std::string_view seal_of(std::string_view bundle);

}  // namespace stage::bundle
