#include "control/protocol.h"
#include "control/watchers_protocol.h"
#include "tests/fuzz/fuzz.h"

namespace stage::fuzz {
namespace {

// What is understood can be said again, and then means the same.
template <typename Decode, typename Encode>
void round_trip(const Message& message, Decode decode, Encode encode) {
  Message once;
  if (!is_accepted([&] { once = encode(decode(message)); })) return;
  expect(encode(decode(once)) == once, "a message survives encoding");
}

void read_as_each_kind(const Message& message) {
  using namespace control;
  expect(decode_message(encode_message(message)) == message, "fields survive encoding");
  round_trip(message, decode_request, encode_request);
  round_trip(message, decode_info, encode_info);
  round_trip(message, decode_mark, encode_mark);
  round_trip(message, decode_answer, encode_answer);
  round_trip(message, decode_notice,
             [](const Notice& notice) { return encode_notice(notice.kind, notice.number, notice.events); });
  is_accepted([&] { unwrap(message); });
}

// The first byte separates the fields, so that a mutation need not keep a length right.
Message split(std::string_view bytes) {
  Message fields(1);
  for (const char byte : bytes.substr(1)) {
    if (byte == bytes.front()) {
      fields.emplace_back();
    } else {
      fields.back() += byte;
    }
  }
  return fields;
}

}  // namespace
}  // namespace stage::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace stage;
  const std::string_view bytes = fuzz::bytes_of(data, size);
  Message message;
  if (fuzz::is_accepted([&] { message = decode_message(bytes); })) fuzz::read_as_each_kind(message);
  if (!bytes.empty()) fuzz::read_as_each_kind(fuzz::split(bytes));
  return 0;
}
