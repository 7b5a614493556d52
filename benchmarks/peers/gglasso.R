# gglasso on the work of `path` in lasso.cpp. Prints the seconds that it took, and the least and the greatest
# share by which its objective exceeds lichen's along the path.
x <- left_matrix("x")
y <- drop(left_matrix("y"))
groups <- drop(left_matrix("groups"))
ours <- left_matrix("solutions")
penalties <- ours[1, ]

objective <- function(intercepts, b) {
  residuals <- y - sweep(x %*% b, 2, intercepts, "+")
  colMeans(residuals^2) / 2 + penalties * colSums(sqrt(tabulate(groups) * rowsum(b^2, groups)))
}

invisible(loadNamespace("gglasso"))
seconds <- system.time(fit <- gglasso::gglasso(x, y, groups, loss = "ls", lambda = penalties))[["elapsed"]]
cat(seconds, range(objective(fit$b0, fit$beta) / objective(ours[2, ], ours[-(1:2), ]) - 1), "\n")
