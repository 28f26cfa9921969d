#include "telemetry/encoding.h"

#define ZLIB_CONST
#include <zlib.h>

#include <cstdint>
#include <memory>

#include "base/error.h"
#include "base/json_writer.h"

namespace stage::telemetry {
namespace {

constexpr std::string_view kScope = "stage";

uint64_t nanoseconds_of(const Record& record) {
  return static_cast<uint64_t>(record.time_ms) * 1'000'000;
}

std::string_view name_of(Severity severity) {
  return severity == Severity::warn ? "WARN" : "INFO";
}

// A message in protobuf's wire format. Each call appends one field, by its number in opentelemetry-proto.
class Proto {
 public:
  Proto& number(int field, uint64_t value) { return tag(field, 0).varint(value); }
  Proto& fixed64(int field, uint64_t value) {
    tag(field, 1);
    for (int shift = 0; shift < 64; shift += 8) bytes_ += static_cast<char>(value >> shift);
    return *this;
  }
  Proto& text(int field, std::string_view value) {
    tag(field, 2).varint(value.size()).bytes_ += value;
    return *this;
  }
  Proto& message(int field, const Proto& value) { return text(field, value.bytes_); }

  const std::string& bytes() const { return bytes_; }

 private:
  Proto& tag(int field, int wire_type) { return varint(field << 3 | wire_type); }
  Proto& varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
    return *this;
  }

  std::string bytes_;
};

// Appends the attributes as a repeated KeyValue field.
void add_attributes(Proto& owner, int field, const Attributes& attributes) {
  for (const auto& [key, value] : attributes) {
    Proto any;
    const auto* text = std::get_if<std::string>(&value);
    text != nullptr ? any.text(1, *text) : any.number(3, std::get<int64_t>(value));
    owner.message(field, Proto().text(1, key).message(2, any));
  }
}

Proto log_record(const Record& record) {
  Proto out;
  out.fixed64(1, nanoseconds_of(record)).number(2, static_cast<int>(record.severity));
  out.text(3, name_of(record.severity)).message(5, Proto().text(1, record.body));
  add_attributes(out, 6, record.attributes);
  // Field 11, the time at which the event was observed, is the same as the time at which it happened.
  out.fixed64(11, nanoseconds_of(record)).text(12, record.event_name);
  return out;
}

std::string as_protobuf(const Attributes& attributes, std::span<const Record> records) {
  Proto resource, scope_logs;
  add_attributes(resource, 1, attributes);
  scope_logs.message(1, Proto().text(1, kScope).text(2, STAGE_VERSION));
  for (const Record& record : records) scope_logs.message(2, log_record(record));
  return Proto().message(1, Proto().message(1, resource).message(2, scope_logs)).bytes();
}

// Protobuf's mapping to JSON writes 64-bit numbers as strings.
void write_attributes(JsonWriter& json, const Attributes& attributes) {
  json.key("attributes").begin_array();
  for (const auto& [key, value] : attributes) {
    json.begin_object().field("key", key).key("value").begin_object();
    const auto* text = std::get_if<std::string>(&value);
    text != nullptr ? json.field("stringValue", *text) : json.field("intValue", std::to_string(std::get<1>(value)));
    json.end_object().end_object();
  }
  json.end_array();
}

void write_record(JsonWriter& json, const Record& record) {
  const std::string time = std::to_string(nanoseconds_of(record));
  json.begin_object().field("timeUnixNano", time).field("observedTimeUnixNano", time);
  json.field("severityNumber", static_cast<int>(record.severity)).field("severityText", name_of(record.severity));
  json.field("eventName", record.event_name).key("body").begin_object().field("stringValue", record.body).end_object();
  write_attributes(json, record.attributes);
  json.end_object();
}

std::string as_json(const Attributes& resource, std::span<const Record> records) {
  std::string text;
  JsonWriter json(text, JsonWriter::Layout::one_line);
  json.begin_object().key("resourceLogs").begin_array().begin_object().key("resource").begin_object();
  write_attributes(json, resource);
  json.end_object().key("scopeLogs").begin_array().begin_object();
  json.key("scope").begin_object().field("name", kScope).field("version", STAGE_VERSION).end_object();
  json.key("logRecords").begin_array();
  for (const Record& record : records) write_record(json, record);
  json.end_array().end_object().end_array().end_object().end_array().end_object();
  return text;
}

}  // namespace

std::string encode_request(Encoding encoding, const Attributes& resource, std::span<const Record> records) {
  return encoding == Encoding::json ? as_json(resource, records) : as_protobuf(resource, records);
}

std::string_view content_type_of(Encoding encoding) {
  return encoding == Encoding::json ? "application/json" : "application/x-protobuf";
}

std::string gzip(std::string_view bytes) {
  constexpr int kWithGzipHeader = MAX_WBITS + 16;
  constexpr int kDefaultMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kWithGzipHeader, kDefaultMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK)
    throw Error("cannot compress the events: out of memory");
  const std::unique_ptr<z_stream, int (*)(z_streamp)> owner(&stream, &deflateEnd);
  std::string compressed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(compressed.data());
  stream.avail_out = compressed.size();
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) throw Error("cannot compress the events");
  compressed.resize(stream.total_out);
  return compressed;
}

}  // namespace stage::telemetry
