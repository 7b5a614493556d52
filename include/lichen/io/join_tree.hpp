#pragma once

#include <algorithm>
#include <format>
#include <string>
#include <utility>
#include <vector>

#include <lichen/data/tree_edit.hpp>
#include <lichen/io/join_tables.hpp>
#include <lichen/io/study_data.hpp>

namespace lichen::detail {

/// The tables that a tree covers: the best match, and any other with tips for a majority of its features. Of
/// tables that share feature IDs, such as bacterial and fungal OTU_1, at most one is covered.
template <Deferred = void>
Indices find_covered_tables(const std::vector<FeatureTable>& tables, const IdSource& tips) {
  std::vector<double> similarities;
  similarities.reserve(tables.size());
  for (const FeatureTable& table : tables)
    similarities.push_back(compute_jaccard_index(table.feature_ids(), tips.ids));
  const Index best = std::max_element(similarities.begin(), similarities.end()) - similarities.begin();
  return find_indices(std::ssize(tables), [&](Index t) {
    const Ids& ids = tables[t].feature_ids();
    if (t == best) return true;
    if (2 * subtract_ids(ids, tips.ids).size() >= ids.size()) return false;
    if (subtract_ids(ids, tables[best].feature_ids()).size() == ids.size()) return true;
    require(similarities[t] < similarities[best], DiagnosticCode::shared_feature_ids, "tree",
            "two tables share feature IDs, and {} matches both equally. Give the features of each table "
            "distinct IDs",
            tips.name);
    return false;
  });
}

/// Newick and NEXUS write a space as an underscore. Restores the spaces in the tips that are then features.
template <Deferred = void>
Tree restore_tip_spaces(Tree tree, const Study& study) {
  const Ids features = study.feature_ids();
  if (std::ranges::none_of(features, [](const std::string& id) { return id.contains(' '); })) return tree;
  const IdIndex tips = make_id_index(tree.tip_ids());
  const IdIndex feature_index = make_id_index(features);
  Ids labels = features;
  for (std::string& label : labels) std::ranges::replace(label, ' ', '_');
  const IdIndex label_index = make_id_index(labels);
  std::vector<Tree::Node> nodes = tree.nodes();
  for (Index node = 0; node < tree.size(); ++node) {
    std::string& label = nodes[node].label;
    const Index feature = label_index.find(label);
    if (tree.is_tip(node) && feature != IdIndex::not_found && !feature_index.contains(label) &&
        !tips.contains(features[feature]))
      label = features[feature];
  }
  return Tree(std::move(nodes));
}

/// Gives `study` the tree of `data`, rooted and pruned to its features. Returns the tables that it covers.
template <Deferred = void>
Indices join_tree(Study& study, const StudyData& data) {
  if (!data.tree) return {};
  const Tree tree = restore_tip_spaces(data.midpoint_root ? root_at_midpoint(*data.tree) : *data.tree, study);
  const IdSource tips{data.source_names.tree, "tree", tree.tip_ids()};
  if (const Index degree = std::ssize(tree.children(0));
      (degree > 2 || data.is_tree_unrooted) && !data.midpoint_root) {
    add_notice(study.notices, DiagnosticCode::unrooted_tree, "tree",
               "{} unrooted. Used the root as written; `midpoint_root` is the alternative.",
               data.is_tree_unrooted
                   ? std::format("{} declares its tree", tips.name)
                   : std::format("The root of {} has {} branches, so the tree may be", tips.name, degree));
  }

  Indices covered = find_covered_tables(study.tables, tips);
  Ids features;
  for (const Index t : covered) {
    FeatureTable& table = study.tables[t];
    keep_matched_features(table, tips, "tip", data.drop_unmatched, study.notices);
    features.insert(features.end(), table.feature_ids().begin(), table.feature_ids().end());
  }
  study.tree = prune(tree, features);
  for (Index t = 0; t < std::ssize(study.tables); ++t) {
    if (std::binary_search(covered.begin(), covered.end(), t)) continue;
    add_notice(study.notices, DiagnosticCode::table_not_in_tree, "tree",
               "The features of {} are not tips of {}, so UniFrac excludes that table.",
               data.source_names.tables[t], tips.name);
  }
  return covered;
}

/// The tree of `study` with the feature prefixes of the `covered` tables added to its tips.
template <Deferred = void>
Tree prefix_tip_ids(const Study& study, const Indices& covered) {
  std::vector<Tree::Node> nodes = study.tree->nodes();
  for (const Index t : covered) {
    for (const Index tip : study.tree->find_tips(study.get_unprefixed_ids(t)))
      nodes[tip].label.insert(0, study.feature_prefixes[t]);
  }
  return Tree(std::move(nodes));
}

}  // namespace lichen::detail
