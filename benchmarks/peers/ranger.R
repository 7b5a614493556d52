# ranger on the work of `nested` in forest.cpp. Prints the seconds that it took and the mean AUC.
y <- factor(left_matrix("training_y"))
x <- left_matrix("training_x")
colnames(x) <- paste0("genus", seq_len(ncol(x)))
set.seed(1)

stratified_folds <- function(rows) {
  shuffled <- sample(rows)
  split(shuffled[order(y[shuffled])], rep_len(1:5, length(rows)))
}

held_out_auc <- function(k, training, held_out) {
  fit <- ranger::ranger(
    x = x[training, ], y = y[training], num.trees = 1000, mtry = ((2 * k + 1) * ncol(x)) %/% 20,
    splitrule = if (k %% 2 == 0) "gini" else "extratrees", min.node.size = 1 + (k * 6) %% 20,
    probability = TRUE, oob.error = FALSE, num.threads = 1, verbose = FALSE
  )
  ranks <- rank(predict(fit, x[held_out, ], num.threads = 1)$predictions[, 2])
  positive <- y[held_out] == levels(y)[2]
  (mean(ranks[positive]) - (sum(positive) + 1) / 2) / sum(!positive)
}

invisible(loadNamespace("ranger"))
seconds <- system.time(aucs <- sapply(stratified_folds(seq_along(y)), function(held_out) {
  training <- setdiff(seq_along(y), held_out)
  inner <- stratified_folds(training)
  scores <- sapply(0:9, function(k) mean(sapply(inner, function(out) held_out_auc(k, setdiff(training, out), out))))
  held_out_auc(which.max(scores) - 1, training, held_out)
}))[["elapsed"]]
cat(seconds, mean(aucs), "\n")
