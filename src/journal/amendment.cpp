#include "journal/amendment.h"

#include <fmt/core.h>

#include "base/files.h"
#include "store/sealed_file.h"

namespace stage::layer {
namespace {

constexpr store::SealedFormat kAmendmentFormat{"amendment", 1};

std::string amendment_path(const store::Stage& stage, uint32_t mark) {
  return stage.file(fmt::format("amendment.{}", mark));
}

}  // namespace

Transaction read_amendment(const store::Stage& stage, uint32_t mark) {
  Transaction steps;
  if (const auto bytes = store::read_sealed_file(amendment_path(stage, mark), kAmendmentFormat)) decode(*bytes, steps);
  return steps;
}

void write_amendment(const store::Stage& stage, uint32_t mark, const Transaction& steps) {
  store::write_sealed_file(amendment_path(stage, mark), kAmendmentFormat, encode(steps));
}

void remove_amendment(const store::Stage& stage, uint32_t mark) {
  remove_tree(amendment_path(stage, mark));
}

}  // namespace stage::layer
