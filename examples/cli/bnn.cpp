#include "cli/commands.hpp"

namespace lichen::cli {
namespace {

struct NetworkSettings : Settings<NetworkAnalysisOptions> {
  Values widths;
  double dropout = 0;

  NetworkSettings() {
    for (const Layer& entry : options.network.layers) {
      if (const auto* dense = std::get_if<layer::Dense>(&entry))
        widths.push_back(std::to_string(dense->units));
    }
  }

  [[nodiscard]] Layers make_layers() const {
    Indices unit_counts;
    for (const std::string& width : widths == Values{"none"} ? Values{} : widths) {
      unit_counts.push_back(parse_value<Index>("hidden", width));
      require(unit_counts.back() >= 1, DiagnosticCode::out_of_range, "units",
              "`units` includes {}, expected widths of at least 1", width);
    }
    return dense_layers(unit_counts, dropout);
  }

  Options bind_network() {
    NetworkOptions& network = options.network;
    return {
        bind_option("hidden", "A,B", "The widths of the ReLU layers, or none", widths)
            .with_parameter("units"),
        bind_option("epochs", "N", "The maximum passes through the samples", network.epochs),
        bind_option("patience", "N", "Stop after this many epochs without progress. 0 never stops early",
                    network.patience),
        bind_option("batch", "N", "Samples for each step. 0 means a 64th of them, from 16 to 256",
                    network.batch),
        bind_option("validation", "X", "The fraction of samples held out to choose the epoch",
                    network.validation_share)
            .with_parameter("validation_share"),
        bind_option("learning-rate", "X", "The step size of the optimiser, Adam", network.adam.learning_rate),
        bind_option("weight-decay", "X", "Shrinks the weights of the layers below the last",
                    network.adam.weight_decay),
        bind_option("dropout", "X", "The fraction of units dropped after each hidden layer in training",
                    dropout),
        bind_option("kl-weight", "X", "The weight of the last layer's prior", network.kl_weight),
        bind_choice("importance", "The score of a feature (default rate, or gradient with few features)",
                    options.importance, network_score_names, &options.rank_features),
        bind_choice("projection", "From the fitted function to RATE's effects", options.projection,
                    projection_names),
        bind_flag("of-variance", "Score what makes a numeric trait more or less variable",
                  options.of_variance)};
  }
};

}  // namespace

Command make_bnn_command() {
  const auto settings = std::make_shared<NetworkSettings>();
  StudyArguments& study = settings->study;
  NetworkAnalysisOptions& options = settings->options;
  return {
      .name = "bnn",
      .purpose = "With thousands of samples, which features predict the trait? A last-layer Bayesian network",
      .details =
          "importance.tsv ranks the features, fitted.tsv has each sample's prediction, and model.lichen is "
          "for 'lichen predict'. With fewer samples, use gp or forest.",
      .example =
          "lichen bnn --table study/table.tsv --metadata study/metadata.tsv --trait trait --hidden 16,8 "
          "--out bnn",
      .required = study.bind_required(),
      .optional = study.bind_optional() + bind_preparation(options.preparation) +
                  bind_grouping(options.grouping) + settings->bind_network(),
      .run = [settings](const Job& job) {
        settings->options.network.layers = settings->make_layers();
        return run_analysis(
            job, settings->study,
            [&](const Study& samples) {
              return run_network_analysis(samples, settings->study.design, settings->get_options(job));
            },
            [&](const NetworkAnalysisResult& result, const std::filesystem::path& directory) {
              write_model_file(job, {result.fit, result.data.recipe}, directory);
            });
      }};
}

}  // namespace lichen::cli
