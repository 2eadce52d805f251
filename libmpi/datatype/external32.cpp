#include "libmpi/datatype/external32.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "libmpi/datatype/host_items.hpp"
#include "libmpi/datatype/scalars.hpp"
#include "libmpi/datatype/signature.hpp"

namespace mpid::datatype {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr Count staging_bytes = 4096;

std::uint8_t swapped(std::uint8_t word) { return word; }
std::uint16_t swapped(std::uint16_t word) { return __builtin_bswap16(word); }
std::uint32_t swapped(std::uint32_t word) { return __builtin_bswap32(word); }
std::uint64_t swapped(std::uint64_t word) { return __builtin_bswap64(word); }
Uint128 swapped(Uint128 word) {
  return (Uint128{swapped(static_cast<std::uint64_t>(word))} << 64U) | swapped(static_cast<std::uint64_t>(word >> 64U));
}

struct Codec {
  using Convert = void (*)(const std::byte* from, std::byte* to, Count native_bytes);
  Convert encode;
  Convert decode;
};

// A `Native` value becomes an `External` one, whose bytes are then swapped as a `Word`.
template <class Native, class External = Native, class Word = External>
constexpr Codec codec{
    .encode =
        [](const std::byte* from, std::byte* to, Count native_bytes) {
          for (const std::byte* end = from + native_bytes; from != end; from += sizeof(Native), to += sizeof(Word)) {
            store_unaligned(to, swapped(std::bit_cast<Word>(static_cast<External>(load_unaligned<Native>(from)))));
          }
        },
    .decode =
        [](const std::byte* from, std::byte* to, Count native_bytes) {
          for (const std::byte* end = to + native_bytes; to != end; from += sizeof(Word), to += sizeof(Native)) {
            store_unaligned(to, static_cast<Native>(std::bit_cast<External>(swapped(load_unaligned<Word>(from)))));
          }
        },
};

Codec codec_of(const Datatype& element) {
  const Predefined& entry = *element.predefined();
  if (entry.scalar == Scalar::long_double) return codec<long double, Real128, Uint128>;
  if (entry.id == TypeId::c_long) return codec<std::int64_t, std::int32_t, std::uint32_t>;
  if (entry.id == TypeId::c_unsigned_long) return codec<std::uint64_t, std::uint32_t>;
  if (entry.id == TypeId::wchar) return codec<std::uint32_t, std::uint16_t>;
  switch (entry.family == Family::complex ? entry.size / 2 : entry.size) {
    case 1:
      return codec<std::uint8_t>;
    case 2:
      return codec<std::uint16_t>;
    case 4:
      return codec<std::uint32_t>;
    case 8:
      return codec<std::uint64_t>;
    default:
      return codec<Uint128>;
  }
}

// Cuts the elements into batches that fit the staging area.
void for_each_batch(const Datatype& type, Count count, ElementVisitor visit) {
  for_each_element(type, count, [&](const Datatype& element, Count elements) {
    const Count batch = staging_bytes / element.size();
    for (; elements > 0; elements -= batch) visit(element, std::min(elements, batch));
  });
}

}  // namespace

void pack_external32(const void* base, Count count, const Datatype& type, std::byte* out) {
  const HostItems items(base, count, type);
  const Buffer data = type.host_buffer(items.base(), count);
  std::array<std::byte, staging_bytes> staging;
  Count done = 0;
  for_each_batch(type, count, [&](const Datatype& element, Count elements) {
    const Count bytes = elements * element.size();
    data.pack(done, std::span{staging}.first(bytes));
    codec_of(element).encode(staging.data(), out, bytes);
    done += bytes;
    out += elements * element.map().external32_size;
  });
}

Count unpack_external32(std::span<const std::byte> in, void* base, Count count, const Datatype& type) {
  const HostItems items(base, count, type);
  const Buffer data = type.host_buffer(items.base(), count);
  std::array<std::byte, staging_bytes> staging;
  Count done = 0;
  for_each_batch(type, count, [&](const Datatype& element, Count wanted) {
    const Count external_size = element.map().external32_size;
    const Count elements = std::min(wanted, std::ssize(in) / external_size);
    const Count bytes = elements * element.size();
    codec_of(element).decode(in.data(), staging.data(), bytes);
    data.unpack(done, std::span{staging}.first(bytes));
    done += bytes;
    in = elements == wanted ? in.subspan(elements * external_size) : in.first(0);
  });
  items.write_back();
  return done;
}

}  // namespace mpid::datatype
