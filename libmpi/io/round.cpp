#include "libmpi/io/round.hpp"

#include <algorithm>

#include "libmpi/coll/collectives.hpp"

namespace mpid::io {

Count Round::plan(const View& view, ByteRange positions, Count first_offset, Count chunk_bytes,
                  std::span<const int> aggregators) {
  aggregators_ = aggregators;
  asked_.assign(communicator_.size(), {});
  asked_vectors_.clear();
  Count chunk_end = first_offset;
  for (const int aggregator : aggregators) {
    chunk_end += std::min(chunk_bytes, INT64_MAX - chunk_end);
    const ByteRange inside{positions.begin, view.position_at(chunk_end, positions)};
    const Count vectors_before = std::ssize(asked_vectors_);
    append_run_vectors(view, inside, asked_vectors_);
    asked_[aggregator] = {.vectors = std::ssize(asked_vectors_) - vectors_before, .bytes = inside.bytes()};
    positions.begin = inside.end;
  }
  return positions.begin;
}

Ref<p2p::Request> Round::start_shares() {
  served_.resize(communicator_.size());
  return coll::start_alltoall(communicator_, asked_.data(), served_.data(), sizeof(Share));
}

Ref<p2p::Request> Round::start_vectors() {
  std::vector<Buffer> out(communicator_.size());
  const RunVector* next = asked_vectors_.data();
  for (const int aggregator : aggregators_) {
    out[aggregator] = bytes_at(next, asked_[aggregator].vectors * sizeof(RunVector));
    next += asked_[aggregator].vectors;
  }
  Count total = 0;
  for (const Share& share : served_) total += share.vectors;
  served_vectors_.resize(total);
  std::vector<Buffer> in;
  in.reserve(served_.size());
  next = served_vectors_.data();
  for (const Share& share : served_) {
    in.push_back(bytes_at(next, share.vectors * sizeof(RunVector)));
    next += share.vectors;
  }
  return coll::start_alltoallv(communicator_, out, in);
}

// An aggregator's own data is not sent: both sides of that transfer use the same memory.
void Round::set_data(std::span<std::byte> own_data) {
  const int self = communicator_.rank();
  asked_data_.assign(communicator_.size(), {});
  std::byte* next = own_data.data();
  for (const int aggregator : aggregators_) {
    asked_data_[aggregator] = bytes_at(next, aggregator == self ? 0 : asked_[aggregator].bytes);
    next += asked_[aggregator].bytes;
  }
  Count total = -served_[self].bytes;
  for (const Share& share : served_) total += share.bytes;
  next = served_bytes_.take(total).data();
  served_data_.clear();
  for (int rank = 0; rank < communicator_.size(); ++rank) {
    served_data_.push_back(rank == self ? asked_data_[self] : bytes_at(next, served_[rank].bytes));
    next += served_data_.back().bytes;
  }
}

Ref<p2p::Request> Round::start_data(Direction direction) {
  return direction == Direction::write ? coll::start_alltoallv(communicator_, asked_data_, served_data_)
                                       : coll::start_alltoallv(communicator_, served_data_, asked_data_);
}

template <class Visit>
void Round::for_each_served(const Visit& visit) {
  std::span<const RunVector> rest = served_vectors_;
  for (std::size_t rank = 0; rank < served_.size(); ++rank) {
    if (served_[rank].vectors != 0) visit(rest.first(served_[rank].vectors), served_data_[rank].base);
    rest = rest.subspan(served_[rank].vectors);
  }
}

void Round::reset_chunk() {
  ByteRange offsets{INT64_MAX, 0};
  for_each_served([&](std::span<const RunVector> vectors, const std::byte* /*data*/) {
    const RunVector& last = vectors.back();
    offsets.begin = std::min(offsets.begin, vectors.front().offset);
    offsets.end = std::max(offsets.end, last.offset + ((last.count - 1) * last.stride) + last.bytes);
  });
  chunk_.reset(offsets);
}

void Round::write_chunk(const Storage& storage) {
  if (served_vectors_.empty()) return;
  reset_chunk();
  for_each_served([&](std::span<const RunVector> vectors, const std::byte* data) { chunk_.put(vectors, data); });
  chunk_.write(storage);
}

void Round::read_chunk(const Storage& storage) {
  if (served_vectors_.empty()) return;
  reset_chunk();
  chunk_.read(storage);
  for_each_served([&](std::span<const RunVector> vectors, std::byte* data) { chunk_.get(vectors, data); });
}

}  // namespace mpid::io
