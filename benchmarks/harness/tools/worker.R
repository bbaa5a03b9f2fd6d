# Times one job of an R tool. Reads the request as JSON, and answers as worker.py does.

request <- jsonlite::fromJSON(readLines(file("stdin")))
script <- sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(gsub("~+~", " ", script, fixed = TRUE)), "trials.R"))

send <- function(...) {
  cat(jsonlite::toJSON(list(...), auto_unbox = TRUE, digits = NA), "\n", sep = "")
  flush(stdout())
}

read_column <- function(path, labels) {
  if (!length(labels)) return(readBin(path, "double", file.size(path) / 8))
  codes <- readBin(path, "integer", file.size(path) / 4) + 1L
  codes[codes == 0L] <- NA
  if (request$trait == "TEXT") return(labels[codes])
  structure(codes, levels = labels, class = c(if (request$trait == "ORDERED") "ordered", "factor"))
}

read_data <- function(folder) {
  schema <- jsonlite::fromJSON(file.path(folder, "levels.json"))
  list2DF(Map(function(name, labels) read_column(file.path(folder, name), labels), names(schema), schema))
}

# system.time() counts whole milliseconds, which is longer than a fit of 100 rows.
now <- function() as.numeric(Sys.time())

timed <- function(trial, state) {
  force(state)
  start <- now()
  value <- trial$run(state)
  list(seconds = now() - start, value = value)
}

repeated <- function(trial, first) {
  deadline <- now() + if (first < request$patience) request$budget else 0
  times <- first
  while (now() < deadline) times <- c(times, timed(trial, trial$prepare())$seconds)
  times
}

measure <- function() {
  make_trial <- TRIALS[[request$tool]][[request$operation]]
  answer <- function(trial, value) I(as.numeric(trial$answer(value)))
  sample <- read_data(request$sample)
  warm_up <- make_trial(sample, sample)
  sample_answer <- answer(warm_up, warm_up$run(warm_up$prepare()))
  trial <- make_trial(read_data(request$data), sample)
  state <- trial$prepare()

  send(sample_answer = sample_answer)
  first <- timed(trial, state)
  send(runs = 1)

  full_answer <- answer(trial, first$value)
  first$value <- NULL
  times <- repeated(trial, first$seconds)
  send(seconds = min(times), runs = length(times), answer = full_answer)
}

invisible(mem.maxVSize(request$megabytes))
if (!is.null(request$contrasts)) options(contrasts = rep(request$contrasts, 2))
tryCatch(suppressWarnings(measure()), error = function(error) send(message = conditionMessage(error)))
