# What `write_peer_matrix` in support.hpp wrote to the working folder.
left_matrix <- function(name) {
  values <- readBin(name, "double", file.size(name) / 8)
  matrix(values[-1], nrow = values[1])
}
