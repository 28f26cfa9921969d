#include "sandbox/connection_trap.h"

#include <linux/filter.h>
#include <linux/nsfs.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "sandbox/parcel.h"
#include "sandbox/sockets.h"

namespace stage::sandbox {
namespace {

constexpr std::string_view kAction = "watch the sandbox's connections";
// The largest IP header plus the largest TCP header.
constexpr uint32_t kLargestOpening = 120;

// The keeper lacks the capability to make a raw socket, and this process has threads, so it cannot enter the sandbox's
// user namespace. A forked child enters it and makes the socket.
Fd make_raw_socket(KeeperLink& keeper) {
  const Fd any = keeper.make_socket(Service::udp4);
  const Fd network(check(any ? ioctl(any.get(), SIOCGSKNS) : -1, kAction));
  const Fd owner(check(ioctl(network.get(), NS_GET_USERNS), kAction));
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), kAction);
  const Fd ours(ends[0]);
  Fd childs(ends[1]);
  std::vector<int> made(1);  // The child of a threaded process must not allocate.
  const pid_t child = check(fork(), kAction);
  if (child == 0) {
    // setns fails with EINVAL if we are in that user namespace already, as root is.
    const bool is_inside =
        (setns(owner.get(), CLONE_NEWUSER) == 0 || errno == EINVAL) && setns(network.get(), CLONE_NEWNET) == 0;
    made[0] = is_inside ? socket(AF_INET, SOCK_RAW | SOCK_NONBLOCK, IPPROTO_TCP) : -1;
    if (made[0] < 0 || !send_parcel(childs.get(), 0, made))
      send_parcel(childs.get(), static_cast<unsigned char>(errno));
    _exit(0);
  }
  childs.reset();
  auto parcel = receive_parcel(ours.get());
  retry_interrupted([&] { return waitpid(child, nullptr, 0); });
  if (!parcel || parcel->descriptors.empty()) throw_system_error(kAction, {}, parcel ? parcel->tag : EPIPE);
  return std::move(parcel->descriptors.front());
}

// Filters the socket down to SYN packets. Otherwise it would get a copy of all traffic between the command and its own
// servers.
void take_only_openings(int socket) {
  constexpr uint32_t kFlagsInTcpHeader = 13;
  std::array<sock_filter, 8> steps{{
      BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(iphdr, daddr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IN_LOOPBACKNET, 5, 0),
      BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
      BPF_STMT(BPF_LD | BPF_B | BPF_IND, kFlagsInTcpHeader),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, TH_SYN | TH_ACK),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_SYN, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, kLargestOpening),
      BPF_STMT(BPF_RET | BPF_K, 0),
  }};
  const sock_fprog filter{steps.size(), steps.data()};
  check(setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter), kAction);
}

}  // namespace

ConnectionTrap::ConnectionTrap(KeeperLink& keeper, Judge judge)
    : judge_(std::move(judge)), socket_(make_raw_socket(keeper)) {
  take_only_openings(socket_.get());
  const int on = 1;
  check(setsockopt(socket_.get(), IPPROTO_IP, IP_HDRINCL, &on, sizeof on), kAction);
  thread_ = std::thread([this] {
    while (stop_.wait_for(socket_.get(), POLLIN)) take_packet();
  });
}

ConnectionTrap::~ConnectionTrap() {
  stop_.raise();
  thread_.join();
}

void ConnectionTrap::take_packet() const {
  try {
    std::array<char, kLargestOpening> packet{};
    const ssize_t size = check(recv(socket_.get(), packet.data(), packet.size(), 0), kAction);
    const auto opening = TcpOpening::parse({packet.data(), static_cast<size_t>(size)});
    const Verdict verdict = opening ? judge_(opening->server(), opening->port()) : Verdict::leave;
    if (verdict == Verdict::repeat) send_packet(socket_.get(), opening->repeated(), opening->server());
    if (verdict == Verdict::refuse) send_packet(socket_.get(), opening->refusal(), opening->client());
  } catch (const std::exception&) {
    // The client retransmits its SYN after a second.
  }
}

}  // namespace stage::sandbox
