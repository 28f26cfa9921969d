#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/socket.h"
#include "control/client.h"
#include "state/transaction.h"

// What travels on the control socket. A request is a Message that starts with its name; the answer starts with "ok" or
// "error". Fields may be added at the end of either, since a verb can be newer than the server that it talks to.
namespace stage::control {

namespace request {

struct Info {};
struct Flush {};
struct Unmount {
  bool force;
};
struct Attach {};
struct Detach {};
struct MountVolume {
  store::Volume volume;
  std::string root;
  policy::Rules rules;
};
struct TemporaryDirectory {};
struct Watch {};
struct Mark {
  layer::MarkKind kind;
  std::string label;
};
// Pauses the view of a volume until a Commit arrives or the connection closes.
struct Pause {
  store::Volume volume;
};
struct Commit {
  layer::Transaction steps;
  std::vector<std::string> moved_paths;  // see Edit
};
struct Sync {};
struct Compact {};
struct NamelessFiles {};
// Carries an encoded home::Sharing, which applies to the sender and its descendants. It lasts until an empty one
// arrives or the connection closes.
struct Share {
  std::string sharing;
};
struct Visit {
  Stay stay;
};

}  // namespace request

using Request = std::variant<request::Info, request::Flush, request::Unmount, request::Attach, request::Detach,
                             request::MountVolume, request::TemporaryDirectory, request::Watch, request::Mark,
                             request::Pause, request::Commit, request::Sync, request::Compact, request::NamelessFiles,
                             request::Share, request::Visit>;

Message encode_request(const Request& request);
// Throws Error for a message that is not a well-formed request.
Request decode_request(const Message& message);

Message success(Message fields = {});
Message failure(const Error& error);
// Returns the fields of a successful answer, or throws the Error that a failed one carries.
Message unwrap(Message answer);

Message encode_info(const ServerInfo& info);
ServerInfo decode_info(const Message& fields);
Message encode_mark(const layer::Mark& mark);
layer::Mark decode_mark(const Message& fields);

}  // namespace stage::control
