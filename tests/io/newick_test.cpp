#include <lichen/io/newick.hpp>

#include "support/catch.hpp"
#include "support/trees.hpp"

using namespace lichen;

TEST_CASE("equivalent Newick texts parse to the same tree") {
  for (const char* text :
       {"((a_1:1,b:0.25):3,c:4);", "((a_1:1,b:0.25):3,c:4)", "(('a_1':1,\"b\":2.5E-1):+3,c:4.):0.0;",
        "[&R] (\r\n\t(a_1 : 1 ,\n b[x[y]]:[&rate=1,2]0.25[&&NHX:S=z]):3,\n c :4\n) ;\n\n[end]"}) {
    const ParsedTree parsed = parse_newick(text);
    CHECK(format_newick(parsed.tree) == "((a_1:1,b:0.25):3,c:4);\n");
    CHECK(parsed.notices.empty());
  }
}

TEST_CASE("Newick labels keep their quotes, spaces and support values") {
  const Tree tree = parse_newick("(('it''s (a:b), [c];':1,E. coli:1)88.5/97:1,5'end:1,007:1)root;").tree;
  CHECK(tree.tip_ids() == Ids{"it's (a:b), [c];", "E. coli", "5'end", "007"});
  CHECK(tree.label(0) == "root");
  CHECK(tree.label(1) == "88.5/97");
  CHECK(parse_newick(format_newick(tree)).tree.tip_ids() == tree.tip_ids());
}

TEST_CASE("a written tree reads back exactly") {
  for (Seed seed = 0; seed < 50; ++seed) {
    const Tree tree = make_irregular_tree(30, seed);
    CHECK(std::ranges::equal(parse_newick(format_newick(tree)).tree.nodes(), tree.nodes(),
                             [](const auto& a, const auto& b) {
                               return a.parent == b.parent && a.length == b.length && a.label == b.label;
                             }));
  }
}

TEST_CASE("each change to a branch length has a notice") {
  const auto check_notice = [](const char* text, const std::string& expected, DiagnosticCode code,
                               const char* value) {
    const ParsedTree parsed = parse_newick(text);
    CHECK(format_newick(parsed.tree) == expected + '\n');
    REQUIRE(parsed.notices.size() == 1);
    CHECK_THAT(find_notice(parsed.notices, code, "tree"), contains(value));
  };
  check_notice("(a:1,b:2):0.5;", "(a:1,b:2);", DiagnosticCode::root_length_ignored, "0.5");
  check_notice("(a:1,b:-0.01);", "(a:1,b:0);", DiagnosticCode::negative_branch_length, "1 negative");
  check_notice("((a:1,b:),c:2);", "((a:1,b:0):0,c:2);", DiagnosticCode::missing_branch_length, "2 missing");
}

TEST_CASE("a malformed tree throws with its location and cause") {
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_number, "tree", parse_newick("(a:1,\n b:NaN);", "t.nwk")),
             contains("t.nwk, line 2, column 4, after 'b': 'NaN'"));
  CHECK_THAT(CHECK_INPUT_ERROR(missing_id, "tree", parse_newick("(a:1,,b:1);")),
             contains("line 1, column 6, after 'a'"));
  CHECK_INPUT_ERROR(empty_input, "tree", parse_newick(" \n"));
  CHECK_INPUT_ERROR(wrong_file_type, "tree", parse_newick("#NEXUS\nbegin trees;"));
  CHECK_THAT(CHECK_INPUT_ERROR(unclosed_delimiter, "tree", parse_newick("((a:1,b:1):1,c:1;")),
             contains("after 'c'"));
  CHECK_INPUT_ERROR(corrupt_file, "tree", parse_newick("((a:1,b:1):1,"));
  CHECK_THAT(CHECK_INPUT_ERROR(malformed_file, "tree", parse_newick("(a:1,b:1):1.5,c:1);")),
             contains("column 14"));
  CHECK_THAT(CHECK_INPUT_ERROR(invalid_number, "tree", parse_newick("(a:1 b:1);")), contains("'1 b'"));
  CHECK_THAT(CHECK_INPUT_ERROR(malformed_file, "tree", parse_newick("(a(x):1,b:1);")),
             contains("column 3, after 'a'"));
  CHECK_THAT(CHECK_INPUT_ERROR(unclosed_delimiter, "tree", parse_newick("('a:1,b:1);")),
             contains("column 2"));
  CHECK_THAT(CHECK_INPUT_ERROR(unclosed_delimiter, "tree", parse_newick("(a:1[,b:1);")),
             contains("column 5"));
  CHECK_THAT(CHECK_INPUT_ERROR(duplicate_name, "tree", parse_newick("(a:1,b:1,a:1);")),
             contains("column 11, after 'a'"));
  CHECK_THAT(CHECK_INPUT_ERROR(malformed_file, "tree", parse_newick("(a:1,b:1);\n(a:1,b:2);")),
             contains("line 2, column 1"));
  CHECK_INPUT_ERROR(missing_branch_length, "tree", parse_newick("((a,b),c):1;"));
  CHECK_THAT(CHECK_INPUT_ERROR(ambiguous_input, "tree", parse_newick("(a:0,05,b:0,07);")),
             contains("'0,05'"));
}

TEST_CASE("mutated Newick text throws InputError or round-trips") {
  const std::string valid = "(('a b':1,b:2e-1)90:3[x],(c:4,d:0,e:1):2);";
  RandomStream random(1, "damage");
  Index error_count = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text = valid.substr(0, 1 + random.uniform_index(80));
    for (int i = 0; i < 2; ++i)
      text[random.uniform_index(std::ssize(text))] = valid[random.uniform_index(std::ssize(valid))];
    std::string written;
    if (catch_input_error([&] { written = format_newick(parse_newick(text).tree); })) {
      ++error_count;
    } else {
      CHECK(format_newick(parse_newick(written).tree) == written);
    }
  }
  CHECK(error_count > 1000);
  CHECK(error_count < 2950);
}

TEST_CASE("a caterpillar tree of a million tips is parsed and formatted") {
  std::string text = std::string(999'999, '(') + "t0:1";
  for (int tip = 1; tip < 1'000'000; ++tip)
    text += ",t" + std::to_string(tip) + (tip < 999'999 ? ":1):1" : ":1);\n");
  const Tree tree = parse_newick(text).tree;
  CHECK(tree.root_distances()[tree.tips()[0]] == 999'999);
  CHECK((format_newick(tree) == text));
}
