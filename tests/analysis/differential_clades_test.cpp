#include "support/catch.hpp"
#include "support/communities.hpp"

using namespace lichen;
using namespace lichen::communities;

TEST_CASE("relatives that shift together are found when they are not found alone") {
  Index alone_count = 0;
  Index together_count = 0;
  const auto is_member = [](Index j) { return j / 5 == 3 || j / 5 == 9; };
  for (Seed seed = 0; seed < 12; ++seed) {
    Study study = add_groups(make_community(
        100, 150, seed, [&](Index i, Index j) { return i % 2 == 1 && is_member(j) ? 2.0 : 1.0; }));
    together_count += std::ranges::count_if(compare_groups(study).find_significant(), is_member);
    study.taxonomy.reset();
    alone_count += std::ranges::count_if(compare_groups(study).find_significant(), is_member);
  }
  CHECK(together_count >= 60);
  CHECK(together_count >= 2 * alone_count);
}

TEST_CASE("the most specific clade is reported, from a taxonomy, a tree or sequences") {
  const Study study = add_groups(make_community(100, 150, 3, [](Index i, Index j) {
    if (i % 2 == 0) return 1.0;
    const double genus_fold = j / 5 == 3 ? 2.0 : 1.0;
    return j == 60 ? 30 : genus_fold;
  }));
  Study unrelated = study;
  unrelated.taxonomy.reset();
  const DifferentialAbundanceResult result = compare_groups(study);
  // The genus of feature 60 owes its shift to that one member.
  REQUIRE(result.clades.size() == 1);
  CHECK(result.clades[0].name == "Genus3");
  CHECK(result.clades[0].level == "genus");
  CHECK_THAT(result.clades[0].log2_fold_change, WithinAbs(1, 0.5));

  std::vector<Tree::Node> nodes(31, {.parent = 0, .length = 1});
  nodes[0].parent = Tree::no_parent;
  Ids sequences;
  const Ids ids = study.feature_ids();
  for (Index j = 0; j < 150; ++j) {
    nodes.push_back({1 + j / 5, 1, ids[j]});
    RandomStream random(j / 5, "genus");
    std::string& sequence = sequences.emplace_back(120, 'A');
    for (char& base : sequence) base = "ACGT"[random.uniform_index(4)];
    sequence.replace(20 * (j % 5), 3, "NNN");
  }
  Study with_tree = unrelated;
  with_tree.tree.emplace(nodes);
  Study with_sequences = unrelated;
  with_sequences.all_sequences.emplace(ids, sequences);
  CHECK(compare_groups(with_tree).clades.at(0).features == Indices{15, 16, 17, 18, 19});
  const CladeEffect clade = compare_groups(with_sequences).clades.at(0);
  CHECK(clade.level == "sequences");
  CHECK(std::ranges::all_of(clade.features, [](Index j) { return j / 5 == 3; }));
}
