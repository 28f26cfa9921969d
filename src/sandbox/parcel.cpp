#include "sandbox/parcel.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/error.h"

namespace stage::sandbox {
namespace {

constexpr size_t kMostDescriptors = 3;

struct Envelope {
  unsigned char tag = 0;
  iovec data{&tag, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMostDescriptors * sizeof(int))> rights{};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1, .msg_control = rights.data(), .msg_controllen = rights.size()};
};

}  // namespace

bool send_parcel(int socket, unsigned char tag, const std::vector<int>& descriptors) {
  if (descriptors.size() > kMostDescriptors) throw_system_error("pass descriptors on", {}, EMSGSIZE);
  Envelope envelope{tag};
  const size_t size = descriptors.size() * sizeof(int);
  if (size > 0) {
    cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
    *rights = {CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), descriptors.data(), size);
  }
  envelope.header.msg_controllen = size > 0 ? CMSG_SPACE(size) : 0;
  return retry_interrupted([&] { return sendmsg(socket, &envelope.header, MSG_NOSIGNAL); }) == 1;
}

std::optional<Parcel> receive_parcel(int socket) {
  Envelope envelope;
  if (retry_interrupted([&] { return recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC); }) != 1) return std::nullopt;
  Parcel parcel{envelope.tag};
  const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return parcel;
  for (size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights) + at, sizeof fd);
    parcel.descriptors.emplace_back(fd);
  }
  return parcel;
}

}  // namespace stage::sandbox
