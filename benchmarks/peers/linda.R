# LinDA on the studies that differential_abundance.cpp wrote. Prints its total seconds, and then the q-value of
# every feature of every study. The file "formula" holds the model.
invisible(loadNamespace("MicrobiomeStat"))
seconds <- 0
q_values <- list()
for (number in seq_along(Sys.glob("counts*")) - 1) {
  counts <- t(left_matrix(paste0("counts", number)))
  design <- as.data.frame(left_matrix(paste0("design", number)))
  names(design) <- c("group", "batch", "subject")
  design[] <- lapply(design, factor)
  dimnames(counts) <- list(seq_len(nrow(counts)), rownames(design))
  has_reads <- colSums(counts[rowMeans(counts > 0) >= 0.1, ]) > 0
  run_linda <- function(winsorizes) {
    suppressWarnings(MicrobiomeStat::linda(
      counts[, has_reads], design[has_reads, ],
      formula = readLines("formula"), prev.filter = 0.1, is.winsor = winsorizes, verbose = FALSE
    ))
  }
  # Its default winsorization fails if that leaves a sample without reads.
  seconds <- seconds + system.time(utils::capture.output(suppressMessages(
    fit <- tryCatch(run_linda(TRUE), error = function(error) run_linda(FALSE))
  )))[["elapsed"]]
  output <- fit$output$group1
  q_values[[number + 1]] <- replace(rep(1, nrow(counts)), as.integer(rownames(output)), output$padj)
}
cat(seconds, replace(unlist(q_values), is.na(unlist(q_values)), 1), "\n")
