#include "telemetry/collector.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "telemetry/libcurl.h"
#include "telemetry/reply.h"

namespace stage::telemetry {
namespace {

using Result = Attempt::Result;

constexpr size_t kLongestReply = 4 << 20;
constexpr int kPollMs = 50;
constexpr curl_off_t kLongestRetryAfterSeconds = 86'400;

template <auto Free>
struct CurlDeleter {
  template <typename T>
  void operator()(T* object) const {
    (curl().*Free)(object);
  }
};

void require(CURLcode code) {
  if (code != CURLE_OK) throw Error(fmt::format("cannot use libcurl: {}", curl().easy_strerror(code)));
}

void require(CURLMcode code) {
  if (code != CURLM_OK) throw Error(fmt::format("cannot use libcurl: {}", curl().multi_strerror(code)));
}

// libcurl's write callback. Returning less than `size` fails the request, which bounds the reply's length.
size_t take_reply(char* bytes, size_t /*one*/, size_t size, void* target) noexcept {
  std::string& reply = *static_cast<std::string*>(target);
  if (reply.size() + size > kLongestReply) return 0;
  reply.append(bytes, size);
  return size;
}

Result result_of_failure(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
      return Result::absent;
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_SEND_FAIL_REWIND:
    case CURLE_RECV_ERROR:
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
      return Result::busy;
    default:
      return Result::refused;  // A bad certificate or a reply that is not HTTP will be the same next time.
  }
}

}  // namespace

struct Collector::Parts {
  template <typename T>
  void set(CURLoption option, T value) {
    require(curl().easy_setopt(easy.get(), option, value));
  }

  template <typename T>
  T get(CURLINFO info) const {
    T value{};
    require(curl().easy_getinfo(easy.get(), info, &value));
    return value;
  }

  void add_header(const std::string& header);
  // Runs the request. Returns nullopt if `is_too_late` aborted it.
  std::optional<CURLcode> transfer(const std::function<bool()>& is_too_late);
  Attempt read_reply() const;

  Encoding encoding;
  std::string reply;
  std::array<char, CURL_ERROR_SIZE> error{};
  std::unique_ptr<curl_slist, CurlDeleter<&Libcurl::slist_free_all>> headers;
  std::unique_ptr<CURL, CurlDeleter<&Libcurl::easy_cleanup>> easy{curl().easy_init()};
  std::unique_ptr<CURLM, CurlDeleter<&Libcurl::multi_cleanup>> multi{curl().multi_init()};
};

void Collector::Parts::add_header(const std::string& header) {
  curl_slist* list = curl().slist_append(headers.get(), header.c_str());
  if (list == nullptr) require(CURLE_OUT_OF_MEMORY);
  if (!headers) headers.reset(list);
}

std::optional<CURLcode> Collector::Parts::transfer(const std::function<bool()>& is_too_late) {
  require(curl().multi_add_handle(multi.get(), easy.get()));
  std::optional<CURLcode> code;
  while (!code && !is_too_late()) {
    int count = 0;
    require(curl().multi_perform(multi.get(), &count));
    if (const CURLMsg* done = curl().multi_info_read(multi.get(), &count)) {
      code = done->data.result;
    } else {
      require(curl().multi_poll(multi.get(), nullptr, 0, kPollMs, nullptr));
    }
  }
  require(curl().multi_remove_handle(multi.get(), easy.get()));
  return code;
}

Attempt Collector::Parts::read_reply() const {
  const long status = get<long>(CURLINFO_RESPONSE_CODE);
  const char* type = get<const char*>(CURLINFO_CONTENT_TYPE);
  // Parse the body only if it has OTLP's content type, since it may be a proxy's error page.
  const bool is_otlp = type != nullptr && lower_case(type).starts_with(content_type_of(encoding));
  const std::string_view body = is_otlp ? std::string_view(reply) : std::string_view();
  if (status >= 200 && status < 300) {
    const PartialSuccess partial = read_partial_success(encoding, body);
    return {Result::accepted, partial.message, partial.rejected};
  }
  const std::string message = read_status(encoding, body);
  const bool is_passing = status == 429 || status == 502 || status == 503 || status == 504;
  const auto seconds = std::clamp<curl_off_t>(get<curl_off_t>(CURLINFO_RETRY_AFTER), 0, kLongestRetryAfterSeconds);
  return {.result = is_passing ? Result::busy : Result::refused,
          .reason = fmt::format("HTTP {}{}{}", status, message.empty() ? "" : ", ", message),
          .retry_after = std::chrono::seconds(seconds)};
}

// Redirects are not followed, so that the events and the headers' tokens go only where the user said.
Collector::Collector(const Settings& settings) : parts_(new Parts{settings.encoding}) {
  Parts& parts = *parts_;
  if (!parts.easy || !parts.multi) require(CURLE_OUT_OF_MEMORY);
  parts.add_header(fmt::format("Content-Type: {}", content_type_of(settings.encoding)));
  if (settings.compressed) parts.add_header("Content-Encoding: gzip");
  parts.add_header("Expect:");  // Otherwise a large body waits for a "100 Continue".
  for (const std::string& header : settings.headers) parts.add_header(header);

  parts.set(CURLOPT_URL, settings.url.c_str());
  parts.set(CURLOPT_PROTOCOLS_STR, "http,https");
  parts.set(CURLOPT_HTTPHEADER, parts.headers.get());
  parts.set(CURLOPT_USERAGENT, "stage/" STAGE_VERSION " (OTLP exporter; C++)");
  parts.set(CURLOPT_TIMEOUT_MS, static_cast<long>(settings.timeout.count()));
  parts.set(CURLOPT_NOSIGNAL, 1L);
  parts.set(CURLOPT_WRITEFUNCTION, &take_reply);
  parts.set(CURLOPT_WRITEDATA, &parts.reply);
  parts.set(CURLOPT_ERRORBUFFER, parts.error.data());
#if LIBCURL_VERSION_NUM >= 0x075700
  parts.set(CURLOPT_QUICK_EXIT, 1L);  // An aborted request then does not wait for the name server.
#endif
  if (!settings.certificate.empty()) {
    parts.set(CURLOPT_CAINFO, settings.certificate.c_str());
    parts.set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  if (!settings.client_certificate.empty()) parts.set(CURLOPT_SSLCERT, settings.client_certificate.c_str());
  if (!settings.client_key.empty()) parts.set(CURLOPT_SSLKEY, settings.client_key.c_str());
  parts.set(CURLOPT_KEYPASSWD, "");  // Otherwise OpenSSL would prompt for an encrypted key's password.
}

Collector::~Collector() = default;

Attempt Collector::post(std::string_view body, const std::function<bool()>& is_too_late) {
  Parts& parts = *parts_;
  parts.reply.clear();
  parts.error[0] = '\0';
  parts.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  parts.set(CURLOPT_POSTFIELDS, body.data());
  const auto code = parts.transfer(is_too_late);
  if (!code) return {Result::busy, "no reply in time"};
  if (*code == CURLE_OK) return parts.read_reply();
  if (*code == CURLE_WRITE_ERROR) return {Result::refused, "a reply of more than " + size_text(kLongestReply)};
  return {result_of_failure(*code),
          printable(parts.error[0] != '\0' ? parts.error.data() : curl().easy_strerror(*code))};
}

std::string libcurl_version() {
  return curl().version_info(CURLVERSION_FIRST)->version;
}

}  // namespace stage::telemetry
