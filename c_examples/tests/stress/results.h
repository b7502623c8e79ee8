// What a host takes from a space at the end of a run: tables, a checkpoint and a recording. Each is
// folded into the answer, which must be that of a clean run.
#ifndef STRESS_RESULTS_H
#define STRESS_RESULTS_H

#include <filesystem>
#include <fstream>
#include <set>
#include <string>

#include "host.h"

namespace results {

inline const char* const checkpoint_path = "run";
inline const char* const recording_folder = "recorded";
inline const wg_selection selections[] = {{WG_TABLE_ENTITIES, nullptr, nullptr, 0},
                                          {WG_TABLE_LINKS, "wire", nullptr, 0},
                                          {WG_TABLE_LINKS, "contact", nullptr, 0},
                                          {WG_TABLE_SITES, nullptr, nullptr, 0},
                                          {WG_TABLE_TOTALS, nullptr, nullptr, 0}};

inline void fold(uint64_t& digest, const void* bytes, size_t size) {
    digest = digest * 31 + std::hash<std::string_view>()({static_cast<const char*>(bytes), size});
}

// It destroys the table. Each column has 8 bytes in a row, but for the labels of kinds.
inline void fold(uint64_t& digest, wg_table* table) {
    size_t rows = 0, columns = 0;
    EXPECT_OK(wg_table_size(table, &rows, &columns));
    for (size_t number = 0; number < columns; ++number) {
        wg_column column;
        EXPECT_OK(wg_table_column(table, number, &column));
        fold(digest, column.values, rows * (column.label_count > 0 ? 1 : 8));
    }
    EXPECT_OK(wg_table_destroy(table));
}

inline uint64_t stored_tables() {
    uint64_t digest = 0;
    wg_checkpoint* checkpoint = nullptr;
    EXPECT_OK(wg_checkpoint_open(checkpoint_path, &checkpoint));
    for (const wg_selection& selection : selections) {
        wg_table* table = nullptr;
        EXPECT_OK(wg_checkpoint_table(checkpoint, 0, &selection, &table));
        fold(digest, table);
    }
    EXPECT_OK(wg_checkpoint_close(checkpoint));
    return digest;
}

inline void fold_recording(uint64_t& digest) {
    const std::filesystem::recursive_directory_iterator entries(recording_folder);
    for (const auto& path : std::set<std::filesystem::path>(begin(entries), end(entries))) {
        if (is_directory(path)) continue;
        std::string bytes(file_size(path), 0);
        std::ifstream(path).read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
        fold(digest, bytes.data(), bytes.size());
    }
}

inline bool record(Host& host, wg_space* space) {
    std::filesystem::create_directory(recording_folder);
    return host.ok(wg_space_record(space, "recorded/run.parquet", 4, nullptr, 0));
}

// All ranks call it. Only rank 0 has rows and files, and so only its answer means anything.
inline Answer take(Host& host, wg_space* space, bool is_rank_0) {
    uint64_t digest = 0;
    for (const wg_selection& selection : selections) {
        wg_table* table = nullptr;
        if (!host.ok(wg_space_table(space, &selection, &table))) return {};
        fold(digest, table);
    }
    if (!host.ok(wg_space_end_recording(space))) return {};
    if (!host.ok(wg_checkpoint_save(checkpoint_path, space, nullptr, nullptr, 0))) return {};
    if (!is_rank_0) return digest;
    EXPECT(stored_tables() == digest);
    fold_recording(digest);
    return digest;
}

}  // namespace results

#endif
