# The peers that `./run bench --peers` installs. Striped UniFrac comes from Debian, as conda-forge has none.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - libblas=*=*openblas  # MKL is slower on AMD processors.
  - biom-format
  - gpytorch
  - h5py
  - numpy
  - pandas
  - pytorch-cpu
  - r-gglasso
  - r-microbiomestat
  - r-ranger
  - scikit-bio
  - scikit-bio-binaries
  - scikit-learn=1.7
  - scikit-learn-intelex
  - scipy
  - shap
