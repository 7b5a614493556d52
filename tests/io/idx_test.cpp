#include <lichen/io/idx.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace lichen;

TEST_CASE("IDX images are read in row-major order and can be cropped") {
  std::string image_bytes{0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 1, 4};
  for (int i = 0; i < 2 * 3 * 260; ++i) image_bytes.push_back(static_cast<char>(i % 251));
  const TemporaryFile images(image_bytes);
  const TemporaryFile labels(std::string{0, 0, 8, 1, 0, 0, 0, 2, 7, 3});
  const LabelledImages loaded = read_idx_images(images.path(), labels.path());
  CHECK(loaded.shape.height == 3);
  CHECK(loaded.shape.width == 260);
  CHECK(loaded.pixels(0, 250) == 250 / 255.0);
  CHECK(loaded.labels.levels()[loaded.labels.codes()[0]] == "7");
  const LabelledImages cropped = crop_images(loaded, 1);
  REQUIRE(cropped.pixels.cols() == 258);
  CHECK(cropped.pixels(1, 0) == ((780 + 261) % 251) / 255.0);
  CHECK_INPUT_ERROR(out_of_range, "margin", crop_images(loaded, 2));

  const auto read_image_bytes = [&](const std::string& bytes) {
    return read_idx_images(TemporaryFile(bytes).path(), labels.path());
  };
  CHECK_INPUT_ERROR(wrong_file_type, "images", read_idx_images(labels.path(), images.path()));
  CHECK_INPUT_ERROR(wrong_file_type, "images", read_image_bytes(""));
  CHECK_THAT(CHECK_INPUT_ERROR(corrupt_file, "images",
                               read_image_bytes(image_bytes.substr(0, image_bytes.size() - 1))),
             contains("1559 values, but its header declares 1560"));
  CHECK_INPUT_ERROR(corrupt_file, "images",
                    read_image_bytes(image_bytes.substr(0, 4) + std::string(12, '\xFF')));
  CHECK_THAT(CHECK_INPUT_ERROR(corrupt_file, "images", read_image_bytes("\x1F\x8B")), contains("gzip"));
  CHECK_INPUT_ERROR(unreadable_file, "images", read_idx_images("absent", labels.path()));
  CHECK_THAT(CHECK_INPUT_ERROR(size_mismatch, "labels",
                               read_idx_images(images.path(),
                                               TemporaryFile(std::string{0, 0, 8, 1, 0, 0, 0, 1, 7}).path())),
             contains("1 label"));
}
