#include "control/protocol.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

#include "base/codec.h"
#include "base/text.h"

namespace stage::control {
namespace {

// The name of each request, in the order of the alternatives of Request.
constexpr std::array<std::string_view, std::variant_size_v<Request>> kNames{
    "info", "flush", "unmount", "attach", "detach",  "volume",   "tmp",   "watch",
    "mark", "pause", "commit",  "sync",   "compact", "nameless", "share", "visit"};

const std::string& text_at(const Message& message, size_t index) {
  if (index >= message.size()) Decoder::malformed();
  return message[index];
}

template <typename T>
T number_at(const Message& message, size_t index, T largest) {
  const std::string& text = text_at(message, index);
  uint64_t value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || end != text.data() + text.size() || value > static_cast<uint64_t>(largest))
    Decoder::malformed();
  return static_cast<T>(value);
}

std::string field(auto value) {
  return std::to_string(static_cast<uint64_t>(value));
}

Message fields_of(const auto& /*request*/) {
  return {};
}
Message fields_of(const request::Unmount& request) {
  return {field(request.force)};
}
Message fields_of(const request::MountVolume& request) {
  return {field(request.volume), request.root, policy::encode_rules(request.rules)};
}
Message fields_of(const request::Visit& request) {
  return {field(request.stay)};
}
Message fields_of(const request::Share& request) {
  return {request.sharing};
}
Message fields_of(const request::Mark& request) {
  return {field(request.kind), request.label};
}
Message fields_of(const request::Pause& request) {
  return {field(request.volume)};
}
Message fields_of(const request::Commit& request) {
  std::string paths;
  for (const std::string& path : request.moved_paths) paths.append(path).push_back('\0');
  return {layer::encode(request.steps), std::move(paths)};
}

void read_fields(const Message& /*message*/, auto& /*request*/) {}
void read_fields(const Message& message, request::Unmount& request) {
  request.force = number_at(message, 1, true);
}
void read_fields(const Message& message, request::MountVolume& request) {
  request = {number_at(message, 1, store::Volume::home), text_at(message, 2),
             policy::decode_rules(text_at(message, 3))};
}
void read_fields(const Message& message, request::Visit& request) {
  request.stay = number_at(message, 1, Stay::until_unmount);
}
void read_fields(const Message& message, request::Share& request) {
  request.sharing = text_at(message, 1);
}
void read_fields(const Message& message, request::Mark& request) {
  request = {number_at(message, 1, layer::MarkKind::internal), text_at(message, 2)};
}
void read_fields(const Message& message, request::Pause& request) {
  request.volume = number_at(message, 1, store::Volume::home);
}
void read_fields(const Message& message, request::Commit& request) {
  layer::decode(text_at(message, 1), request.steps);
  // An older verb sends no paths.
  for (std::string_view paths = message.size() > 2 ? std::string_view(message[2]) : ""; !paths.empty();) {
    const size_t end = paths.find('\0');
    if (end == std::string_view::npos) Decoder::malformed();
    request.moved_paths.emplace_back(paths.substr(0, end));
    paths.remove_prefix(end + 1);
  }
}

template <size_t Index = 0>
Request request_named(std::string_view name) {
  if constexpr (Index == kNames.size()) {
    throw Error(fmt::format("the stage's server does not know the request '{}'", printable(name)),
                "it is from an older version of stage: unmount, and mount again");
  } else {
    return name == kNames[Index] ? Request(std::in_place_index<Index>) : request_named<Index + 1>(name);
  }
}

}  // namespace

Message encode_request(const Request& request) {
  Message message = std::visit([](const auto& value) { return fields_of(value); }, request);
  message.emplace(message.begin(), kNames.at(request.index()));
  return message;
}

Request decode_request(const Message& message) {
  Request request = request_named(text_at(message, 0));
  std::visit([&](auto& value) { read_fields(message, value); }, request);
  return request;
}

Message success(Message fields) {
  fields.emplace(fields.begin(), "ok");
  return fields;
}

Message failure(const Error& error) {
  // A verb of an earlier release reads the remedy's text, and does not know the last field.
  return {
      "error", error.what(), error.remedy().text(), field(error.code()), field(error.cause()), error.remedy().encode()};
}

Message unwrap(Message answer) {
  if (text_at(answer, 0) != "ok") {
    const Remedy remedy = answer.size() > 5 ? Remedy::decode(answer[5]) : Remedy(text_at(answer, 2));
    throw Error(text_at(answer, 1), remedy, number_at(answer, 3, ExitCode::not_found), number_at(answer, 4, INT32_MAX));
  }
  answer.erase(answer.begin());
  return answer;
}

Message encode_info(const ServerInfo& info) {
  const ViewOptions& view = info.view;
  return {field(info.pid),
          info.mount_point,
          info.mount_id,
          field(view.read_only),
          field(view.allow_other),
          field(view.observe),
          view.max_size ? field(*view.max_size) : "",
          policy::encode_rules(view.rules),
          field(info.for_runs),
          field(info.runs),
          field(info.watchers),
          field(info.ending),
          field(info.stays)};
}

ServerInfo decode_info(const Message& fields) {
  const auto max_size = text_at(fields, 6).empty() ? std::nullopt : std::optional(number_at(fields, 6, UINT64_MAX));
  return {number_at(fields, 0, INT32_MAX),
          text_at(fields, 1),
          text_at(fields, 2),
          {number_at(fields, 3, true), number_at(fields, 4, true), number_at(fields, 5, observe::Mode::light), max_size,
           policy::decode_rules(text_at(fields, 7))},
          number_at(fields, 8, true),
          number_at(fields, 9, UINT32_MAX),
          number_at(fields, 10, UINT32_MAX),
          number_at(fields, 11, true),
          fields.size() > 12 && number_at(fields, 12, true)};
}

Message encode_mark(const layer::Mark& mark) {
  return {layer::encode({layer::AddMark{mark}})};
}

layer::Mark decode_mark(const Message& fields) {
  layer::Transaction steps;
  layer::decode(text_at(fields, 0), steps);
  const auto* added = steps.empty() ? nullptr : std::get_if<layer::AddMark>(steps.data());
  if (added == nullptr) Decoder::malformed();
  return added->mark;
}

}  // namespace stage::control
