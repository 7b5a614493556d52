#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>

#include <lichen/io/whole_file.hpp>
#include <lichen/saved/envelope.hpp>
#include <lichen/saved/reader.hpp>
#include <lichen/saved/recipe.hpp>

namespace lichen {

/// A fitted model of lichen whose header in lichen/saved/ is included.
template <class Fit>
concept SavableFit = requires(const Fit& fit) {
  detail::SavedForm<Fit>::kind();
  { fit.features() } -> std::convertible_to<Index>;
};

namespace detail::saved {

/// The bytes of a model file. `recipe` may be null.
template <SavableFit Fit, Double Scalar = double>
std::string encode_model(const Fit& fit, const Recipe* recipe) {
  if (recipe != nullptr) {
    recipe->check();
    // Throws if the recipe yields another number of features than the model has.
    static_cast<void>(recipe->includes_covariates(fit.features()));
  }
  Writer<Scalar> writer;
  Json document{{"lichen", version}};
  document["model"] = writer.write_with_kind(fit);
  document["recipe"] = recipe != nullptr ? writer.write(*recipe) : Json();
  document["samples"] = writer.write_samples();
  return encode_document(document);
}

/// Builds a model from the reader and document of a file.
template <class T, class Scalar>
concept ModelDecoder = std::invocable<T, const Reader<Scalar>&, const Json&>;

/// Returns decoder(reader, document) for the bytes of a model file. An InputError has the parameter "model",
/// unless it concerns a field of `options`.
template <Double Scalar = double, ModelDecoder<Scalar> Decoder>
std::invoke_result_t<Decoder, const Reader<Scalar>&, const Json&> decode_model(std::string_view bytes,
                                                                               const LoadOptions& options,
                                                                               const Decoder& decoder) {
  try {
    const Json document = parse_payload(extract_payload(bytes));
    return decoder(Reader<Scalar>(document.at("samples"), options), document);
  } catch (const Json::exception& error) {
    throw_input_error(DiagnosticCode::malformed_file, "model",
                      "the file does not have the structure of a model ({})", error.what());
  } catch (const InputError& error) {
    if (error.parameter() == "mean" || error.parameter() == "max_dimension") throw;
    throw InputError({error.code(), "model", error.what()});
  }
}

inline std::string read_model_bytes(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  require(!error, DiagnosticCode::unreadable_file, "model", "{}", error.message());
  std::ifstream file(path, std::ios::binary);
  const auto read_prefix = [&](std::uintmax_t count) {
    std::string bytes(count, '\0');
    require(file.seekg(0).read(bytes.data(), std::ssize(bytes)).good(), DiagnosticCode::unreadable_file,
            "model", "the file cannot be read");
    return bytes;
  };
  require_header(read_prefix(std::min<std::uintmax_t>(size, header_size + word_size)));
  require_loading_memory(static_cast<double>(size));
  return read_prefix(size);
}

/// decode_model for the file at `path`, which errors name.
template <Double Scalar = double, ModelDecoder<Scalar> Decoder>
std::invoke_result_t<Decoder, const Reader<Scalar>&, const Json&> decode_model_file(
    const std::filesystem::path& path, const LoadOptions& options, const Decoder& decoder) {
  try {
    return decode_model<Scalar>(read_model_bytes(path), options, decoder);
  } catch (const InputError& error) {
    throw_input_error(error.code(), error.parameter(), "cannot load the model {}: {}", path.string(),
                      error.what());
  }
}

}  // namespace detail::saved

/// Writes a model file to a stream. With the `recipe` of its training data, the model can predict a new
/// study.
template <SavableFit Fit>
void write_model(std::ostream& out, const Fit& fit, const std::optional<Recipe>& recipe = {}) {
  out << detail::saved::encode_model(fit, recipe ? &*recipe : nullptr);
}

/// Writes a model file atomically. With the `recipe` of its training data, the model can predict a new study.
template <SavableFit Fit>
void save_model(const std::filesystem::path& path, const Fit& fit, const std::optional<Recipe>& recipe = {}) {
  write_whole_file(path, [&](std::ostream& out) { write_model(out, fit, recipe); });
}

/// Loads the fit from a file that must contain a model of type `Fit`.
template <SavableFit Fit>
Fit load_fit(const std::filesystem::path& path, const LoadOptions& options = {}) {
  using namespace detail::saved;
  return decode_model_file(path, options, [](const Reader<double>& reader, const Json& document) {
    const std::string kind = get_kind(document.at("model"));
    const std::string expected = detail::SavedForm<Fit>::kind();
    require(kind == expected, DiagnosticCode::wrong_model_kind, "model",
            "the model has kind '{}', expected '{}'", kind, expected);
    return reader.read<Fit>(document.at("model").front());
  });
}

}  // namespace lichen
