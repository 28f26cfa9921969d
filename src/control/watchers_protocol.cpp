#include "control/watchers_protocol.h"

#include "base/codec.h"

namespace stage::control {
namespace {

template <typename Enum>
void write(Encoder& out, Enum value) {
  out.number(static_cast<uint64_t>(value));
}

Decoder body_of(const Message& message, std::string_view name) {
  if (message.size() != 2 || message[0] != name) Decoder::malformed();
  return Decoder(message[1]);
}

}  // namespace

Message encode_notice(Notice::Kind kind, uint64_t number, std::span<const observe::Event> events) {
  Message message{"notice", ""};
  Encoder out(message[1]);
  write(out, kind);
  out.number(number);
  for (const observe::Event& event : events) {
    out.number(event.time_ms);
    out.text(event.path);
    write(out, event.op);
    write(out, event.outcome);
    write(out, event.first);
    out.text(event.rule);
    out.number(event.pid);
    out.text(event.program);
  }
  return message;
}

Notice decode_notice(const Message& message) {
  Decoder in = body_of(message, "notice");
  Notice notice{in.choice(Notice::Kind::denied), in.number()};
  while (!in.at_end()) {
    notice.events.push_back({static_cast<int64_t>(in.number()), std::string(in.text()),
                             in.choice(observe::Op::fallocate), in.choice(observe::Outcome::denied),
                             in.choice(observe::First::change), std::string(in.text()), static_cast<int>(in.number()),
                             std::string(in.text())});
  }
  if (notice.kind == Notice::Kind::question && notice.events.empty()) Decoder::malformed();
  return notice;
}

Message encode_answer(const Answer& answer) {
  Message message{"answer", ""};
  Encoder out(message[1]);
  out.number(answer.question);
  write(out, answer.choice);
  return message;
}

Answer decode_answer(const Message& message) {
  Decoder in = body_of(message, "answer");
  return {in.number(), in.choice(Choice::rule)};
}

}  // namespace stage::control
