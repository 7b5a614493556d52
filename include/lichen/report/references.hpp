#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <lichen/report/html.hpp>

namespace lichen::detail::report {

struct Reference {
  std::string_view citation;
  std::string_view entry;
};

inline constexpr auto references = std::to_array<Reference>(
    {{"Aitchison 1982",
      "Aitchison J (1982). The statistical analysis of compositional data. Journal of the Royal Statistical "
      "Society B 44(2):139–160."},
     {"Altmann et al. 2010",
      "Altmann A et al. (2010). Permutation importance: a corrected feature importance measure. "
      "Bioinformatics 26(10):1340–1347."},
     {"Anderson 2001",
      "Anderson MJ (2001). A new method for non-parametric multivariate analysis of variance. Austral "
      "Ecology "
      "26(1):32–46."},
     {"Anderson 2006",
      "Anderson MJ (2006). Distance-based tests for homogeneity of multivariate dispersions. Biometrics "
      "62(1):245–253."},
     {"Benjamini and Hochberg 1995",
      "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and powerful "
      "approach to multiple testing. Journal of the Royal Statistical Society B 57(1):289–300."},
     {"Bray and Curtis 1957",
      "Bray JR, Curtis JT (1957). An ordination of the upland forest communities of southern Wisconsin. "
      "Ecological Monographs 27(4):325–349."},
     {"Breiman 1996", "Breiman L (1996). Stacked regressions. Machine Learning 24(1):49–64."},
     {"Breiman 2001", "Breiman L (2001). Random forests. Machine Learning 45(1):5–32."},
     {"Crawford et al. 2019",
      "Crawford L et al. (2019). Variable prioritization in nonlinear black box methods: a genetic "
      "association case study. The Annals of Applied Statistics 13(2):958."},
     {"Faith 1992",
      "Faith DP (1992). Conservation evaluation and phylogenetic diversity. Biological Conservation "
      "61(1):1–10."},
     {"Friedman 2001",
      "Friedman JH (2001). Greedy function approximation: a gradient boosting machine. The Annals of "
      "Statistics 29(5):1189–1232."},
     {"Geurts et al. 2006",
      "Geurts P, Ernst D, Wehenkel L (2006). Extremely randomized trees. Machine Learning 63(1):3–42."},
     {"Gretton et al. 2005",
      "Gretton A, Bousquet O, Smola A, Schölkopf B (2005). Measuring statistical dependence with "
      "Hilbert-Schmidt norms. Algorithmic Learning Theory, 63–77. Springer."},
     {"Gretton et al. 2012",
      "Gretton A et al. (2012). A kernel two-sample test. Journal of Machine Learning Research 13:723–773."},
     {"Holm 1979",
      "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
      "Statistics 6(2):65–70."},
     {"Ish-Horowicz 2022",
      "Ish-Horowicz J (2022). Non-parametric machine learning for biological sequence data. PhD thesis, "
      "Imperial College London."},
     {"Kass and Raftery 1995",
      "Kass RE, Raftery AE (1995). Bayes factors. Journal of the American Statistical Association "
      "90(430):773–795."},
     {"LeDell et al. 2015",
      "LeDell E, Petersen M, van der Laan M (2015). Computationally efficient confidence intervals for "
      "cross-validated area under the ROC curve estimates. Electronic Journal of Statistics 9(1):1583."},
     {"Leslie and Kuang 2003",
      "Leslie C, Kuang R (2003). Fast kernels for inexact string matching. Learning Theory and Kernel "
      "Machines, 114–128. Springer."},
     {"Leslie et al. 2002",
      "Leslie C, Eskin E, Noble WS (2002). The spectrum kernel: a string kernel for SVM protein "
      "classification. Biocomputing 2002, 564–575. World Scientific."},
     {"Leslie et al. 2003",
      "Leslie C, Eskin E, Weston J et al. (2003). Mismatch string kernels for SVM protein classification. "
      "Advances in Neural Information Processing Systems, 1441–1448."},
     {"Lewin and Scott 2020",
      "Lewin A, Scott D (2020). Variational Bayes for model averaging for multivariate models using "
      "compositional predictors. Slides of a talk, December 2020."},
     {"Lin et al. 2014",
      "Lin W, Shi P, Feng R, Li H (2014). Variable selection in regression with compositional covariates. "
      "Biometrika 101:785–797."},
     {"Lozupone and Knight 2005",
      "Lozupone C, Knight R (2005). UniFrac: a new phylogenetic method for comparing microbial communities. "
      "Applied and Environmental Microbiology 71(12):8228–8235."},
     {"Lozupone et al. 2007",
      "Lozupone CA et al. (2007). Quantitative and qualitative β diversity measures lead to different "
      "insights into factors that structure microbial communities. Applied and Environmental Microbiology "
      "73(5):1576–1585."},
     {"Nembrini et al. 2018",
      "Nembrini S et al. (2018). The revival of the Gini importance? Bioinformatics 34(21):3711–3718."},
     {"Rasmussen and Williams 2006",
      "Rasmussen CE, Williams CKI (2006). Gaussian Processes for Machine Learning. MIT Press."},
     {"Simes 1986",
      "Simes RJ (1986). An improved Bonferroni procedure for multiple tests of significance. Biometrika "
      "73(3):751–754."},
     {"Storey and Tibshirani 2003",
      "Storey JD, Tibshirani R (2003). Statistical significance for genomewide studies. Proceedings of the "
      "National Academy of Sciences 100(16):9440–9445."},
     {"Westfall and Young 1993",
      "Westfall PH, Young SS (1993). Resampling-Based Multiple Testing: Examples and Methods for p-Value "
      "Adjustment. Wiley."}});

/// The paragraphs under the heading "Methods", followed by the references that they cite as "Breiman 2001".
inline Html make_methods_section(const std::vector<std::string>& paragraphs) {
  Html html = make_element("h2", "Methods");
  std::string full_text;
  for (const std::string& text : paragraphs) {
    html += make_paragraph(text);
    full_text += text;
  }
  Html entries;
  for (const auto& [citation, entry] : references) {
    if (full_text.contains(citation)) entries += make_paragraph(entry);
  }
  return html + make_element("h3", "References") + make_div("references", entries);
}

}  // namespace lichen::detail::report
