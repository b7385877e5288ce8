# log BF01 of homogeneity by rstan and bridgesampling.
# Usage: Rscript bridge.R MODEL.stan COMPILED.rds [JOB.json]. Without a job, it only compiles.
suppressPackageStartupMessages({
  library(rstan)
  library(bridgesampling)
})
arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) == 2) {
  # conda-forge has oneTBB, which rstan's headers use only when told to.
  Sys.setenv(TBB_INC = file.path(Sys.getenv("CONDA_PREFIX"), "include"))
  Sys.setenv(TBB_LIB = file.path(Sys.getenv("CONDA_PREFIX"), "lib"))
  saveRDS(stan_model(arguments[1]), arguments[2])
  quit()
}
model <- readRDS(arguments[2])
job <- jsonlite::fromJSON(arguments[3])

# The matrix method skips the stanfit method's slow relisting, which unbounded draws do not need.
evidence <- function(data, draws, seed) {
  if (!data$homogeneous) {
    data[c("solved", "others", "balance")] <- list(integer(), integer(), matrix(0, 0, 0))
  }
  fit <- sampling(
    model, data, pars = "u", chains = job$chains, warmup = job$warmup, iter = job$warmup + draws,
    init = function() list(u = data$start), seed = seed, refresh = 0, cores = 1
  )
  u <- as.matrix(fit, pars = "u")
  bound <- setNames(rep(Inf, ncol(u)), colnames(u))
  density <- function(x, data) tryCatch(log_prob(fit, x), error = function(e) -Inf)
  bridge <- bridge_sampler(u, density, data = NULL, lb = -bound, ub = bound, silent = TRUE)
  c(bridge$logml, error_measures(bridge)$re2)
}

# One core for each model, in workers that stay warm between the runs.
workers <- parallel::makeForkCluster(2)
bayes_factor <- function(draws, seed) {
  start <- Sys.time()
  parallel::clusterSetRNGStream(workers, seed)
  both <- parallel::clusterApply(workers, list(job$null, job$full), evidence, draws, seed)
  list(
    seconds = as.numeric(Sys.time() - start, units = "secs"), draws = draws,
    log_bf01 = both[[1]][1] - both[[2]][1], mcse = sqrt(both[[1]][2] + both[[2]][2])
  )
}

# The search for the fewest draws that reach the error is not timed.
draws <- 125
while (bayes_factor(draws, job$seed)$mcse > job$mcse) draws <- ceiling(1.4 * draws)
runs <- lapply(job$seed + seq_len(job$repeats), bayes_factor, draws = draws)
parallel::stopCluster(workers)
cat(jsonlite::toJSON(runs, auto_unbox = TRUE, digits = NA), "\n")
