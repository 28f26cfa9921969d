#include "sandbox/plan.h"

#include "base/codec.h"

namespace stage::sandbox {
namespace {

void encode_texts(Encoder& encoder, const std::vector<std::string>& texts) {
  encoder.number(texts.size());
  for (const auto& text : texts) encoder.text(text);
}

std::vector<std::string> decode_texts(Decoder& decoder) {
  std::vector<std::string> texts;
  for (uint64_t left = decoder.number(); left > 0; --left) texts.emplace_back(decoder.text());
  return texts;
}

}  // namespace

std::string_view name_of(Isolation isolation) {
  if (isolation == Isolation::namespaces) return "namespace";
  return isolation == Isolation::landlock ? "landlock" : "none";
}

std::string encode(const Plan& plan) {
  std::string bytes;
  Encoder encoder(bytes);
  encoder.number(static_cast<uint64_t>(plan.isolation));
  encoder.number(static_cast<uint64_t>(plan.network));
  encoder.number(plan.places.size());
  for (const Place& place : plan.places) {
    encoder.text(place.path);
    encoder.number(static_cast<uint64_t>(place.kind));
    encoder.text(place.source);
    encoder.number(place.is_directory ? 1 : 0);
  }
  encode_limits(encoder, plan.limits);
  encoder.number(plan.timeout_ms);
  encode_texts(encoder, plan.command);
  encode_texts(encoder, plan.environment);
  encoder.text(plan.directory);
  encoder.text(plan.canary);
  encoder.number(plan.refuses_user_namespaces ? 1 : 0);
  return bytes;
}

Plan decode_plan(std::string_view bytes) {
  Decoder decoder(bytes);
  Plan plan;
  plan.isolation = static_cast<Isolation>(decoder.number());
  plan.network = static_cast<Network>(decoder.number());
  for (uint64_t left = decoder.number(); left > 0; --left) {
    plan.places.push_back({std::string(decoder.text()), static_cast<Place::Kind>(decoder.number()),
                           std::string(decoder.text()), decoder.number() != 0});
  }
  plan.limits = decode_limits(decoder);
  plan.timeout_ms = static_cast<int64_t>(decoder.number());
  plan.command = decode_texts(decoder);
  plan.environment = decode_texts(decoder);
  plan.directory = decoder.text();
  plan.canary = decoder.text();
  plan.refuses_user_namespaces = decoder.number() != 0;
  return plan;
}

}  // namespace stage::sandbox
