#pragma once

#include <cstdint>
#include <string>

// Deciding how much of a journal can be used after a kill or a power cut. A frame may reach the disk before the file
// data that it names, so frames after the last sync count only as far as their data is complete.
namespace stage::layer {

// The *note* is a small file beside a journal that says how many of its bytes have been synced. It is written after the
// sync, so a journal that is shorter than its note has been damaged.
std::string synced_note_path(const std::string& journal);
std::string encode_synced_note(uint64_t length);
// The length that the note gives, or 0 if the note is missing or damaged.
uint64_t read_synced_note(const std::string& journal);

// A writer holds a lock on the journal for as long as it has it open. Readers can then skip usable_length(): the writer
// checked the end when it started, and all that it has added since is complete.
void announce_writer(int journal);
bool has_writer(int journal);

// The length of the longest prefix of a journal in which every file's data is complete, both at its end and at each of
// its marks. `synced` is the length from the note.
uint64_t usable_length(int journal, const std::string& path, uint64_t size, uint64_t synced);
// True if the journal has steps after its last sync, not counting those that only add or remove marks.
bool has_unsynced_changes(const std::string& path);

}  // namespace stage::layer
