#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/socket.h"
#include "observe/counters.h"

// What a server and a `stage watch` say to each other once the "watch" request has been answered.
namespace stage::control {

// A message from the server to a watcher.
struct Notice {
  enum class Kind : uint8_t {
    events,
    dropped,   // `number` events did not reach this watcher
    question,  // `number` identifies the question; there is an event for each of its rules
    allowed,   // this and `denied` give the outcome of the question `number`
    denied,
  };

  Kind kind = Kind::events;
  uint64_t number = 0;
  std::vector<observe::Event> events;
};

enum class Choice : uint8_t { no, once, file, rule };

// A watcher's reply to a question.
struct Answer {
  uint64_t question = 0;
  Choice choice = Choice::no;
};

Message encode_notice(Notice::Kind kind, uint64_t number, std::span<const observe::Event> events = {});
Message encode_answer(const Answer& answer);
// Both decoders throw Error for a malformed message.
Notice decode_notice(const Message& message);
Answer decode_answer(const Message& message);

}  // namespace stage::control
