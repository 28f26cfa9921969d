#include "control/watchers_protocol.h"

#include "base/codec.h"
#include "base/fields.h"

namespace stage::observe {

void fields(auto& io, Is<Event> auto& v) {
  io(v.time_ms, v.path, v.op, v.outcome, v.first, v.rule, v.pid, v.program);
}

}  // namespace stage::observe

namespace stage::control {
namespace {

FieldReader body_of(const Message& message, std::string_view name) {
  if (message.size() != 2 || message[0] != name) Decoder::malformed();
  return FieldReader(message[1]);
}

// A FieldReader takes any number for an enumeration, and the other end may be another version of stage.
template <typename Enum>
void require_known(Enum value, Enum last) {
  if (static_cast<uint64_t>(value) > static_cast<uint64_t>(last)) Decoder::malformed();
}

}  // namespace

Message encode_notice(Notice::Kind kind, uint64_t number, std::span<const observe::Event> events) {
  Message message{"notice", ""};
  FieldWriter write(message[1]);
  write(kind, number);
  for (const observe::Event& event : events) write(event);
  return message;
}

Notice decode_notice(const Message& message) {
  FieldReader read = body_of(message, "notice");
  Notice notice;
  read(notice.kind, notice.number);
  require_known(notice.kind, Notice::Kind::denied);
  while (!read.at_end()) {
    observe::Event& event = notice.events.emplace_back();
    read(event);
    require_known(event.op, observe::kLastOp);
    require_known(event.outcome, observe::Outcome::denied);
    require_known(event.first, observe::First::change);
  }
  if (notice.kind == Notice::Kind::question && notice.events.empty()) Decoder::malformed();
  return notice;
}

Message encode_answer(const Answer& answer) {
  Message message{"answer", ""};
  FieldWriter{message[1]}(answer.question, answer.choice);
  return message;
}

Answer decode_answer(const Message& message) {
  uint64_t question = 0;
  uint64_t choice = 0;
  body_of(message, "answer")(question, choice);
  require_known(choice, static_cast<uint64_t>(Choice::rule));
  return {question, static_cast<Choice>(choice)};
}

}  // namespace stage::control
