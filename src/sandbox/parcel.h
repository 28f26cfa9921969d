#pragma once

#include <optional>
#include <vector>

#include "base/fd.h"

// A one-byte tag and some file descriptors, sent over a Unix socket.
namespace stage::sandbox {

struct Parcel {
  unsigned char tag = 0;
  std::vector<Fd> descriptors;
};

// Sends up to three descriptors. False, with the reason in errno, if the peer is gone.
bool send_parcel(int socket, unsigned char tag, const std::vector<int>& descriptors = {});
// Returns nullopt once the peer has closed.
std::optional<Parcel> receive_parcel(int socket);

}  // namespace stage::sandbox
