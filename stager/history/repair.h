#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "store/stage.h"

// Repairs a damaged stage, and recovers what is left of its damaged files.
namespace stage::stager {

bool is_journal_damaged(const std::string& journal);

// Replaces each damaged journal by what salvage_journal() makes of it, and keeps the old one in the stage's `damaged`
// directory. Returns a sentence for each. Throws Error if a journal is damaged and the stage is in use.
std::vector<std::string> repair_journals(const store::Stage& stage);

// Repairs the journals, and each small file that is stored twice and has one sound copy: labels, guard rules and the
// manifests of pinned bases. Returns the sentences of repair_journals().
std::vector<std::string> repair_stage(const store::Stage& stage);
// The data areas that a journal in `damaged/` may refer to. Gc frees nothing in them.
std::set<uint32_t> areas_of_damaged_journals(const store::Stage& stage);

struct SalvagedFile {
  std::string path;
  uint64_t lost_bytes = 0;
};

// Writes what is left of each damaged large file of the workspace volume under `directory`, which must not exist. What
// is lost becomes a hole.
std::vector<SalvagedFile> salvage_files(const store::Stage& stage, const std::string& directory);

}  // namespace stage::stager
