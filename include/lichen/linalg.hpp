#pragma once

#include <lichen/linalg/basis.hpp>
#include <lichen/linalg/cholesky.hpp>
#include <lichen/linalg/contrasts.hpp>
#include <lichen/linalg/distance.hpp>
#include <lichen/linalg/eigensystem.hpp>
#include <lichen/linalg/inner_products.hpp>
#include <lichen/linalg/low_rank.hpp>
#include <lichen/linalg/matrix.hpp>
#include <lichen/linalg/packed_product.hpp>
#include <lichen/linalg/product.hpp>
#include <lichen/linalg/sample_matrix.hpp>
#include <lichen/linalg/sparse.hpp>
#include <lichen/linalg/strided.hpp>
#include <lichen/linalg/triangular.hpp>
#include <lichen/linalg/tridiagonal.hpp>
