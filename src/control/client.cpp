#include "control/client.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "control/edit_lock.h"
#include "control/patience.h"
#include "control/protocol.h"

namespace stage::control {
namespace {

constexpr int kPatienceForExit = 5000;  // in milliseconds

bool means_gone(const Error& error) {
  return error.cause() == EPIPE || error.cause() == ECONNRESET;
}

const std::string& only_field(const Message& fields) {
  if (fields.empty()) throw Error("the stage's server gave an empty answer");
  return fields[0];
}

}  // namespace

std::optional<Client> Client::connect(const store::Stage& stage) {
  if (Fd socket = connect_to(stage.control_socket())) {
    Client client(stage, std::move(socket));
    try {
      client.first_info_ = client.info();
      return client;
    } catch (const Error& error) {
      if (!means_gone(error)) throw;
    }
  }
  recover_from_dead_server(stage);
  return std::nullopt;
}

Message Client::call(const Message& request) {
  const bool is_quick = request == encode_request(request::Info{});
  auto answer = ask(stage_, socket_.get(), request, is_quick ? Wait::for_answer : Wait::while_alive);
  if (!answer) {
    throw Error("the stage's server has gone; the stage keeps all that was done in it", "try again", ExitCode::error,
                ECONNRESET);
  }
  return unwrap(std::move(*answer));
}

ServerInfo Client::info() {
  return decode_info(call(encode_request(request::Info{})));
}

void Client::flush_counters() {
  try {
    call(encode_request(request::Flush{}));
  } catch (const Error& error) {
    if (!means_gone(error)) throw;  // A server that has ended saved its counters itself.
  }
}

void Client::unmount(bool force) {
  require_no_stopped_editor(stage_);
  // Waits for the process through a pidfd. Across pid namespaces there is none: everything is still saved, but the
  // server may outlive this call by a moment.
  const Fd process(static_cast<int>(syscall(SYS_pidfd_open, first_info_.pid, 0)));
  call(encode_request(request::Unmount{force}));
  pollfd exit{process.get(), POLLIN};
  if (process) check(retry_interrupted([&] { return poll(&exit, 1, kPatienceForExit); }), "wait for the server");
}

std::optional<ServerInfo> Client::attach() {
  require_no_stopped_editor(stage_);
  try {
    ServerInfo info = decode_info(call(encode_request(request::Attach{})));
    if (!info.ending) return info;
  } catch (const Error& error) {
    if (!means_gone(error)) throw;
  }
  return std::nullopt;
}

bool Client::visit(Stay stay) {
  if (!first_info_.for_runs) return !first_info_.ending;
  try {
    return only_field(call(encode_request(request::Visit{stay}))) == "stays";
  } catch (const Error& error) {
    if (!means_gone(error)) throw;
    return false;
  }
}

bool Client::detach() {
  return only_field(call(encode_request(request::Detach{}))) == "ended";
}

std::string Client::mount_volume(store::Volume volume, const std::string& root, const policy::Rules& rules) {
  return only_field(call(encode_request(request::MountVolume{volume, root, rules})));
}

layer::Transaction Client::nameless_files() {
  layer::Transaction records;
  try {
    layer::decode(only_field(call(encode_request(request::NamelessFiles{}))), records);
  } catch (const Error& error) {
    if (!means_gone(error)) throw;
  }
  return records;
}

std::string Client::temporary_directory() {
  return only_field(call(encode_request(request::TemporaryDirectory{})));
}

}  // namespace stage::control
