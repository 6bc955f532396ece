#include "online_models/core/rows.hpp"

#include <cstring>
#include <limits>
#include <utility>

#include "online_models/core/archive.hpp"

namespace freshet {

// A row too large to pack well gets a page of its own size.
RawRows::RawRows(std::size_t row_bytes)
    : row_bytes_(row_bytes),
      page_bytes_(row_bytes > kPageBytes / 8 ? row_bytes : kPageBytes),
      rows_per_page_(page_bytes_ / std::max<std::size_t>(row_bytes, 1)),
      reciprocal_(std::numeric_limits<std::uint64_t>::max() / rows_per_page_) {}

RawRows::RawRows(const RawRows& other) : RawRows(other.row_bytes_) {
  for (Access& access : other.access_) {
    // The test keeps copying a frozen copy free of writes, and so safe on any thread.
    if (access.writable != nullptr) access.writable = nullptr;
  }
  size_ = other.size_;
  access_ = other.access_;
  pages_ = other.pages_;
}

std::size_t RawRows::used_bytes(std::size_t page) const {
  return std::min(rows_per_page_, size_ - page * rows_per_page_) * row_bytes_;
}

void RawRows::add_page() {
  pages_.push_back(allocate_page(page_bytes_));
  access_.push_back({pages_.back().get(), pages_.back().get()});
}

[[gnu::noinline]] void RawRows::unshare(std::size_t page) {
  // Taking and dropping a reference orders our writes after the reads of a copy that has just gone.
  const bool shared = pages_[page].use_count() > 1;
  const Page original = pages_[page];
  if (shared) {
    pages_[page] = allocate_page(page_bytes_);
    std::memcpy(pages_[page].get(), original.get(), used_bytes(page));
  }
  access_[page] = {pages_[page].get(), pages_[page].get()};
}

[[gnu::noinline]] void RawRows::resize(Index rows) {
  const std::size_t pages = (rows + rows_per_page_ - 1) / rows_per_page_;
  while (pages_.size() < pages) add_page();
  pages_.resize(pages);
  access_.resize(pages);
  for (Index row = std::exchange(size_, rows); row < rows;) {
    const std::size_t page = page_of(row);
    const std::size_t bytes = used_bytes(page) - offset_of(row, page);
    std::memset(write(row), 0, bytes);
    row = static_cast<Index>(std::min<std::size_t>(rows, (page + 1) * rows_per_page_));
  }
}

void RawRows::clear(Index row) { std::memset(write(row), 0, row_bytes_); }

void RawRows::transfer(Archive& archive, const Layout& layout) {
  auto stored_row_bytes = static_cast<std::uint32_t>(row_bytes_);
  std::uint32_t stored_layout = layout.number;
  if (archive.loading()) resize(0);
  Index rows = size_;
  archive(stored_row_bytes, stored_layout, rows);
  const auto transfer_into = [&](RawRows& table) {
    Archive::require(stored_row_bytes == table.row_bytes_, "a table's rows have another size");
    table.size_ = rows;
    table.transfer_pages(archive);
  };
  if (stored_layout == layout.number) return transfer_into(*this);

  const Migration migration = layout.migration(stored_layout);
  RawRows old(migration.old_size(row_bytes_));
  transfer_into(old);
  resize(rows);
  for (Index row = 0; row < rows; ++row)
    migration.apply({old.read(row), old.row_bytes_}, {write(row), row_bytes_});
}

void RawRows::transfer_pages(Archive& archive) {
  for (std::size_t page = 0; page * rows_per_page_ < size_; ++page) {
    if (archive.loading()) pages_.emplace_back();
    archive.page(pages_[page], used_bytes(page), page_bytes_);
    // The first write finds out whether the page is shared.
    if (archive.loading()) access_.push_back({pages_[page].get(), nullptr});
  }
}

}  // namespace freshet
