#include "sandbox/credentials.h"

#include <array>

#include "base/fd.h"
#include "base/files.h"
#include "base/path.h"

namespace stage::sandbox {
namespace {

constexpr std::array kCredentials{
    // Keys and password stores.
    ".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".local/share/kwalletd", ".pki", ".config/sops",
    ".config/op", ".Xauthority",
    // Clouds.
    ".aws", ".azure", ".config/gcloud", ".boto", ".s3cfg", ".oci", ".config/doctl", ".config/hcloud", ".config/rclone",
    ".kube", ".docker/config.json", ".config/containers/auth.json", ".vault-token", ".terraformrc",
    ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json",
    // Forges, registries and databases.
    ".netrc", ".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli", ".config/hub", ".pypirc",
    ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".cache/huggingface/token", ".pgpass",
    // Browsers.
    ".mozilla", ".config/google-chrome", ".config/chromium", ".config/BraveSoftware"};

// It also names the registry, so it is hidden only if it has to be.
bool holds_npm_token(const std::string& path) {
  const Fd file = try_open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
  if (!file || !S_ISREG(stat_of(file.get()).st_mode)) return false;
  const std::string text = read_to_end(file.get());
  return text.find("_auth") != std::string::npos || text.find("_password") != std::string::npos;
}

}  // namespace

std::vector<std::string> credential_paths(const std::string& home, bool is_in_use) {
  std::vector<std::string> paths;
  const auto add = [&](const std::string& path) {
    paths.push_back(exists(path) ? real_path(path).value_or(path) : path);
  };
  for (const char* name : kCredentials) add(join(home, name));
  if (const std::string npmrc = join(home, ".npmrc"); !is_in_use || holds_npm_token(npmrc)) add(npmrc);
  return paths;
}

std::vector<std::string> private_key_names() {
  return {"id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk"};
}

}  // namespace stage::sandbox
