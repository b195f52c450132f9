"""The input forms, errors, storage and plots of pROC's functions."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest

import caretpy
from caretpy import auc, ci_auc, ci_coords, ci_se, coords, data, plot, roc, roc_test

CARS = data("mtcars")
CURVE = roc("am ~ qsec", CARS, quiet=True)


def test_every_input_form_gives_the_same_curve():
    scores, is_case = CARS["qsec"], CARS["am"] == 1
    for curve in (
        roc(CARS["am"].tolist(), scores.to_numpy()),
        roc(is_case, scores.to_frame()),
        roc(CARS, "am", "qsec", levels=["0", "1"]),
        roc(controls=scores[~is_case], cases=scores[is_case]),
        roc("am ~ qsec + wt", data=CARS)["qsec"],
    ):
        assert coords(curve).equals(coords(CURVE))


def test_automatic_choices_are_reported_unless_quiet(capsys):
    roc("am ~ wt", CARS, quiet=True)
    roc("am ~ wt", CARS)
    assert capsys.readouterr().err.splitlines() == [
        "Setting levels: control = 0, case = 1",
        "Setting direction: controls > cases",
    ]


def test_area_formats_and_pickles_as_a_float():
    area = auc(CURVE)
    assert f"{area}" == repr(float(area))
    assert ci_auc(pickle.loads(pickle.dumps(area)))[1] == area


def test_a_threshold_separates_adjacent_doubles():
    scores = np.array([1.0, np.nextafter(1, 2)])
    assert (scores >= roc([0, 1], scores).thresholds[1]).tolist() == [False, True]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: roc([0, 1], ["a", "b"]), "needs numbers or an ordered factor"),
        (lambda: roc([0, 1], [1, np.inf]), "infinite"),
        (lambda: roc([0, 1, 1], [1, np.nan, 2], na_rm=False), "`na_rm` is False"),
        (lambda: roc([0, 0], [1, 2]), "needs two classes"),
        (lambda: roc([0, 1], [1, np.nan]), "no complete row has the response 1"),
        (lambda: roc([0, 1], [1, 2], levels=[0, 2]), "`levels` has '2'"),
        (lambda: roc([0, 1], [1, 2, 3]), "same length"),
        (lambda: roc([0, 1], [[1, 2], [3, 4]]), "has 2 columns"),
        (lambda: roc([0, 1], [1, 2], smooth=True), "smooth"),
        (lambda: coords(CURVE, 2, "specificity"), "from 0 to 1"),
        (lambda: coords(CURVE, 0.5, "ppv"), "`input` must be one of"),
        (lambda: ci_auc(CURVE, partial_auc=[1, 0.5], method="delong"), "partial area"),
        (lambda: ci_coords(CURVE, "best"), "best_policy"),
        (lambda: roc_test(CURVE, roc("vs ~ wt", CARS), paired=True), "same response"),
    ],
)
def test_invalid_call_raises_and_leaves_the_stream(call, message):
    caretpy.set_seed(1)
    expected = caretpy.runif(1)
    caretpy.set_seed(1)
    with pytest.raises((TypeError, ValueError), match=message):
        call()
    assert caretpy.runif(1) == expected


def test_results_can_be_saved(tmp_path):
    results = [
        roc("am ~ qsec", CARS, partial_auc=[1, 0.5], ci=True, boot_n=20),
        ci_coords(CURVE, [17, 18], boot_n=20),
        roc_test("am ~ wt + disp", CARS),
        caretpy.multiclass_roc("cyl ~ wt", CARS),
    ]
    for result in results:
        caretpy.save(result, tmp_path / "result.caretpy")
        assert str(caretpy.load(tmp_path / "result.caretpy")) == str(result)


def test_curves_and_bands_share_one_plot():
    figure = plot(CURVE, print_auc=True, print_thres=True)
    roc("am ~ wt", CARS, plot=True, add=True, ci=True, of="se", boot_n=20)
    assert plot(ci_se(CURVE, boot_n=20), type="shape") is figure
    (ax,) = figure.axes
    assert (sum(line.get_gid() == "roc" for line in ax.lines), len(ax.collections)) == (2, 2)
    assert ax.texts[0].get_text() == f"AUC: {CURVE.auc:.3f}"
    plt.close(figure)


def test_arguments_in_the_positions_and_names_of_r():
    cars = data("mtcars")
    first, second = (roc(formula=f"am ~ {name}", data=cars, quiet=True) for name in ("wt", "hp"))
    assert list(ci_auc(first, 0.8)) == list(ci_auc(first, conf_level=0.8))
    named = roc_test(response=cars["am"], predictor1=cars["wt"], predictor2=cars["hp"], quiet=True)
    assert roc_test(first, second, "delong").p_value == named.p_value
    with pytest.raises(ValueError, match="smooth=True is not supported"):
        roc("am ~ wt", cars, smooth=True)
