# Writes the tables behind caretpy.data(). From the project's root: Rscript r_reference/export_datasets.R

output_directory <- "caretpy/datasets/tables"
catalogue <- list()

loaded <- function(name, package) {
  objects <- new.env()
  data(list = name, package = package, envir = objects)
  objects
}

export <- function(name, package, outcomes, credit, build = function(objects) objects[[name]]) {
  frame <- as.data.frame(build(loaded(name, package)))
  frame <- frame[c(setdiff(names(frame), outcomes), outcomes)]
  catalogue[[name]] <<- list(
    package = package,
    credit = credit,
    outcomes = I(outcomes),
    levels = lapply(Filter(is.factor, frame), function(column) I(levels(column))),
    integers = I(names(Filter(is.integer, Filter(Negate(anyNA), frame)))),
    ordered = I(names(Filter(is.ordered, frame)))
  )
  # Seventeen digits carry every bit of a double.
  frame[] <- lapply(frame, function(column) if (is.double(column)) sprintf("%.17g", column) else column)
  write.csv(frame, xzfile(file.path(output_directory, paste0(name, ".csv.xz"))), row.names = FALSE)
}

uci <- function(source) paste0(source, "; UCI Machine Learning Repository")

export("airquality", "datasets", "Ozone",
       "New York State Department of Conservation and the National Weather Service (1973)")
export("BloodBrain", "caret", "logBBB", "Mente and Lombardo (2005)",
       function(d) cbind(d$bbbDescr, logBBB = d$logBBB))
export("esoph", "datasets", c("ncontrols", "ncases"), "Breslow and Day (1980)")
export("gasoline", "pls", "octane", "Kalivas (1997)",
       function(d) cbind(as.data.frame(unclass(d$gasoline$NIR)), octane = d$gasoline$octane))
export("GermanCredit", "caret", "Class", uci("Hans Hofmann"))
export("Glass", "mlbench", "Type", uci("B. German, Home Office Forensic Science Service"))
export("HouseVotes84", "mlbench", "Class", uci("Congressional Quarterly Almanac (1985), Jeff Schlimmer"))
export("iris", "datasets", "Species", "Anderson (1935) and Fisher (1936)")
export("mtcars", "datasets", "mpg", "Henderson and Velleman (1981)")
export("oil", "caret", "oilType", "Brodnjak-Voncina et al. (2005)",
       function(d) cbind(d$fattyAcids, oilType = d$oilType))
export("Sacramento", "caret", "price", "SpatialKey, from the Sacramento Bee")
export("scat", "caret", "Species", "Reid (2015)")
export("Servo", "mlbench", "Class", uci("Karl Ulrich (1986)"))
export("Sonar", "mlbench", "Class", uci("Gorman and Sejnowski (1988)"))
export("Soybean", "mlbench", "Class", uci("Michalski and Chilausky (1980)"))
export("tecator", "caret", c("water", "fat", "protein"),
       paste("Recorded on a Tecator Infratec Food and Feed Analyzer. Permission note: if results from",
             "these data are used in a publication, mention the instrument and company name (Tecator),",
             "and send a preprint to Karin Thente, Tecator AB, Box 70, S-263 21 Hoganas, Sweden. The",
             "data are in the public domain with no responsibility from the original data source, and",
             "can be redistributed as long as this permission note is attached."),
       function(d) cbind(as.data.frame(d$absorp), setNames(as.data.frame(d$endpoints), c("water", "fat", "protein"))))
export("Vehicle", "mlbench", "Class", uci("Pete Mowforth and Barry Shepherd, Turing Institute, Glasgow"))
export("Vowel", "mlbench", "Class", uci("David Deterding, Mahesan Niranjan and Tony Robinson"))
export("warpbreaks", "datasets", "breaks", "Tippett (1950)")

jsonlite::write_json(catalogue, file.path(output_directory, "catalogue.json"), auto_unbox = TRUE, pretty = TRUE)
