#pragma once

#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <lichen/core/parallel.hpp>
#include <lichen/io/long_table.hpp>
#include <lichen/io/table_rows.hpp>

namespace lichen::detail {

/// Streams delimited text into sparse rows.
///
/// Threads extract chunks of complete lines under a lock and parse them concurrently. A chunk fails if it has
/// an error or ends inside a quoted cell. It is then restored to the file with all later chunks, and parsing
/// continues serially, so that results and messages do not depend on the thread count.
template <Double Scalar>
class TableParser {
 public:
  explicit TableParser(TextFile text)
      : file_(std::move(text)), parsed_{DecimalMarks(file_.layout().separator)} {}

  StoredTable<Scalar> parse_table(bool use_chunks, const KnownIds& known = {}) {
    if (const std::optional<LongColumns> long_columns = find_long_columns(file_, known))
      return parse_long_table<Scalar>(file_, *long_columns);
    const TableColumns columns(file_, known);
    RowBuilder<Scalar> builder;
    RowParser<Scalar> parser{file_, columns, file_.cells(), builder, parsed_};
    while (parsed_.ids.empty() && parser.parse_next_row()) {
    }
    if (use_chunks) parse_chunks(columns);
    while (parser.parse_next_row()) require_capacity();

    require(!parsed_.ids.empty(), DiagnosticCode::empty_input, "path",
            "the table has no rows below its header. Export it again");
    require(
        !columns.ids().empty(), DiagnosticCode::malformed_file, "path",
        "the table has no numeric columns, apart from any that the metadata has too. Separate its cells by "
        "tabs or commas, and check that the files are not swapped");
    require_unambiguous(parsed_.marks.find_ambiguous_comma());
    require_unambiguous(parsed_.marks.find_ambiguous_point());
    StoredTable<Scalar> table{std::move(parsed_.ids), columns.ids(), std::move(parsed_.rows),
                              columns.detect_orientation()};
    read_annotations(columns, table);
    // Both checks are linear in the row count, so they run concurrently.
    parallel_for(2, [&](Index check) {
      if (check == 0) return require_valid_ids(table.row_ids, parsed_.lines, "line");
      require_no_totals(table.row_ids);
      require_no_totals(table.column_ids);
    });
    return table;
  }

 private:
  static constexpr std::size_t max_pending_chunks = 256;

  struct Chunk {
    TextFile text;
    /// Set once the chunk is parsed successfully.
    std::optional<ParsedRows<Scalar>> rows{};
  };

  /// Gives `table` the lineages in its annotations, and the names of the other annotations.
  void read_annotations(const TableColumns& columns, StoredTable<Scalar>& table) {
    std::vector<Annotation> annotations;
    for (const auto& [role, range] : columns.runs()) {
      if (role == TableColumns::Role::annotation || role == TableColumns::Role::text)
        annotations.push_back({file_.header()[range.begin]});
    }
    for (std::size_t i = 0; i < parsed_.annotation_cells.size(); ++i)
      annotations[i % annotations.size()].cells.push_back(std::move(parsed_.annotation_cells[i]));
    const bool has_rank_ids =
        columns.id_kind() == HeaderKind::rank && std::ranges::any_of(annotations, is_rank_column);
    if (has_rank_ids) annotations.push_back({file_.header()[columns.id_column()], table.row_ids});
    LineageSelection lineages = select_lineages(annotations, LineageEvidence::name);
    table.lineages = std::move(lineages.texts);
    // The first of several ranks does not identify a row, but all together do.
    if (has_rank_ids && has_duplicate_id(table.row_ids) && !table.lineages.empty())
      table.row_ids = table.lineages;
    rename_unassigned_taxon(table.row_ids, columns.id_kind());

    table.annotation_names = columns.ignored_names();
    for (Index i = 0; i < std::ssize(annotations); ++i) {
      const std::vector<std::string>& cells = annotations[i].cells;
      if (!std::ranges::contains(lineages.columns, i)) table.annotation_names.push_back(annotations[i].name);
      if (classify_header(annotations[i].name) == HeaderKind::rank_label && !cells.empty())
        table.has_mixed_ranks = std::ranges::count(cells, cells[0]) < std::ssize(cells);
    }
    table.annotation_names.append_range(parsed_.annotation_row_ids);
  }

  static void require_no_totals(const Ids& ids) {
    for (const std::string& id : ids) {
      require(classify_header(id) != HeaderKind::total, DiagnosticCode::double_counted, "path",
              "'{}' looks like a total, expected a sample or feature. Delete or rename it", id);
    }
  }

  void require_capacity() const { require_table_capacity(parsed_.nonzero_count, std::ssize(parsed_.ids)); }

  /// Returns std::nullopt if the chunk fails.
  std::optional<ParsedRows<Scalar>> parse_chunk(TextFile& text, const TableColumns& columns,
                                                RowBuilder<Scalar>& builder) const {
    ParsedRows<Scalar> rows{.marks = DecimalMarks(file_.layout().separator), .constant = parsed_.constant};
    CellReader cells(text, file_.layout().separator);
    RowParser<Scalar> parser{file_, columns, cells, builder, rows};
    try {
      while (parser.parse_next_row()) {
      }
    } catch (const InputError&) {
      return std::nullopt;
    }
    return rows;
  }

  /// Leaves the file at its end, or at the start of the first chunk that failed.
  void parse_chunks(const TableColumns& columns) {
    while (!is_chunking_done_)
      parallel_for(get_thread_count(), [&](Index /*thread*/) { run_worker(columns); });
    std::string unparsed;
    for (const Chunk& chunk : pending_) unparsed += chunk.text.chunk_text();
    file_.text().restore_chunks(std::move(unparsed));
    pending_.clear();
  }

  /// The loop of one thread. It returns early if too many chunks wait for a slower thread.
  void run_worker(const TableColumns& columns) {
    RowBuilder<Scalar> builder;
    std::unique_lock lock(mutex_);
    while (!is_chunking_done_ && pending_.size() < max_pending_chunks) {
      Chunk next;
      if (!free_chunks_.empty()) {
        next.text = std::move(free_chunks_.back().text);
        free_chunks_.pop_back();
      }
      is_chunking_done_ = !file_.text().extract_chunk(next.text);
      if (is_chunking_done_) return;
      Chunk& chunk = pending_.emplace_back(std::move(next));
      lock.unlock();
      std::optional<ParsedRows<Scalar>> rows = parse_chunk(chunk.text, columns, builder);
      // Spins first, since the critical section is shorter than the latency of waking a thread.
      for (int attempt = 0; attempt < 200 && !lock.try_lock(); ++attempt) std::this_thread::yield();
      if (!lock) lock.lock();
      is_chunking_done_ = is_chunking_done_ || !rows;
      chunk.rows = std::move(rows);
      merge_parsed_chunks();
    }
  }

  void merge_parsed_chunks() {
    while (!pending_.empty() && pending_.front().rows) {
      require_capacity();
      Chunk& chunk = pending_.front();
      parsed_.append(std::move(*chunk.rows), file_.text().line_number());
      file_.text().add_line_count(chunk.text);
      free_chunks_.push_back({std::move(chunk.text)});
      pending_.pop_front();
    }
  }

  DelimitedFile file_;
  ParsedRows<Scalar> parsed_;
  /// Guards the text of `file_`, `parsed_` and the members below.
  std::mutex mutex_;
  /// In file order.
  std::deque<Chunk> pending_;
  /// Merged chunks, whose buffers are reused.
  std::vector<Chunk> free_chunks_;
  bool is_chunking_done_ = false;
};

}  // namespace lichen::detail
