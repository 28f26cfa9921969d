#include "telemetry/reply.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/json_reader.h"
#include "base/text.h"

namespace stage::telemetry {
namespace {

constexpr size_t kLongestMessage = 300;

struct Field {
  uint64_t number = 0;     // if it is a varint
  std::string_view bytes;  // if it is a string or a message
};

std::optional<uint64_t> take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

std::optional<Field> take_value(std::string_view& message, uint64_t wire_type) {
  enum WireType { kVarint = 0, kFixed64 = 1, kWithLength = 2, kFixed32 = 5 };
  std::optional<uint64_t> number;
  if (wire_type == kVarint || wire_type == kWithLength) number = take_varint(message);
  if (wire_type == kFixed64) number = 8;
  if (wire_type == kFixed32) number = 4;
  if (!number) return std::nullopt;
  if (wire_type == kVarint) return Field{.number = *number};
  if (*number > message.size()) return std::nullopt;
  const Field field{.bytes = message.substr(0, *number)};
  message.remove_prefix(*number);
  return field;
}

// Returns a field of a protobuf message by its number, or an empty Field if it is missing.
Field field_of(std::string_view message, uint64_t wanted) {
  while (const auto tag = take_varint(message)) {
    const auto field = take_value(message, *tag & 7);
    if (!field) break;
    if (*tag >> 3 == wanted) return *field;
  }
  return {};
}

// Returns JSON null if the object lacks the member.
JsonValue member_of(const JsonValue& object, std::string_view name) {
  const auto found = std::find_if(object.items.begin(), object.items.end(),
                                  [&](const JsonValue& member) { return member.has_key(name); });
  return found == object.items.end() ? JsonValue() : *found;
}

JsonValue json_or_null(std::string_view body) {
  try {
    return parse_json(body, "the reply");
  } catch (const Error&) {
    return {};
  }
}

std::string shown(std::string_view message) {
  return printable(message.substr(0, kLongestMessage));
}

}  // namespace

PartialSuccess read_partial_success(Encoding encoding, std::string_view body) {
  if (encoding == Encoding::protobuf) {
    const std::string_view partial = field_of(body, 1).bytes;
    return {field_of(partial, 1).number, shown(field_of(partial, 2).bytes)};
  }
  const JsonValue partial = member_of(json_or_null(body), "partial_success");
  const std::string count = member_of(partial, "rejected_log_records").text;
  PartialSuccess result{.message = shown(member_of(partial, "error_message").text)};
  std::from_chars(count.data(), count.data() + count.size(), result.rejected);
  return result;
}

std::string read_status(Encoding encoding, std::string_view body) {
  if (encoding == Encoding::protobuf) return shown(field_of(body, 2).bytes);
  return shown(member_of(json_or_null(body), "message").text);
}

}  // namespace stage::telemetry
