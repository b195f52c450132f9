import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import metrics

import caretpy as cp
from caretpy import data, plot, train, trainControl
from caretpy.plots.style import set_grid_scale
from tests.support.plotted import (
    CARS,
    IRIS,
    VOWEL,
    build_cv_control,
    fit_cars,
    fit_sonar,
    fit_tree,
    fit_vowel,
    run_nested_cars,
)

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("closed_figures")]
ROOT = Path(__file__).parents[2]


def tune_sum_model(grid):
    """Tune a model whose error is the sum of its numeric parameters."""
    model = {
        "type": "Regression",
        "parameters": list(grid),
        "fit": lambda x, y, wts, param, *_: sum(
            v for v in param.values() if not isinstance(v, str)
        ),
        "predict": lambda total, newdata, *_: np.arange(len(newdata)) * 1e-9 + total,
    }
    y = np.arange(len(CARS)) * 1e-9
    return train(CARS, y, model, tuneGrid=grid, trControl=build_cv_control(), seed=1)


def test_profile_of_a_race_warns_and_has_the_resample_counts():
    fit = train("mpg ~ .", CARS, "knn", trControl=trainControl("adaptive_boot", 7), seed=1)
    with pytest.warns(UserWarning, match="different resamples"):
        figure = plot(fit)
    assert figure.axes[0].get_ylabel() == "RMSE (adaptive bootstrap)"
    assert figure.data[".B"].tolist() == fit.results[".B"].tolist()


def get_points(line):
    return np.column_stack(line.get_data())


def get_legend_texts(figure):
    shown = figure.legends[0] if figure.legends else figure.axes[0].get_legend()
    return [text.get_text() for text in shown.get_texts()]


def get_row_labels(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def find_lines(ax, gid):
    return [line for line in ax.lines if line.get_gid() == gid]


def test_profile_shows_results_and_marks_the_best_candidate():
    fit = fit_sonar()
    figure = plot(fit, metric="Sens")
    curve, ring = figure.axes[0].lines
    assert_array_equal(get_points(curve), fit.results[["k", "Sens"]])
    assert_array_equal(
        get_points(ring), fit.results.query(f"k == {fit.bestTune['k']}")[["k", "Sens"]]
    )
    assert figure.data.query("chosen")["k"].tolist() == [fit.bestTune["k"]]
    assert figure.axes[0].get_ylabel() == "Sens (cross-validation)"


def test_four_parameters_make_an_axis_lines_and_panels():
    figure = plot(
        tune_sum_model({"c": [10, 20], "d": ["u", "v"], "a": [1, 2, 3, 4], "b": [0.1, 0.2, 0.3]})
    )
    titles = [ax.get_title() for ax in figure.axes]
    assert titles == [f"c = {c}\nd = {d}" for c in (10, 20) for d in "uv"]
    assert get_legend_texts(figure) == ["0.1", "0.2", "0.3", "chosen"]
    assert_allclose(get_points(figure.axes[2].lines[1]), [(a, a + 20.2) for a in (1, 2, 3, 4)])
    assert [len(ax.lines) for ax in figure.axes] == [4, 3, 3, 3]


def test_a_random_search_gets_a_panel_for_each_parameter():
    figure = plot(tune_sum_model(pd.DataFrame({"a": [1, 2, 3, 5], "b": [7, 4, 9, 8]})))
    assert [ax.get_xlabel() for ax in figure.axes] == ["a", "b"]
    assert_allclose(get_points(figure.axes[1].lines[0]), [(7, 8), (4, 6), (9, 12), (8, 13)])


@pytest.mark.parametrize(
    ("grid", "scale"),
    [
        ([5, 7, 9], "linear"),
        ([2, 31, 60], "linear"),
        ([0, 0.5, 1], "linear"),
        ([-8, -4, -2, -1], "linear"),
        ([0.25, 0.5, 1], "log"),
        ([1, 2, 5, 10, 20, 50], "log"),
        (np.logspace(-4, 0, 100), "log"),
        ([0, 1e-4, 0.1], "symlog"),
    ],
)
def test_geometric_grids_get_log_axes(grid, scale):
    set_grid_scale(ax := Figure().subplots(), grid)
    assert ax.get_xscale() == scale


def test_importances_are_ranked():
    importance = cp.varImp(fit_cars())
    figure, top = plot(importance, top=4), importance.importance["Overall"].nlargest(4)
    assert get_row_labels(figure.axes[0]) == top.index.tolist() == figure.data.index.tolist()
    assert_array_equal(figure.axes[0].lines[0].get_xdata(), top)


def test_resamples_and_their_differences():
    collected = cp.resamples({"pls": fit_cars(), "knn": fit_cars("knn")})
    scores, ax = collected.scores("RMSE"), cp.bwplot(collected, "RMSE").axes[0]
    assert_allclose([line.get_xdata()[0] for line in find_lines(ax, "median")], scores.median())
    assert_array_equal(find_lines(ax, "values")[1].get_xdata(), scores["knn"])
    expected = stats.ttest_1samp(scores["pls"], 0).confidence_interval(0.9)
    assert_allclose(cp.dotplot(collected, "RMSE", 0.9).data.iloc[0, -2:].tolist(), expected)
    ax = plot(cp.diff(collected), metric="RMSE").axes[0]
    interval = cp.diff(collected).statistics["RMSE"]["pls.diff.knn"].conf_int
    assert_allclose(ax.collections[0].get_segments()[0][:, 0], interval)
    assert get_row_labels(ax) == ["pls − knn"]


def test_differences_are_drawn_with_the_test_that_diff_ran():
    collected = cp.resamples({"pls": fit_cars(), "knn": fit_cars("knn")})

    def interval(**options):
        return collected.diff(**options).statistics["RMSE"]["pls.diff.knn"].conf_int

    def drawn(differences, level=None):
        return tuple(cp.dotplot(differences, "RMSE", level).data.iloc[0, -2:])

    corrected = collected.diff(correction=0.5)
    assert drawn(corrected) == interval(correction=0.5) != interval()
    assert drawn(corrected, 0.8) == interval(correction=0.5, confLevel=0.8)
    ax = cp.dotplot(collected.diff(alternative="less"), "RMSE").axes[0]
    bar = ax.collections[0].get_segments()[0][:, 0]
    assert_allclose(bar, [ax.get_xlim()[0], interval(alternative="less")[1]])
    assert bar[1] < ax.get_xlim()[1]
    custom = collected.diff(test=lambda x, conf_level: SimpleNamespace(estimate=7.0, p_value=1.0))
    assert_array_equal(cp.dotplot(custom, "RMSE").data.iloc[0, 2:].tolist(), [7, np.nan, np.nan])
    with pytest.raises(ValueError, match="confLevel"):
        drawn(custom, 0.8)


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        ([1001.25, 1001.38], ["1001.25", "1001.38"]),
        ([f"mean_intensity_ch{k}_normalised" for k in "12"], ["1_n", "2_n"]),
        ([f"{'x' * 30}{k}{'x' * 30}" for k in "12"], ["x1x", "x2x"]),
    ],
)
def test_shortened_names_stay_distinct(names, shown):
    figure = cp.featurePlot(CARS[["wt", "hp"]].set_axis(names, axis=1), CARS["mpg"])
    classes = pd.Categorical(names)
    rows = get_row_labels(plot(cp.confusionMatrix(classes, classes)).axes[0])
    for texts in ([ax.get_title() for ax in figure.axes], rows):
        assert all(part in text for part, text in zip(shown, texts, strict=True))


def test_parameter_labels_have_enough_digits_to_be_distinct():
    assert get_legend_texts(plot(tune_sum_model({"a": [1, 2, 3], "b": [1 / 3, 2 / 3]})))[:2] == [
        "0.3333",
        "0.6667",
    ]
    assert (
        get_legend_texts(plot(tune_sum_model({"a": [1, 2, 3], "b": [1.00001, 1.00002]})))[0]
        == "1.00001"
    )


def test_nested_results():
    inner, outer, repeats = find_lines(plot(run_nested_cars()).axes[0], "values")
    assert_array_equal(inner.get_xdata(), run_nested_cars().innerScores)
    assert_array_equal(outer.get_xdata(), run_nested_cars().resample["RMSE"])
    assert_array_equal(repeats.get_xdata(), run_nested_cars().repeats["RMSE"])
    assert_array_equal(
        plot(run_nested_cars(), metric="Q2").data["Q2"], run_nested_cars().pooled["Q2"]
    )
    bars = plot(run_nested_cars(), plotType="parameters").axes[0].patches
    counts = run_nested_cars().resample["ncomp"].value_counts().sort_index()
    assert [bar.get_height() for bar in bars] == counts.tolist()
    dots = plot(run_nested_cars(), plotType="importance", top=3).axes[0].lines[0]
    assert_array_equal(dots.get_xdata(), run_nested_cars().importanceStability()["mean"][:3])


def test_a_study_is_drawn_best_first():
    options = {
        "trControl": build_cv_control(),
        "outerControl": trainControl("cv", number=3),
        "seed": 1,
    }
    study = cp.nestedStudy({"size": CARS[["wt", "disp"]]}, CARS["mpg"], ["pls"], **options)
    ax = plot(study).axes[0]
    assert get_row_labels(ax) == ["size, pls", "null model"]
    assert_array_equal(
        find_lines(ax, "values")[0].get_xdata(), study["size", "pls"].resample["RMSE"]
    )


def test_selections():
    x, y = CARS.drop(columns="mpg"), CARS["mpg"]
    chosen = cp.rfe(x, y, [1, 3], rfeControl=cp.rfeControl(cp.lmFuncs, number=3), seed=1)
    curve, ring = plot(chosen).axes[0].lines
    assert_array_equal(get_points(curve), chosen.results[["Variables", "RMSE"]])
    assert get_points(ring)[0, 0] == chosen.optsize
    assert plot(cp.varImp(chosen)).data.equals(cp.varImp(chosen))
    filtered = cp.sbf(x, y, sbfControl=cp.sbfControl(cp.lmSBF, number=4), seed=1)
    passes = sum("qsec" in names for names in filtered.variables)
    assert plot(filtered).data.loc["qsec", "Percent"] == 25 * passes


def test_searches():
    x, y, options = (
        CARS[["wt", "hp", "qsec"]],
        CARS["mpg"],
        {"outerControl": build_cv_control(), "seed": 1},
    )
    forward = cp.forwardSelection(x, y, method="lm", **options)
    curve = plot(forward, plotType="search").axes[0].lines[0]
    assert_array_equal(get_points(curve), forward.search[["Variables", "RMSE"]])
    ax = plot(cp.varianceSelection(x, y, method="lm", **options), plotType="search").axes[0]
    assert get_row_labels(ax) == ["hp", "qsec", "wt"]
    assert_allclose(ax.lines[0].get_xdata(), x[get_row_labels(ax)].var())


def test_the_confusion_matrix_has_predictions_in_rows():
    matrix = cp.confusionMatrix(list("abbb"), list("aabb"))
    ax = plot(matrix).axes[0]
    assert ax.images[0].get_array().tolist() == [[1, 0], [1, 2]]
    assert {t.get_position(): t.get_text() for t in ax.texts}[0, 1] == "1"
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Reference", "Prediction")
    assert plot(matrix, normalize=True).data.to_numpy().tolist() == [[0.5, 0], [0.5, 1]]


def test_roc_by_fold_has_the_areas_that_train_reported():
    fit = fit_sonar()
    figure = cp.plotROC(fit)
    *folds, mean, _ = (metrics.auc(*line.get_data()) for line in figure.axes[0].lines)
    assert_allclose(sorted(folds), sorted(fit.resample["ROC"]))
    best = fit.results.loc[fit.results["ROC"].idxmax()]
    assert mean == pytest.approx(best["ROC"])
    assert get_legend_texts(figure) == [
        "3 resamples",
        f"Mean (AUC {mean:.3f} ± {best['ROCSD']:.3f})",
    ]
    assert cp.rocCurve({"knn": fit})["AUC"][0] == pytest.approx(mean)


@pytest.mark.parametrize(
    ("draw", "area", "score"),
    [
        (cp.plotROC, "AUC", metrics.roc_auc_score),
        (cp.plotPR, "AP", metrics.average_precision_score),
    ],
)
def test_curves_by_class_match_scikit_learn(draw, area, score):
    rows = fit_vowel().pred
    truth, prob = pd.get_dummies(rows["obs"]), rows[fit_vowel().levels]
    expected = np.hstack([score(truth, prob, average=kind) for kind in (None, "micro", "macro")])
    figure = draw(prob, rows["obs"])
    assert_allclose(figure.data.drop_duplicates("curve")[area], expected)
    lines = figure.axes[0].lines[:13]
    assert_allclose([metrics.auc(*line.get_path().vertices.T) for line in lines], expected)
    assert len({(line.get_marker(), line.get_linestyle()) for line in lines}) == 13
    assert draw(fit_vowel()).data.equals(figure.data)


def test_models_and_sets_are_never_pooled_into_one_curve():
    rows = data("Sonar")[::5]
    table = cp.rocCurve(cp.extractProb({"knn": fit_sonar()}, rows, rows["Class"], rows))
    areas = table.groupby("curve", sort=False)["AUC"].first()
    assert areas.index.tolist() == ["knn, Training", "knn, Test"]
    prob = fit_sonar().predict(rows, type="prob").to_numpy()
    assert areas["knn, Test"] == cp.rocCurve(prob, rows["Class"])["AUC"][0]


def test_fold_without_events_is_skipped_with_a_warning():
    table = pd.DataFrame({"obs": list("abbb"), "a": [0.9, 0.1, 0.2, 0.3], "Resample": list("1122")})
    with pytest.warns(UserWarning, match="No curve for '2'"):
        assert cp.rocCurve(table)["curve"].unique().tolist() == ["1", "Mean"]


def test_calibration_and_lift_from_arrays():
    obs, prob = ["a", "a", "b", "a", None, "b"], [0.9, 0.8, 0.1, 0.2, 0.5, np.nan]
    assert get_points(plot(cp.calibration(obs, prob, cuts=4)).axes[0].lines[1]).tolist() == [
        [12.5, 50],
        [87.5, 100],
    ]
    gains = cp.lift(obs, {"m": prob}, cuts=[0.85])
    curve, trace = plot(gains, values=100 / 3).axes[0].lines
    assert_allclose(get_points(curve), [(0, 0), (0, 0), (25, 100 / 3), (100, 100)])
    assert trace.get_xdata()[-1] == pytest.approx(25)
    assert_allclose(get_points(plot(gains, plot="lift").axes[0].lines[1]), [(0.85, 4 / 3), (0, 1)])


def test_observed_against_predicted():
    rows, ax = fit_cars().pred, cp.plotObsVsPred(fit_cars()).axes[0]
    assert_array_equal(get_points(ax.lines[0]), rows[["pred", "obs"]])
    assert ax.get_xlim() == ax.get_ylim()
    residuals = cp.plotResiduals(run_nested_cars()).axes[0].lines[0].get_ydata()
    assert_array_equal(residuals, run_nested_cars().pred.eval("obs - pred"))
    table = cp.extractPrediction({"a": fit_cars(), "b": fit_cars("knn")}, CARS[:5], CARS["mpg"][:5])
    test_rows = cp.plotObsVsPred(table).axes[1].lines[1]
    assert_array_equal(test_rows.get_xdata(), fit_cars("knn").predict(CARS[:5]))
    assert cp.plotObsVsPred(list("abbb"), list("aabb")).data["Accuracy"].tolist() == [0.75]
    assert cp.plotObsVsPred(pd.Categorical([0, 1]), [0, 0]).data["Accuracy"].tolist() == [0.5]


def test_complexity_plots_both_errors_and_preserves_generator_state():
    fit = fit_cars()
    cp.set_seed(5)
    held_out, training, _ = cp.plotComplexity(fit).axes[0].lines
    draw = cp.runif(1)
    cp.set_seed(5)
    assert draw == cp.runif(1)
    assert_array_equal(get_points(held_out), fit.results[["ncomp", "RMSE"]])
    refits = [fit.update({"ncomp": n}).predict() for n in (1, 2, 3)]
    assert_allclose(training.get_ydata(), [cp.RMSE(each, CARS["mpg"]) for each in refits])


def test_learning_curve_shows_mean_scores():
    options = {
        "method": "pls",
        "trControl": build_cv_control(),
        "verbose": False,
        "test_only": True,
    }
    table = cp.learning_curve_dat(CARS, "mpg", [0.7, 1], test_prop=0.2, **options)
    figure = cp.plotLearningCurve(table, "MAE")
    assert get_legend_texts(figure) == ["Resampling ± SD", "Training", "Testing"]
    for line, kind in zip(figure.axes[0].lines, ["Resampling", "Training", "Testing"], strict=True):
        means = table[table["Data"] == kind].groupby("Training_Size")["MAE"].mean()
        assert_allclose(get_points(line), means.reset_index())


def test_decision_regions_are_the_fits_predictions():
    figure = cp.plotDecisionRegions(fit_vowel(), resolution=12)
    predicted = fit_vowel().predict(figure.data)
    assert figure.data[".pred"].tolist() == predicted.tolist()
    assert_array_equal(figure.axes[0].collections[0].get_array().ravel(), predicted.cat.codes)
    assert_array_equal(
        get_points(figure.axes[0].lines[0]), VOWEL.query("Class == 'hid'")[["V2", "V3"]]
    )


def test_decision_regions_hold_other_predictors_at_typical_values():
    fit = train(
        "mpg ~ wt + hp + factor(cyl)", data=CARS, method="lm", trControl=build_cv_control(), seed=1
    )
    plane = cp.plotDecisionRegions(fit, ["hp", "wt"], 5).data
    assert_allclose(plane[".pred"], fit.predict(plane.assign(cyl=6)))


def test_decision_regions_ignore_a_column_that_the_formula_subtracts():
    table = CARS[["mpg", "wt", "hp", "qsec"]]
    fit = train("mpg ~ . - qsec", data=table, method="lm", trControl=build_cv_control(), seed=1)
    figure = cp.plotDecisionRegions(fit, resolution=5)
    assert figure.data.columns.tolist() == ["wt", "hp", ".pred"]
    assert not figure.axes[0].get_title()


def test_feature_plots():
    x, y = IRIS.iloc[:, :4], IRIS["Species"]
    setosa = x[y == "setosa"]
    assert_array_equal(cp.featurePlot(x, y).axes[2].lines[0].get_xdata(), setosa.iloc[:, 2])
    medians = find_lines(cp.featurePlot(x, y, "box").axes[1], "median")
    assert_allclose(
        [m.get_xdata()[0] for m in medians], x.iloc[:, 1].groupby(y, observed=True).median()
    )
    grid, heights = cp.featurePlot(x, y, "density").axes[0].lines[0].get_data()
    assert metrics.auc(grid, heights) == pytest.approx(1, abs=0.01)
    assert metrics.auc(grid, grid * heights) == pytest.approx(setosa.iloc[:, 0].mean(), abs=0.02)
    assert_array_equal(
        get_points(cp.featurePlot(x, y, "pairs").axes[-1].lines[0]), setosa.iloc[:, 2:]
    )
    scatter = cp.featurePlot(CARS.drop(columns="mpg"), CARS["mpg"], top=2)
    assert [ax.get_title() for ax in scatter.axes] == ["wt", "cyl"]
    assert_array_equal(get_points(scatter.axes[0].lines[0]), CARS[["wt", "mpg"]])
    assert "2 of 10" in scatter.get_suptitle()


def test_principal_components():
    pca = cp.preProcess(IRIS, "pca")
    scree, scores = plot(pca, newdata=IRIS, y=IRIS["Species"]).axes
    variances = np.linalg.eigvalsh(IRIS.iloc[:, :4].corr())[::-1]
    assert_allclose([bar.get_height() for bar in scree.patches], 25 * variances)
    assert_array_equal(get_points(scores.lines[1]), pca.predict(IRIS)[["PC1", "PC2"]][50:100])
    assert scores.get_xlabel() == "PC1 (73.0% of variance)"
    assert plot(pca).data["kept"].tolist() == [True, True, False, False]
    kernel = cp.preProcess(IRIS, "kpca")
    assert_array_equal(cp.plotScree(kernel, 3).data["Eigenvalue"], kernel.kpca["eig"][:3])
    drawn = cp.plotPCA(kernel, IRIS, components=["kPC3", "kPC1"]).axes[0].lines[0]
    assert_array_equal(get_points(drawn), kernel.predict(IRIS)[["kPC3", "kPC1"]])


def test_a_tree_shows_its_rules():
    figure = plot(fit_tree(IRIS, "Species", 0.01))
    texts = {text.get_position(): text.get_text() for text in figure.axes[0].texts}
    assert texts[0, 1] == "Petal.Length < 2.45\nsetosa (100%)\nn = 50"
    assert texts[2, 2] == "Petal.Width ≥ 1.75\nvirginica (98%)\nn = 46"
    assert figure.data.index.tolist() == [1, 2, 3, 6, 7]
    assert plot(fit_tree(IRIS, "Species", 0.01), maxdepth=1).data.index.tolist() == [1, 2, 3]
    assert len(plot(fit_tree(CARS, "mpg", 1)).data) == 1


def test_tutorial_output_matches_its_doc_page(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["tutorial.py", str(tmp_path)])
    namespace = runpy.run_path(str(ROOT / "examples" / "tutorial.py"))
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    assert capsys.readouterr().out in page
    image_names = sorted(path.name for path in tmp_path.iterdir())
    assert image_names == sorted(
        path.name for path in (ROOT / "docs" / "images").glob("tutorial-*")
    )
    assert all(f"(images/{name})" in page for name in image_names)
    assert namespace["x_test"].index.intersection(namespace["clean"].index).empty
