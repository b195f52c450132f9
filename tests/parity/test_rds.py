"""R's file format, from files that R wrote. They are recorded, so this runs without R too."""

import lzma

import numpy as np
import pandas as pd
import pytest

from caretpy import (
    data,
    readRDS,
)

WRITE = """
path <- tempfile()
{code}
list(bytes = as.integer(readBin(path, "raw", 1e6)), value = value)
"""


@pytest.fixture
def write_in_r(r, tmp_path):
    """Return the file that R code writes to ``path``, and the ``value`` that it sets."""

    def run(code):
        r_result, path = r(WRITE.format(code=code)), tmp_path / "written.rds"
        path.write_bytes(r_result["bytes"].astype(np.uint8).tobytes())
        return path, r_result["value"]

    return run


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("compress", ["FALSE", "'gzip'", "'bzip2'", "'xz'", "'zstd'"])
def test_a_frame_in_every_format(write_in_r, version, compress):
    path, value = write_in_r(f"""
      value <- data.frame(
        x = c(1.5, NA, -Inf), n = 1:3, gap = c(NA, 2L, 3L), flag = c(TRUE, FALSE, TRUE),
        text = c("na\\u00efve", NA, ""), grade = ordered(c("lo", NA, "hi"), c("lo", "hi")),
        row.names = c("a", "b", "c"))
      saveRDS(value, path, version = {version}, compress = {compress})""")
    pd.testing.assert_frame_equal(readRDS(path), value)


def test_compact_vectors_and_encodings(write_in_r):
    path, value = write_in_r("""
      latin <- "caf\\xe9 \\x80"; Encoding(latin) <- "latin1"
      make <- function() list(
        up = 1:5, down = 3:-2, long = 3e9:(3e9 + 2), reals = as.numeric(1:4),
        sorted = sort(c(b = 3, a = 1)), words = .Internal(wrap_meta(c("b", "a"), 0L, 0L)),
        counts = as.character(c(100000L, NA, -1L)),
        shares = as.character(c(1e5, 1 / 3, NA, NaN, Inf)))
      saveRDS(c(make(), latin = latin), path)
      value <- c(make(), latin = "caf\\u00e9 \\u20ac")""")
    actual = readRDS(path)
    assert {key: list(item) for key, item in actual.items()} == {
        key: list(item) for key, item in value.items()
    }
    assert actual["sorted"].index.tolist() == ["a", "b"]


def test_dates_tibbles_and_special_columns(write_in_r):
    path, _ = write_in_r("""
      value <- tibble::tibble(
        day = as.Date(c("1492-10-12", NA)), wait = as.difftime(c(1.5, 2), units = "hours"),
        at = as.POSIXct(c("2020-07-01 12:00:00.25", NA), tz = "Europe/Paris"),
        items = list(1:2, c(3L, 4L)), m = cbind(p = 1:2, q = 3:4), f = addNA(factor(c("a", NA))),
        z = c(1i, 2), .name_repair = "minimal", z = as.raw(1:2))
      saveRDS(value, path); value <- NULL""")
    frame = readRDS(path)
    assert list(frame) == ["day", "wait", "at", "items", "m.p", "m.q", "f", "z", "z"]
    day, wait, at, items, *rest = frame.iloc[0]
    assert (day, wait) == (pd.Timestamp("1492-10-12"), pd.Timedelta(minutes=90))
    assert at.isoformat() == "2020-07-01T12:00:00.250000+02:00"
    assert [items.tolist(), *rest] == [[1, 2], 1, 3, "a", 1j, 1]
    assert frame.loc[1, ["day", "at", "f"]].isna().all()


@pytest.mark.parametrize("options", ["scipen = 999", "scipen = -5", "scipen = 2", "OutDec = ','"])
def test_deferred_strings_use_the_saved_options(write_in_r, options):
    path, expected = write_in_r(f"""
      previous <- options({options})
      saveRDS(as.character(c(1e5, 3e6, 1e8, 1e-20, 0, 12.5, -1 / 3, 1e22, NA)), path)
      options(previous)
      value <- readRDS(path)""")
    assert readRDS(path).tolist() == expected.tolist()


def test_posixlt_columns(write_in_r):
    path, expected = write_in_r("""
      frame <- data.frame(id = 1:11)  # as many rows as POSIXlt has fields
      instants <- .POSIXct(c(1603585800.5 + 1800 * 0:9, NA))  # daylight saving time ends
      frame$paris <- as.POSIXlt(instants, "Europe/Paris")
      frame$carried <- strptime(sprintf("2020-01-%02d", 1:11), "%Y-%m-%d", "America/New_York")
      frame$carried$mon <- frame$carried$mon + 13L
      frame$carried$mday <- frame$carried$mday + 25L
      frame$offset <- as.POSIXlt(instants, "XYZ-3")
      value <- lapply(frame[-1], function(column) as.numeric(as.POSIXct(column)))
      frame$local <- structure(strptime("1999-12-31 23:59", "%F %R")[rep(1, 11)], tzone = "")
      saveRDS(list(frame = frame, vector = frame$paris), path)""")
    frame, vector = readRDS(path).values()
    assert str(frame["paris"].dt.tz) == "Europe/Paris"
    pd.testing.assert_extension_array_equal(vector, frame["paris"].array)
    for name, seconds in expected.items():
        actual = (frame[name] - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        np.testing.assert_array_equal(actual, seconds)
    assert frame["local"].tolist() == [pd.Timestamp("1999-12-31 23:59")] * 11


def test_lubridate_columns(write_in_r):
    path, expected = write_in_r("""
      frame <- data.frame(id = 1:3)
      frame$fixed <- lubridate::days(c(1, -2, NA)) + lubridate::hms("01:02:03.5")
      frame$duration <- lubridate::dminutes(1:3)
      frame$calendar <- lubridate::years(c(1, 0, NA)) + months(1:3) + lubridate::hours(c(5, -30, 1))
      saveRDS(frame, path)
      start <- as.POSIXct("2020-01-15", "UTC")
      value <- lapply(frame[-1], function(column) as.numeric(start + column))""")
    frame, start = readRDS(path), pd.Timestamp("2020-01-15", tz="UTC")
    assert frame["fixed"].dtype.kind == frame["duration"].dtype.kind == "m"
    for name, seconds in expected.items():
        actual = [np.nan if pd.isna(span) else (start + span).timestamp() for span in frame[name]]
        np.testing.assert_array_equal(actual, seconds)


def test_matrix_columns_are_named_as_in_r(write_in_r):
    path, expected = write_in_r("""
      frame <- data.frame(id = 1:3)
      frame$scaled <- scale(c(1, 2, 4))
      frame$unnamed <- matrix(1:6, 3)
      frame$named <- cbind(p = 1:3, q = 4:6)
      saveRDS(frame, path)
      value <- as.matrix(frame)""")
    pd.testing.assert_frame_equal(readRDS(path).astype(float), expected)


def test_haven_columns_keep_their_codes_and_labels(write_in_r):
    path, _ = write_in_r("""
      label <- function(x, ..., class = NULL)
        structure(x, ..., class = c(class, "haven_labelled", "vctrs_vctr", typeof(x)))
      value <- list(
        sex = label(c(1, 2, 3), labels = c(male = 1, female = 2), label = "Sex"),
        score = label(c(5L, 99L, -8L), labels = c(refused = 99L), na_values = 99L,
                      na_range = c(-9L, -1L), class = "haven_labelled_spss"),
        code = label(c("a", "x", "b"), labels = c(unknown = "x"), na_values = "x",
                     class = "haven_labelled_spss"))
      saveRDS(structure(value, class = "data.frame", row.names = 1:3), path); value <- NULL""")
    frame = readRDS(path)
    expected = {"sex": [1.0, 2, 3], "score": [5, np.nan, np.nan], "code": ["a", None, "b"]}
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected))
    assert frame.attrs["labels"] == {
        "sex": {1: "male", 2: "female"},
        "score": {99: "refused"},
        "code": {"x": "unknown"},
    }


def test_code_and_environments_are_read_as_none(write_in_r):
    path, _ = write_in_r("""
      cycle <- new.env(parent = baseenv()); cycle$self <- cycle
      delayedAssign("bomb", stop("run"), globalenv(), cycle)
      f <- function(x, ...) for (i in x) if (i > 1) sapply(i, function(j) j + i) else stop("run")
      environment(f) <- cycle
      others <- list(cycle, cycle, compiler::cmpfun(f), sum, `if`, quote(a + b), as.name("c"),
        expression(1), new("externalptr"), asNamespace("stats"), globalenv(), asS4(quote(f())))
      last <- list(a = 1, 2, a = "three", none = NULL)
      save(others, last, file = path); value <- NULL""")
    actual = readRDS(path)
    assert actual["others"] == [None] * 12
    assert actual["last"] == {"a": [1], 1: [2], 2: ["three"], "none": None}


WORKSPACE = """
set.seed(1)
control <- trainControl("cv", 2, classProbs = TRUE)
flowers <- iris[seq(1, 150, 5), ]
formula <- Species ~ log(Petal.Width) + poly(Sepal.Width, 2)
environment(formula) <- globalenv()
fits <- list(
  pls = train(formula, flowers, method = "pls", trControl = control),
  knn = train(flowers[1:4], flowers$Species, "knn", preProcess = "range", trControl = control))
value <- lapply(fits, function(fit) list(
  text = paste(capture.output(fit), collapse = "\n"), prob = predict(fit, iris, "prob")))
for (m in names(fits)) {  # to keep the record small
  fits[[m]]$modelInfo <- Filter(Negate(is.function), fits[[m]]$modelInfo)
  fits[[m]]$finalModel[c("terms", "model")] <- NULL
}
save(fits, file = path, compress = "xz")
"""


def test_fits_in_a_workspace(write_in_r, assert_matches_r):
    path, value = write_in_r(WORKSPACE)
    fits = readRDS(path)["fits"]
    assert list(fits) == ["pls", "knn"]
    for name, fit in fits.items():
        assert str(fit) == value[name]["text"][0]
        assert_matches_r(
            "readRDS", "probabilities", fit.predict(data("iris"), "prob"), value[name]["prob"]
        )


def test_corrupt_bytes_raise_only_value_error(write_in_r):
    path, _ = write_in_r(WORKSPACE)
    original, rng, error_messages = lzma.decompress(path.read_bytes()), np.random.default_rng(0), []
    for _ in range(80):
        damaged = np.frombuffer(original, np.uint8).copy()
        damaged[rng.integers(len(original), size=2)] = rng.choice([0, 1, 6, 19, 127, 255], 2)
        path.write_bytes(damaged.tobytes())
        try:
            readRDS(path)
        except ValueError as error:
            error_messages.append(str(error))
    assert 25 < len(error_messages) < 80
    assert all(text.startswith(f"{path} cannot be read: ") for text in error_messages)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("saveRDS(1, path, ascii = TRUE)", "text format"),
        ("a <- 1; save(a, file = path, ascii = TRUE)", "text format"),
        ("writeBin(serialize(1, NULL, xdr = FALSE), path)", "native binary format"),
        ("saveRDS(1:1e12, path)", "more than 1,073,741,824 bytes"),
        ("saveRDS(as.character(1:2e7), path)", "more than 1,073,741,824 bytes"),
        ("x <- 1; for (i in 1:999) x <- list(x); saveRDS(x, path)", "nested more than 150"),
        ("saveRDS(sum, path)", "type builtin, which is not data"),
    ],
    ids=["ascii", "ascii workspace", "native", "sequence", "strings", "nested", "function"],
)
def test_unsupported_file_raises(write_in_r, code, reason):
    path, _ = write_in_r(f"{code}; value <- NULL")
    with pytest.raises(ValueError, match=f"written.rds cannot be read: .*{reason}"):
        readRDS(path)
