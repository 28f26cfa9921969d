#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"

// Unix stream sockets that carry messages. A path may be of any length.
namespace stage {

// A list of byte strings, of which the first names the request or the outcome.
using Message = std::vector<std::string>;

std::string encode_message(const Message& message);
// Throws Error if the bytes are not a message with at least one field.
Message decode_message(std::string_view bytes);

// Replaces a socket file that is there.
Fd listen_at(const std::string& path);
// Empty if nothing listens there.
Fd connect_to(const std::string& path);
// Throws Error, and raises no SIGPIPE, if the peer is gone.
void send_message(int socket, const Message& message);
// Nothing once the peer has closed. Throws Error for a message of more than `limit` bytes.
std::optional<Message> receive_message(int socket, size_t limit = 1U << 30);

}  // namespace stage
