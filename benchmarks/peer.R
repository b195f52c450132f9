# Times R on two doParallel workers. Each line of input names an .rds file with `code` and its
# `variables`; the answer is a line with the seconds that the code took.

suppressMessages({
  library(caret)
  library(doParallel)
})
# The arguments name the methods' packages.
# Loaded now, so that forked workers do not load them again for every call.
for (package in c(commandArgs(TRUE), "ranger", "e1071", "pROC")) {
  suppressMessages(requireNamespace(package, quietly = TRUE))
}
registerDoParallel(cores = 2)

requests <- file("stdin", open = "r")
while (length(path <- readLines(requests, n = 1))) {
  request <- readRDS(path)
  scope <- list2env(request$variables)
  run <- function(code) suppressMessages(suppressWarnings(eval(parse(text = code), scope)))
  sink(nullfile())
  run(request$setup)
  invisible(gc(full = FALSE))
  started <- Sys.time()
  for (i in seq_len(request$times)) run(request$code)
  seconds <- as.numeric(Sys.time() - started, units = "secs") / request$times
  sink()
  cat(seconds, "\n")
  flush(stdout())
}
