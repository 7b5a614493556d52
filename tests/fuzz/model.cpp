// Fuzzes the model loader with a valid checksum, and prediction from every model that it accepts.
// Seeds: tests/saved/fixtures/*/*.lichen

#include <array>

#include "saved/exercise.hpp"
#include "support.hpp"

namespace saved = lichen::detail::saved;

void test_input(std::string_view bytes) {
  // A low limit keeps each run short. Nothing but the size of allocations depends on it.
  const lichen::LoadOptions options{.max_dimension = 2000};
  std::string file_bytes(bytes.substr(0, bytes.size() - std::min(bytes.size(), saved::word_size)));
  saved::append_word(file_bytes, saved::compute_checksum(file_bytes));
  try_input([&] { return load_and_predict(file_bytes, options); });
}

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace {

template <class Bytes>
  requires std::ranges::contiguous_range<Bytes>
void mutate_bytes(Bytes& bytes) {
  const std::size_t size = bytes.size();
  bytes.resize(size + 16);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
}

void mutate_value(saved::Json& value, const saved::Json& other, lichen::RandomStream& random) {
  constexpr std::array extremes{0.0, -1.0, 1e-310, 1e-150, 1e150, 1e308, HUGE_VAL, double{NAN}};
  if (random.uniform_index(4) == 0 || value.is_object() || value.is_null()) {
    value = saved::Json(other);
  } else if (value.is_array()) {
    if (!value.empty()) value.erase(random.uniform_index(std::ssize(value)));
  } else if (value.is_binary()) {
    mutate_bytes(value.get_binary());
  } else if (value.is_string()) {
    mutate_bytes(value.get_ref<std::string&>());
  } else if (value.is_boolean()) {
    value = !value.get<bool>();
  } else if (value.is_number_float()) {
    value = extremes.at(random.uniform_index(std::ssize(extremes)));
  } else {
    value = static_cast<std::int64_t>(random() >>
                                      (random.uniform_index(2) == 0 ? 60 : random.uniform_index(64))) ^
            -random.uniform_index(2);
  }
}

}  // namespace

/// Byte mutations rarely keep MessagePack's length fields valid, so most mutations change one value.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  lichen::RandomStream random(seed, "mutation");
  if (size <= saved::header_size + saved::word_size || random.uniform_index(4) == 0)
    return LLVMFuzzerMutate(data, size, max_size);
  const std::string_view payload(reinterpret_cast<const char*>(data) + saved::header_size,
                                 size - saved::header_size - saved::word_size);
  const std::optional<std::string> mutated = try_input([&] {
    saved::Json document = saved::parse_payload(payload);
    std::vector<saved::Json*> values;
    collect_values(document, values);
    lichen::require(!values.empty(), lichen::DiagnosticCode::empty_input, "model",
                    "the document has no values");
    saved::Json& value = *values[random.uniform_index(std::ssize(values))];
    mutate_value(value, *values[random.uniform_index(std::ssize(values))], random);
    return saved::encode_document(document);
  });
  if (!mutated || mutated->size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::ranges::copy(*mutated, data);
  return mutated->size();
}
// NOLINTEND(readability-identifier-naming)
