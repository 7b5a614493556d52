#pragma once

#include <concepts>
#include <cstddef>
#include <exception>
#include <memory>
#include <new>
#include <string>
#include <string_view>

#include <expat.h>

#include <lichen/core/execution.hpp>
#include <lichen/io/byte_stream.hpp>

namespace lichen::detail {

inline std::string_view strip_xml_prefix(std::string_view name) { return name.substr(name.find(':') + 1); }

/// The attributes of an element, valid during the call that receives them.
struct XmlAttributes {
  const char* const* pairs;

  /// Empty if there is none with this local name.
  [[nodiscard]] std::string_view get_value(std::string_view name) const {
    for (const char* const* pair = pairs; *pair != nullptr; pair += 2) {
      if (strip_xml_prefix(pair[0]) == name) return pair[1];
    }
    return {};
  }
};

/// Receives the elements of a document by their local names.
class XmlHandler {
 public:
  XmlHandler() = default;
  XmlHandler(const XmlHandler&) = delete;
  XmlHandler& operator=(const XmlHandler&) = delete;
  virtual ~XmlHandler() = default;

  virtual void start_element(std::string_view name, XmlAttributes attributes) = 0;
  virtual void end_element(std::string_view /*name*/) {}
  virtual void add_text(std::string_view /*text*/) {}
};

/// Streams the XML documents of one archive through expat, with one limit on their total size.
class XmlParser {
 public:
  static constexpr Index max_nesting_depth = 64;
  static constexpr std::size_t max_tag_bytes = std::size_t{1} << 20;

  explicit XmlParser(double archive_bytes) : archive_bytes_(archive_bytes) {}

  void parse_document(ByteStream& source, XmlHandler& handler) {
    const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr),
                                                                         XML_ParserFree);
    if (!parser) throw std::bad_alloc();
    parser_ = parser.get();
    handler_ = &handler;
    XML_SetUserData(parser_, this);
    XML_SetElementHandler(parser_, on_start, on_end);
    XML_SetCharacterDataHandler(parser_, on_text);
    XML_SetStartDoctypeDeclHandler(parser_, on_doctype);
    for (std::size_t count = 1; count > 0;) {
      throw_if_cancelled();
      count = source.read(block_);
      total_bytes_ += static_cast<double>(count);
      require_decompressed_size(total_bytes_, archive_bytes_);
      // expat scans an incomplete tag again for each block.
      require(pending_bytes_ <= max_tag_bytes, DiagnosticCode::limit_exceeded, "path",
              "an XML tag exceeds the limit of 1 MiB. Check that this is the right file");
      pending_bytes_ += count;
      const XML_Status status =
          XML_Parse(parser_, block_.data(), static_cast<int>(count), count == 0 ? 1 : 0);
      if (error_) std::rethrow_exception(error_);
      if (status != XML_STATUS_OK) throw_corrupt_file("workbook");
    }
  }

 private:
  /// An exception must not pass through expat, which is C.
  template <std::invocable<XmlParser&> Action>
  static void dispatch_event(void* data, const Action& action) noexcept {
    XmlParser& self = *static_cast<XmlParser*>(data);
    if (self.error_) return;
    self.pending_bytes_ = 0;
    try {
      action(self);
    } catch (...) {
      self.error_ = std::current_exception();
      XML_StopParser(self.parser_, XML_FALSE);
    }
  }

  static void on_start(void* data, const char* name, const char** attributes) {
    dispatch_event(data, [&](XmlParser& self) {
      require(++self.depth_ <= max_nesting_depth, DiagnosticCode::limit_exceeded, "path",
              "the XML nesting exceeds the limit of {} levels. Check that this is the right file",
              max_nesting_depth);
      self.handler_->start_element(strip_xml_prefix(name), {attributes});
    });
  }

  static void on_end(void* data, const char* name) {
    dispatch_event(data, [&](XmlParser& self) {
      --self.depth_;
      self.handler_->end_element(strip_xml_prefix(name));
    });
  }

  static void on_text(void* data, const char* text, int size) {
    dispatch_event(data,
                   [&](XmlParser& self) { self.handler_->add_text({text, static_cast<std::size_t>(size)}); });
  }

  /// Without a document type there are no entities to expand or fetch.
  static void on_doctype(void* data, const char* /*name*/, const char* /*system_id*/,
                         const char* /*public_id*/, int /*has_internal_subset*/) {
    dispatch_event(data, [](XmlParser& /*self*/) {
      throw_input_error(DiagnosticCode::malformed_file, "path",
                        "the XML has a DOCTYPE, which a workbook may not have. Save it again");
    });
  }

  double archive_bytes_;
  double total_bytes_ = 0;
  std::size_t pending_bytes_ = 0;
  Index depth_ = 0;
  XML_Parser parser_ = nullptr;
  XmlHandler* handler_ = nullptr;
  std::exception_ptr error_;
  std::string block_ = std::string(std::size_t{1} << 16, '\0');
};

}  // namespace lichen::detail
