#include "base/socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

#include "base/codec.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "base/waiting.h"

namespace stage {
namespace {

// sun_path holds 108 bytes, so the address goes through a descriptor of the directory.
struct Address {
  explicit Address(const std::string& path)
      : directory(try_open_at(AT_FDCWD, std::string(parent_of(path)), O_PATH | O_DIRECTORY)) {
    if (directory) proc_path(directory.get(), name_of(path)).copy(address.sun_path, sizeof address.sun_path - 1);
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  Fd directory;
  sockaddr_un address{.sun_family = AF_UNIX};
};

Fd make_socket() {
  return Fd(check(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "create a socket"));
}

void wait_until_ready(int socket, short event, const WhileWaiting& while_waiting) {
  constexpr int kBetweenCallsMs = 100;
  if (!while_waiting) return;
  pollfd wanted{socket, event};
  while (check(retry_interrupted([&] { return poll(&wanted, 1, kBetweenCallsMs); }), "wait for a socket") == 0) {
    while_waiting();
  }
}

void limit_sending(int socket, time_t seconds) {
  const timeval limit{.tv_sec = seconds};
  check(setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit), "set up a socket");
}

bool receive_exactly(int socket, char* bytes, size_t size, const WhileWaiting& while_waiting) {
  while (size > 0) {
    wait_until_ready(socket, POLLIN, while_waiting);
    const ssize_t count = retry_interrupted([&] { return recv(socket, bytes, size, 0); });
    if (count == 0 || (count < 0 && errno == ECONNRESET)) return false;
    bytes += check(count, "receive a message");
    size -= count;
  }
  return true;
}

}  // namespace

std::string encode_message(const Message& message) {
  std::string bytes;
  Encoder encoder(bytes);
  for (const auto& field : message) encoder.text(field);
  return bytes;
}

Message decode_message(std::string_view bytes) {
  Decoder decoder(bytes);
  Message message;
  do {
    message.emplace_back(decoder.text());
  } while (!decoder.at_end());
  return message;
}

Fd listen_at(const std::string& path) {
  const Address address(path);
  if (!address.directory) throw_system_error("listen at", path);
  if (unlink(path.c_str()) != 0 && errno != ENOENT) throw_system_error("replace", path);
  Fd listener = make_socket();
  check(bind(listener.get(), address.get(), sizeof address.address), "listen at", path);
  check(listen(listener.get(), SOMAXCONN), "listen at", path);
  return listener;
}

Fd connect_to(const std::string& path) {
  Fd client = make_socket();
  const Address address(path);
  const auto attempt = [&] { return connect(client.get(), address.get(), sizeof address.address); };
  // If the listener is stopped, its queue fills up, and without a time limit connect() would then block for ever.
  limit_sending(client.get(), 3);
  if (address.directory && retry_interrupted(attempt) == 0) {
    limit_sending(client.get(), 0);
    return client;
  }
  if (errno == EAGAIN) {
    throw Error("the process that listens at " + printable(path) + " takes no connections",
                "see which it is, and let it go on or end it: ss -xlp", ExitCode::error, kStalled);
  }
  if (errno != ENOENT && errno != ECONNREFUSED) throw_system_error("connect to", path);
  return {};
}

void send_message(int socket, const Message& message) {
  send_message(socket, message, {});
}

std::optional<Message> receive_message(int socket, size_t limit) {
  return receive_message(socket, limit, {});
}

void send_message(int socket, const Message& message, const WhileWaiting& while_waiting) {
  const std::string body = encode_message(message);
  const auto size = static_cast<uint32_t>(body.size());
  const std::string frame = std::string(reinterpret_cast<const char*>(&size), sizeof size) + body;
  for (std::string_view rest = frame; !rest.empty();) {
    wait_until_ready(socket, POLLOUT, while_waiting);
    const int flags = MSG_NOSIGNAL | (while_waiting ? MSG_DONTWAIT : 0);
    const ssize_t count = retry_interrupted([&] { return send(socket, rest.data(), rest.size(), flags); });
    if (count >= 0 || errno != EAGAIN || !while_waiting) rest.remove_prefix(check(count, "send a message"));
  }
}

std::optional<Message> receive_message(int socket, size_t limit, const WhileWaiting& while_waiting) {
  uint32_t size = 0;
  if (!receive_exactly(socket, reinterpret_cast<char*>(&size), sizeof size, while_waiting)) return std::nullopt;
  if (size > limit) throw_system_error("receive a message", {}, EMSGSIZE);
  std::string body(size, '\0');
  if (!receive_exactly(socket, body.data(), size, while_waiting)) return std::nullopt;
  return decode_message(body);
}

}  // namespace stage
