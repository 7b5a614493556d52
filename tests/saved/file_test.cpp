#include <csignal>
#include <limits>

#include <sys/resource.h>

#include "saved/exercise.hpp"
#include "saved/support.hpp"
#include "support/catch.hpp"

using namespace lichen;
using namespace lichen::detail::saved;

namespace {

std::string read_fixture(const std::string& name) {
  return read_file_bytes(fixture_directory / "version-1" / (name + ".lichen"));
}

std::string wrap_payload(const std::string& payload, std::uint32_t format_version = 1) {
  std::string bytes(signature);
  append_word(bytes, format_version);
  bytes += payload;
  append_word(bytes, compute_checksum(bytes));
  return bytes;
}

bool is_rejected(const std::string& bytes) {
  return catch_input_error([&] { static_cast<void>(load_from_bytes(bytes)); }).has_value();
}

/// Mutations of `value`.
std::vector<Json> make_mutations(const Json& value) {
  std::vector<Json> mutations{Json()};
  if (value.is_boolean()) mutations.emplace_back(!value.get<bool>());
  if (value.is_string()) mutations.emplace_back("");
  if (value.is_number_float()) mutations.insert(mutations.end(), {0.0, -1.0, 1e308, std::nan("")});
  if (value.is_number_integer()) {
    const auto number = value.get<Index>();
    mutations.insert(mutations.end(),
                     {0, -1, number - 1, number + 1, 1 << 27, std::numeric_limits<Index>::max()});
  }
  if (value.is_array() && !value.empty())
    mutations.insert(mutations.end(), {Json::array(), Json::array({value[0]})});
  if (!value.is_binary() || value.get_binary().empty()) return mutations;
  mutations.insert(mutations.end(), 5, value);
  mutations[1].get_binary().clear();
  mutations[2].get_binary().resize(value.get_binary().size() + 8);
  mutations[3].get_binary().back() = 0x7f;
  mutations[4].get_binary().back() = 0xff;
  mutations[5].get_binary().front() ^= 1;
  return mutations;
}

}  // namespace

TEST_CASE("the checksum is the CRC-32 of zip and PNG") { CHECK(compute_checksum("123456789") == 0xcbf43926); }

TEST_CASE("a model file that is truncated at any length, or has any bit flipped, is rejected") {
  const std::string intact = read_fixture("gp-sparse");
  REQUIRE(!is_rejected(intact));
  Index accepted_count = 0;
  for (std::size_t i = 0; i < intact.size(); ++i) {
    accepted_count += is_rejected(intact.substr(0, i)) ? 0 : 1;
    for (int bit = 0; bit < 8; ++bit) {
      std::string changed = intact;
      changed[i] = static_cast<char>(changed[i] ^ 1 << bit);
      accepted_count += is_rejected(changed) ? 0 : 1;
    }
  }
  // A truncated payload with a valid checksum.
  const std::string payload(extract_payload(intact));
  for (std::size_t i = 0; i < payload.size(); ++i)
    accepted_count += is_rejected(wrap_payload(payload.substr(0, i))) ? 0 : 1;
  CHECK(accepted_count == 0);
  CHECK(!is_rejected(wrap_payload(payload)));
  CHECK(is_rejected(intact + '\n'));
  CHECK(is_rejected(wrap_payload(payload + '\0')));
}

TEST_CASE("a load error names the file and the cause") {
  const std::string intact = read_fixture("forest");
  const auto load_file = [](const std::string& bytes) {
    return load_model(TemporaryFile(bytes, "mine.lichen").path());
  };
  CHECK_THAT(CHECK_INPUT_ERROR(wrong_file_type, "model", load_file("")), contains("mine.lichen"));
  CHECK_INPUT_ERROR(wrong_file_type, "model", load_file("sample\tph\nS1\t7\nS2\t6\n"));
  CHECK_INPUT_ERROR(corrupt_file, "model", load_file(intact.substr(0, 100)));
  CHECK_INPUT_ERROR(unsupported_version, "model",
                    load_file(wrap_payload(std::string(extract_payload(intact)), model_format_version + 1)));
  CHECK_INPUT_ERROR(limit_exceeded, "model", load_file(wrap_payload(std::string(1'000'000, '\x91'))));
  // An array and a string that declare four billion elements.
  CHECK_INPUT_ERROR(malformed_file, "model", load_file(wrap_payload("\xdd\xff\xff\xff\xff")));
  CHECK_INPUT_ERROR(malformed_file, "model", load_file(wrap_payload("\xdb\xff\xff\xff\xff")));
  CHECK_THAT(CHECK_INPUT_ERROR(unreadable_file, "model", load_model(fixture_directory / "absent.lichen")),
             contains("absent.lichen"));
  CHECK_INPUT_ERROR(unreadable_file, "model", load_model(fixture_directory));
  CHECK_THAT(CHECK_INPUT_ERROR(wrong_model_kind, "model",
                               load_fit<LassoFit>(fixture_directory / "version-1/forest.lichen")),
             contains("'forest', expected 'lasso'"));
  CHECK_INPUT_ERROR(limit_exceeded, "max_dimension", load_from_bytes(intact, {.max_dimension = 3}));
}

TEST_CASE("a file with one mutated value and a valid checksum is rejected or predicts") {
  for (const std::filesystem::path& path : list_fixture_files()) {
    INFO(path);
    Json document = parse_payload(extract_payload(read_file_bytes(path)));
    REQUIRE(load_and_predict(encode_document(document), {}).size() > 0);
    // The draws of a compositional regression all have the same structure.
    if (document["model"].contains("compositional"))
      document["model"]["compositional"]["draws"].get_ref<Json::array_t&>().resize(2);
    std::vector<Json*> values;
    collect_values(document, values);
    Index rejected_count = 0;
    Index predicted_count = 0;
    for (Json* const value : values) {
      for (Json& mutation : make_mutations(*value)) {
        value->swap(mutation);
        try {
          predicted_count += load_and_predict(encode_document(document), {}).allFinite() ? 1 : 0;
        } catch (const InputError&) {
          ++rejected_count;
        }
        value->swap(mutation);
      }
    }
    CHECK(rejected_count > std::ssize(values));
    CHECK(predicted_count > 0);
  }
}

TEST_CASE("arrays are stored in the narrowest type that preserves every bit") {
  const double max_value = std::numeric_limits<double>::max();
  for (const auto& [value, width] :
       std::initializer_list<std::pair<double, std::size_t>>{{0, 1},
                                                             {-126, 1},
                                                             {128, 2},
                                                             {70'000, 4},
                                                             {0.5, 4},
                                                             {-0.0, 4},
                                                             {0x1p31, 4},
                                                             {0.1, 8},
                                                             {0x1p31 + 1, 8},
                                                             {max_value, 8},
                                                             {1e-310, 8},
                                                             {std::nan(""), 8}}) {
    INFO(value);
    const std::vector<double> values{1, value};
    const Json payload = pack_array<double>(values);
    CHECK(payload.get_binary().size() == 2 * width);
    CHECK(std::bit_cast<std::uint64_t>(unpack_array<double>(payload)[1]) ==
          std::bit_cast<std::uint64_t>(value));
  }
  const Indices wide{-1, Index{1} << 40};
  CHECK(unpack_array<Index>(pack_array<Index>(wide)) == wide);
  CHECK_INPUT_ERROR(malformed_file, "model", unpack_array<int>(pack_array<Index>(wide)));
  CHECK_INPUT_ERROR(malformed_file, "model", unpack_array<Index>(pack_array<double>(std::vector{0.5})));
}

TEST_CASE("saving is atomic") {
  const TemporaryFile file("earlier", "model.lichen");
  const auto forest = load_fit<ForestFit>(fixture_directory / "version-1/forest.lichen");
  const auto count_files = [&] {
    return std::distance(std::filesystem::directory_iterator(file.path().parent_path()), {});
  };

  // A file size limit simulates a full disk.
  rlimit original_limit{};
  getrlimit(RLIMIT_FSIZE, &original_limit);
  const rlimit small_limit{100, original_limit.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small_limit);
  bool has_failed = false;
  try {
    save_model(file.path(), forest);
  } catch (const std::system_error&) {
    has_failed = true;
  }
  setrlimit(RLIMIT_FSIZE, &original_limit);
  std::signal(SIGXFSZ, handler);
  CHECK(has_failed);

  CHECK_INPUT_ERROR(empty_input, "recipe", save_model(file.path(), forest, Recipe{}));
  CHECK_INPUT_ERROR(unwritable_file, "path", save_model(file.path().parent_path(), forest));
  CHECK_THAT(CHECK_INPUT_ERROR(unwritable_file, "path",
                               save_model(file.path().parent_path() / "absent/model.lichen", forest)),
             contains("absent"));
  CHECK(read_file_bytes(file.path()) == "earlier");
  CHECK(count_files() == 1);

  save_model(file.path(), forest);
  CHECK(read_file_bytes(file.path()) == save_to_bytes(forest));
  CHECK(count_files() == 1);
}
