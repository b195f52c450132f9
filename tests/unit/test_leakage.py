"""On noise, a workflow's outer and inner scores are at chance, or it raises a documented error.

The learners (1-NN, or a forest for "oob") interpolate their training data, so a held-out row with a
copy in the training rows is predicted perfectly.

The bound. No class holds more than p = 0.2 of the rows, so without a leak the expected accuracy is
at most p. Over m distinct held-out rows its variance is at most about 2p(1 - p) / m: the factor 2
allows for mutual nearest neighbours and for a bootstrap's copies. A mean over several resamples or
fits has no greater variance. A score must be below p + 3.5 standard deviations, where m is half the
row count: 0.38 for 240 rows. The tests under `emulate` show that each known leak exceeds the bound.
A few leaked rows would not, so each inner resample is also checked for held-out training rows.

"boot632" and "optimism_boot" include the apparent score by definition, and a search's best inner
score is optimistic by selection. So the tests read held-out scores, and average all inner fits.
The bias from selecting among many predictors is tested in test_selection.py.

By default a covering subset of the combinations runs. CARETPY_LEAKAGE=all runs every one, and
CARETPY_LEAKAGE_SEED sets the seed.
"""

import os
from contextlib import nullcontext
from functools import partial
from itertools import product

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

import caretpy as cp
from caretpy.sklearn import TrainClassifier, TrainRegressor
from caretpy.tuning.result import Train
from tests.support.leakage import (
    BOOTSTRAPS,
    CLASS_PROPORTIONS,
    INNER_SCHEMES,
    ITERATIVE_SEARCHES,
    LEAVE_ONE_OUT,
    NEAREST_NEIGHBOUR,
    OUTER_SCHEMES,
    SAMPLERS,
    SEARCHES,
    WORKFLOWS,
    build_control_arguments,
    build_train_arguments,
    compute_held_out_accuracy,
    make_noise,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SEED = int(os.environ.get("CARETPY_LEAKAGE_SEED", 1))
ROW_COUNT = 240
X, Y = make_noise(ROW_COUNT, SEED)
BOOT, CV = build_control_arguments("boot", ROW_COUNT), build_control_arguments("cv", ROW_COUNT)
TRAIN_ARGUMENTS = build_train_arguments("cv", "none", ROW_COUNT)


def compute_chance_limit(row_count=ROW_COUNT):
    p = max(CLASS_PROPORTIONS)
    return p + 3.5 * np.sqrt(2 * p * (1 - p) / (row_count / 2))


@pytest.fixture
def inner_fits(monkeypatch):
    """Collect every resampled `train` result, including those that a workflow discards."""
    fits, original_init = [], Train.__init__

    def record_fit(self, **fields):
        original_init(self, **fields)
        if self.control.method != "none":
            fits.append(self)

    monkeypatch.setattr(Train, "__init__", record_fit)
    return fits


def count_leaked_rows(fit):
    """Count the held-out rows that are also training rows, identified by a continuous predictor."""
    values, control = fit.data.x.values[:, 0], fit.control
    if control.method == "oob":
        return len(values) - len(set(values))
    _, groups = np.unique(values, return_inverse=True)
    pairs = zip(control.index.values(), control.indexOut.values(), strict=True)
    return sum(
        np.isin(groups[held_out], groups[rows], kind="table").sum() for rows, held_out in pairs
    )


def compute_inner_accuracy(fits, x):
    """Average the fits to outer training sets. The final fits, to all rows, would dilute a leak."""
    resampled = [fit for fit in fits if len(set(fit.data.x.values[:, 0])) < len(x)]
    assert resampled
    return np.mean([compute_held_out_accuracy(fit) for fit in resampled])


def assert_inner_fits_at_chance(fits, x=X):
    assert sum(map(count_leaked_rows, fits)) == 0
    assert compute_inner_accuracy(fits, x) < compute_chance_limit(len(x))


def get_training_error(scheme, sampler):
    return "repeats rows" if scheme == "oob" and sampler in ("up", "custom") else None


def get_workflow_error(workflow, outer, inner, sampler):
    """Return a pattern for the documented error of this combination, or None if it must run."""
    if workflow in ("rfe", "sbf") and outer in ("optimism_boot", "boot_all", "timeslice"):
        return "`method`"
    if workflow in ITERATIVE_SEARCHES and outer in (*BOOTSTRAPS[1:], "timeslice", "loocv"):
        return "`method`"
    if workflow in SEARCHES and inner == "index":
        return "cannot have an `index`"
    if workflow in (*list(SEARCHES)[:3], *ITERATIVE_SEARCHES) and inner == "none":
        return "compared by resampling"
    if inner == "oob" and outer in (*BOOTSTRAPS, "index"):
        return "repeats rows"
    return get_training_error(inner, sampler)


def list_combinations():
    """Cross each workflow with each outer and each inner scheme, and rotate the samplers.

    nestedTrain gets every pair of schemes, and the others every inner scheme under a bootstrap.
    """
    factors = [list(WORKFLOWS), OUTER_SCHEMES, INNER_SCHEMES, list(SAMPLERS)]
    if os.environ.get("CARETPY_LEAKAGE") == "all":
        return list(product(*factors))
    combinations = []
    for indexed_levels in product(*map(enumerate, factors[:3])):
        (workflow_index, workflow), (outer_index, outer), (inner_index, inner) = indexed_levels
        is_sampled = inner_index == (outer_index + 5 * workflow_index) % len(INNER_SCHEMES)
        if workflow == "nestedTrain" or outer == "boot" or is_sampled:
            # The last sampler converts the rows to frames, which is too slow for leave-one-out.
            samplers = factors[3][:-1] if {outer, inner} & {*LEAVE_ONE_OUT} else factors[3]
            sampler = samplers[(workflow_index + outer_index + inner_index) % len(samplers)]
            combinations.append((workflow, outer, inner, sampler))
    return combinations


@pytest.mark.parametrize(("workflow", "outer", "inner", "sampler"), list_combinations())
def test_workflow_scores_at_chance(workflow, outer, inner, sampler, inner_fits):
    # Leave-one-out needs a fit for each row, so it gets a smaller table and a wider bound.
    row_count = ROW_COUNT // (6 if outer in LEAVE_ONE_OUT else 1)
    row_count //= 2 if inner in LEAVE_ONE_OUT else 1
    x, y = make_noise(row_count, SEED)
    arguments = build_train_arguments(inner, sampler, row_count)
    if inner == "timeslice" and outer == "timeslice":  # must be shorter than the outer window
        arguments = build_train_arguments(inner, sampler, row_count // 3)
    run = partial(
        WORKFLOWS[workflow], x, y, build_control_arguments(outer, row_count), seed=SEED, **arguments
    )
    if message := get_workflow_error(workflow, outer, inner, sampler):
        with pytest.raises(ValueError, match=message):
            run()
        return
    result = run()
    assert getattr(result, "failures", None) is None
    assert compute_held_out_accuracy(result) < compute_chance_limit(row_count)
    if inner != "none":
        assert_inner_fits_at_chance(inner_fits, x)
        is_regrouped = outer in (*BOOTSTRAPS, "index") and inner != "index"
        assert any("Copies of a row" in note for note in result.differences) == is_regrouped


@pytest.mark.parametrize("inner", ["cv", "boot", "oob"])
@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_emulation_reproduces_the_leak_of_an_outer_bootstrap(workflow, inner, inner_fits):
    with cp.emulate(caret="7.1-0"):
        arguments = build_train_arguments(inner, "none", ROW_COUNT)
        result = WORKFLOWS[workflow](X, Y, BOOT, seed=SEED, **arguments)
    assert compute_inner_accuracy(inner_fits, X) > compute_chance_limit()
    assert sum(map(count_leaked_rows, inner_fits)) > 0
    assert not result.differences


def fit_classifier(x, y, method, trControl, tuneGrid, seed, **dots):
    estimator = TrainClassifier(
        method, trControl=trControl, tuneGrid=tuneGrid, dots=dots, random_state=seed
    )
    return estimator.fit(x, y).fit_


def train_by_formula(x, y, **arguments):
    return cp.train("y ~ .", data=x.assign(y=y), **arguments)


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("scheme", INNER_SCHEMES[:-1])
@pytest.mark.parametrize("fit_model", [cp.train, train_by_formula, fit_classifier])
def test_train_scores_at_chance(fit_model, scheme, sampler):
    row_count = 120 if scheme in LEAVE_ONE_OUT else ROW_COUNT
    arguments = build_train_arguments(scheme, sampler, row_count)
    message = get_training_error(scheme, sampler)
    with pytest.raises(ValueError, match=message) if message else nullcontext():
        fit = fit_model(*make_noise(row_count, SEED), seed=SEED, **arguments)
        assert compute_held_out_accuracy(fit) < compute_chance_limit(row_count)


@pytest.mark.parametrize("scheme", [s for s in INNER_SCHEMES if s not in ("index", "oob", "none")])
def test_train_groups_the_copies_from_subset(scheme, inner_fits):
    rows = np.random.default_rng(SEED).integers(ROW_COUNT, size=ROW_COUNT)
    cp.train(X, Y, subset=rows, seed=SEED, **build_train_arguments(scheme, "none", ROW_COUNT))
    assert_inner_fits_at_chance(inner_fits)


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_outer_resamples_group_the_copies_from_subset(workflow, inner_fits):
    run = partial(WORKFLOWS[workflow], X, Y, CV, subset=np.tile(np.arange(ROW_COUNT), 2), seed=SEED)
    assert compute_held_out_accuracy(run(**TRAIN_ARGUMENTS)) < compute_chance_limit()
    assert_inner_fits_at_chance(inner_fits)
    with cp.emulate(caret="7.1-0"):
        assert compute_held_out_accuracy(run(**TRAIN_ARGUMENTS)) > compute_chance_limit()


def test_emulation_reproduces_the_leak_of_up_sampling_out_of_bag():
    """Halving five classes makes half of the balanced rows copies. Chance there is 1/6."""
    rows = (Y == "a") | (Y.index % 2 == 0)
    with cp.emulate(caret="7.1-0"):
        fit = cp.train(
            X, Y, subset=rows, seed=SEED, **build_train_arguments("oob", "up", ROW_COUNT)
        )
    assert compute_held_out_accuracy(fit) > compute_chance_limit()


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_overlapping_outer_rows_raise_unless_emulated(workflow):
    rows = np.arange(ROW_COUNT)
    overlapping = {"index": [rows, rows], "indexOut": [rows[::2], rows[1::2]]}
    run = partial(WORKFLOWS[workflow], X, Y, overlapping, seed=SEED, **TRAIN_ARGUMENTS)
    with pytest.raises(ValueError, match="also holds out"):
        run()
    with cp.emulate(caret="7.1-0"):
        assert compute_held_out_accuracy(run()) == 1


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_outer_index_out_alone_trains_on_the_other_rows(workflow):
    rows = np.arange(ROW_COUNT)
    outer = {"method": "cv", "number": 2, "indexOut": [rows[::2], rows[1::2]]}
    run = partial(WORKFLOWS[workflow], X, Y, outer, seed=SEED, **TRAIN_ARGUMENTS)
    result = run()
    assert compute_held_out_accuracy(result) < compute_chance_limit()
    assert any("indexOut" in note for note in result.differences)
    with cp.emulate(caret="7.1-0"):
        assert compute_held_out_accuracy(run()) > compute_chance_limit()


@pytest.mark.parametrize("middle", ["cv", "boot", "LGOCV"])
@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_workflow_inside_an_outer_bootstrap_scores_at_chance(workflow, middle, inner_fits):
    results = []

    def run_workflow(x, y):
        results.append(
            WORKFLOWS[workflow](x, y, build_control_arguments(middle, len(x)), **TRAIN_ARGUMENTS)
        )
        return results[-1]

    nested = cp.nestedTrain(X, Y, run_workflow, outerControl=cp.trainControl(**BOOT), seed=SEED)
    assert compute_held_out_accuracy(nested) < compute_chance_limit()
    assert (
        np.mean([compute_held_out_accuracy(result) for result in results]) < compute_chance_limit()
    )
    assert_inner_fits_at_chance(inner_fits)
    assert any("Copies of a row" in note for note in nested.differences)


def reverse_rows(x, y):
    return x.iloc[::-1], y.iloc[::-1]


ROW_CHANGES = {
    "unchanged": lambda x, y: (x, y),
    "arrays": lambda x, y: (np.exp(x.to_numpy()), y.to_numpy()),
    "reversed": reverse_rows,
    "trimmed": lambda x, y: (x.iloc[7:], y.iloc[7:]),
    "renumbered": lambda x, y: [part[7:].reset_index(drop=True) for part in reverse_rows(x, y)],
}


@pytest.mark.parametrize("workflow", ["rfe", "nestedTrain"])
@pytest.mark.parametrize("change", ROW_CHANGES)
def test_user_function_that_calls_train_scores_at_chance(workflow, change, inner_fits):
    def fit_model(x, y, *position):
        cp.train(*ROW_CHANGES[change](x, y), **TRAIN_ARGUMENTS)
        return cp.train(x, y, trControl=cp.trainControl("none"), **NEAREST_NEIGHBOUR)

    rfe_arguments = {"functions": cp.caretFuncs | {"fit": fit_model}}
    arguments = rfe_arguments if workflow == "rfe" else {"method": fit_model}
    result = WORKFLOWS[workflow](X, Y, BOOT, seed=SEED, **arguments)
    assert_inner_fits_at_chance(inner_fits)
    assert any("Copies of a row" in note for note in result.differences)


def test_user_function_does_not_group_distinct_rows_that_are_equal(inner_fits):
    """With one binary predictor only 12 rows differ in value, but equal rows are not copies."""
    x = (X[["x0"]] > 0).astype(float)
    outer = cp.trainControl(**BOOT)
    inner = {**NEAREST_NEIGHBOUR, "trControl": cp.trainControl("LOOCV")}
    nested = cp.nestedTrain(x, Y, partial(cp.train, **inner), outerControl=outer, seed=SEED)
    expected = [ROW_COUNT, *(len(set(rows)) for rows in nested.control.index.values())]
    assert sorted(len(fit.control.index) for fit in inner_fits) == sorted(expected)


def test_user_index_that_splits_copies_raises():
    inner = {
        **NEAREST_NEIGHBOUR,
        "trControl": cp.trainControl(**build_control_arguments("index", ROW_COUNT)),
    }
    with pytest.raises(RuntimeError, match="or on their copies"):
        WORKFLOWS["nestedTrain"](X, Y, BOOT, method=partial(cp.train, **inner), seed=SEED)


@pytest.mark.parametrize("outer", ["boot", "cv"])
def test_rfe_ranked_by_permutation_importance_scores_at_chance(outer):
    """Under a bootstrap the out-of-bag ranking sees copies, but never an outer held-out row."""
    scheme = build_control_arguments(outer, ROW_COUNT)
    result = WORKFLOWS["rfe"](X, Y, scheme, functions=cp.rfFuncs, ntree=20, seed=SEED)
    assert compute_held_out_accuracy(result) < compute_chance_limit()


OUT_OF_BAG_SEARCHES = {
    "rfGA": partial(WORKFLOWS["gafs"], functions=cp.rfGA, ntree=20, iters=3, popSize=4),
    "rfSA": partial(WORKFLOWS["safs"], functions=cp.rfSA, ntree=20, iters=10),
    "treebagGA": partial(WORKFLOWS["gafs"], functions=cp.treebagGA, nbagg=5, iters=2),
    "treebagSA": partial(WORKFLOWS["safs"], functions=cp.treebagSA, nbagg=5, iters=4),
}


@pytest.mark.parametrize("name", OUT_OF_BAG_SEARCHES)
def test_search_by_out_of_bag_fitness_scores_at_chance(name):
    run = partial(OUT_OF_BAG_SEARCHES[name], *make_noise(ROW_COUNT, SEED, 12), seed=SEED)
    result = run(CV)
    assert result.averages["Accuracy"].max() < compute_chance_limit()
    assert result.internal["Accuracy"].mean() < compute_chance_limit()
    with pytest.raises(ValueError, match="repeats rows"):
        run(BOOT)
    with cp.emulate(caret="7.1-0"):
        assert run(BOOT).internal["Accuracy"].mean() > compute_chance_limit()


def test_user_fitness_that_reads_out_of_bag_scores_rejects_copies():
    functions = cp.rfSA | {"fitness_intern": lambda model, *_: cp.rfSA["fitness_intern"](model)}
    with pytest.raises(RuntimeError, match="repeats rows"):
        WORKFLOWS["safs"](X, Y, BOOT, functions, ntree=5, seed=SEED)


@pytest.mark.parametrize("workflow", ITERATIVE_SEARCHES)
def test_holdout_fitness_scores_at_chance_under_an_outer_bootstrap(workflow):
    functions = {"gafs": cp.caretGA, "safs": cp.caretSA}[workflow] | {
        "fitness_intern": lambda model, x, y, *_: cp.postResample(model.predict(x), y)
    }
    arguments = {**NEAREST_NEIGHBOUR, "trControl": cp.trainControl("none"), "seed": SEED}
    run = partial(WORKFLOWS[workflow], X, Y, BOOT | {"holdout": 0.5}, functions, **arguments)
    result = run()
    assert result.internal["Accuracy"].mean() < compute_chance_limit()
    assert result.final_search.internal["Accuracy"].mean() < compute_chance_limit()
    with cp.emulate(caret="7.1-0"):
        emulated = run()
    assert emulated.internal["Accuracy"].mean() > compute_chance_limit()
    assert emulated.final_search.internal["Accuracy"].mean() == 1


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("scheme", INNER_SCHEMES)
def test_learning_curve_scores_at_chance(scheme, sampler):
    row_count = 120 if scheme == "loocv" else ROW_COUNT
    x, y = make_noise(2 * row_count, SEED)
    arguments = build_train_arguments(
        scheme, sampler, row_count - 6
    )  # each class's half is rounded up
    is_rejected = scheme in ("LOOCV", "oob", "none", "index")
    with pytest.raises(ValueError, match=r"each (re)?sample") if is_rejected else nullcontext():
        curve = cp.learning_curve_dat(x.assign(y=y), "y", 1, 0.5, False, seed=SEED, **arguments)
        accuracy = curve.groupby("Data")["Accuracy"].mean()
        assert accuracy[["Resampling", "Testing"]].max() < compute_chance_limit(row_count)


def test_emulation_reproduces_the_leak_of_a_learning_curve():
    with cp.emulate(caret="7.1-0"):
        curve = cp.learning_curve_dat(
            X.assign(y=Y), "y", 1, 0.5, False, seed=SEED, **TRAIN_ARGUMENTS
        )
    assert curve["Accuracy"].iloc[-1] > compute_chance_limit()


@pytest.mark.parametrize("scheme", OUTER_SCHEMES)
def test_estimators_score_at_chance_with_a_control_as_cv(scheme):
    row_count = 40 if scheme in LEAVE_ONE_OUT else ROW_COUNT
    x, y = make_noise(row_count, SEED)
    outer = cp.trainControl(**build_control_arguments(scheme, row_count))
    cp.set_seed(SEED)
    accuracies = cross_val_score(TrainClassifier(**TRAIN_ARGUMENTS), x, y, cv=outer)
    assert accuracies.mean() < compute_chance_limit(row_count)
    match_rates = cross_val_score(
        TrainRegressor(**TRAIN_ARGUMENTS),
        x,
        y.cat.codes,
        cv=outer,
        scoring=compute_exact_match_rate,
    )
    assert match_rates.mean() < compute_chance_limit(row_count)


def compute_exact_match_rate(estimator, x, y):
    return np.mean(estimator.predict(x) == y)


def make_two_class_noise():
    """Return 70:30 classes, and so many predictors that a synthetic row stays near its origin."""
    x, y = make_noise(ROW_COUNT, SEED, column_count=20)
    return x, y.isin(["a", "f"]).map({True: "rare", False: "common"})


KAPPA_LIMIT = 3.5 * np.sqrt(2 / (ROW_COUNT / 2))  # the same bound, for a score with mean 0


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("scheme", ["cv", "boot", "LGOCV", "index", "oob"])
@pytest.mark.parametrize("sampler", ["smote", "rose"])
def test_synthetic_sampling_scores_at_chance(sampler, scheme, first):
    arguments = build_train_arguments(scheme, "none", ROW_COUNT) | {"preProcess": "scale"}
    arguments["trControl"].sampling = {"name": sampler, "first": first}
    with pytest.raises(ValueError, match="repeats rows") if scheme == "oob" else nullcontext():
        fit = cp.train(*make_two_class_noise(), seed=SEED, **arguments)
        assert fit.resample["Kappa"].mean() < KAPPA_LIMIT


@pytest.mark.parametrize("sampler", ["smote", "rose"])
def test_synthetic_sampling_inside_an_outer_bootstrap_scores_at_chance(sampler, inner_fits):
    control = cp.trainControl(**CV, sampling=sampler)
    x, y = make_two_class_noise()
    nested = WORKFLOWS["nestedTrain"](x, y, BOOT, trControl=control, seed=SEED, **NEAREST_NEIGHBOUR)
    assert nested.resample["Kappa"].mean() < KAPPA_LIMIT
    assert np.mean([fit.resample["Kappa"].mean() for fit in inner_fits]) < KAPPA_LIMIT
    assert sum(map(count_leaked_rows, inner_fits)) == 0


@pytest.mark.parametrize("sampler", ["smote", "rose"])
def test_synthetic_sampling_before_resampling_exceeds_the_bound(sampler):
    x, y = make_two_class_noise()
    frame = x.assign(y=y)
    cp.set_seed(SEED)
    frame = cp.SMOTE(frame, "y") if sampler == "smote" else cp.ROSE("y ~ .", frame, N=1000).data
    assert cp.train("y ~ .", frame, **TRAIN_ARGUMENTS).resample["Kappa"].mean() > KAPPA_LIMIT


MEMBERS = [cp.caretModelSpec("lda"), cp.caretModelSpec(**NEAREST_NEIGHBOUR)]
STACKS = {
    "caretStack": partial(cp.caretStack, **NEAREST_NEIGHBOUR),
    "caretEnsemble": cp.caretEnsemble,
}


def compute_stack_accuracy(stacks):
    """Return the mean held-out accuracy of the stacks' own models, or of a member if higher."""
    fits = [[stack.ens_model, *stack.models.values()] for stack in stacks]
    return np.vectorize(compute_held_out_accuracy)(fits).mean(axis=0).max()


@pytest.mark.parametrize(
    "scheme", [None, "cv", "repeatedcv", "boot", "LGOCV", "timeslice", "index"]
)
@pytest.mark.parametrize("stack", STACKS)
def test_stack_scores_at_chance(stack, scheme):
    control = scheme and cp.trainControl(**build_control_arguments(scheme, ROW_COUNT))
    cp.set_seed(SEED)
    models = cp.caretList(X, Y, tuneList=MEMBERS, trControl=control)
    assert compute_stack_accuracy([STACKS[stack](models)]) < compute_chance_limit()


@pytest.mark.parametrize("outer", [CV, BOOT], ids=["cv", "boot"])
@pytest.mark.parametrize("stack", STACKS)
def test_stack_inside_nested_train_scores_at_chance(stack, outer):
    stacks = []

    def fit_stack(x, y):
        stacks.append(STACKS[stack](cp.caretList(x, y, tuneList=MEMBERS)))
        return stacks[-1]

    nested = WORKFLOWS["nestedTrain"](X, Y, outer, method=fit_stack, seed=SEED)
    assert compute_held_out_accuracy(nested) < compute_chance_limit()
    assert compute_stack_accuracy(stacks) < compute_chance_limit()
    assert any("Copies of a row" in note for note in nested.differences) == (outer is BOOT)


@pytest.mark.parametrize("convert", [lambda models: models, dict], ids=["list", "dict"])
def test_stack_groups_the_copies_from_subset(convert):
    cp.set_seed(SEED)
    models = cp.caretList(X, Y, tuneList=MEMBERS, subset=np.tile(np.arange(ROW_COUNT), 2))
    stack = STACKS["caretStack"](convert(models))
    assert compute_stack_accuracy([stack]) < compute_chance_limit()
    with cp.emulate(caret="7.1-0"):
        assert compute_stack_accuracy([STACKS["caretStack"](models)]) > compute_chance_limit()


@pytest.mark.parametrize(
    "control",
    [
        cp.trainControl("LOOCV"),
        cp.trainControl("cv", 60),
        cp.trainControl(index=[np.delete(np.arange(60), row) for row in range(60)]),
    ],
    ids=["method", "number", "index"],
)
def test_stack_of_leave_one_out_predictions_raises_unless_emulated(control):
    """A member that predicts the class proportions of the other rows reveals each row's class."""
    x, y = make_noise(60, SEED)
    spec = cp.caretModelSpec("rpart", tuneGrid={"cp": 1})
    models = cp.caretList(x, y, tuneList=[spec], trControl=control, seed=SEED)
    with pytest.raises(ValueError, match="leave-one-out"):
        STACKS["caretStack"](models)
    with cp.emulate(caret="7.1-0"):
        assert compute_held_out_accuracy(STACKS["caretStack"](models).ens_model) > 0.9
    assert compute_stack_accuracy([cp.caretEnsemble(models, seed=SEED)]) < compute_chance_limit(60)


def test_stack_warns_of_a_member_that_predicts_worse_than_chance():
    x, y = make_noise(60, SEED)[0], np.resize(["a", "b"], 60)
    spec = cp.caretModelSpec("rpart", tuneGrid={"cp": 1})
    models = cp.caretList(x, y, tuneList=[spec], trControl=cp.trainControl("boot", 100), seed=SEED)
    with pytest.warns(UserWarning, match="'rpart' have a correlation of -0"):
        stack = cp.caretStack(models, method="glm", seed=SEED)
    assert stack.results["ROC"].max() > 0.7


def test_stack_accepts_time_slices_that_hold_out_one_row():
    x, y = make_noise(60, SEED)[0], np.random.default_rng(SEED).normal(size=60)
    control = cp.trainControl("timeslice", initialWindow=30, horizon=1, fixedWindow=False)
    models = cp.caretList(x, y, methodList=["knn"], trControl=control, seed=SEED)
    assert len(cp.caretStack(models, method="lm", seed=SEED).predict()) == 30


@pytest.mark.parametrize("test_name", ["gls", "BT"])
@pytest.mark.parametrize("outer", ["boot", "cv"])
@pytest.mark.parametrize("scheme", ["adaptive_cv", "adaptive_boot", "adaptive_LGOCV"])
def test_race_scores_at_chance(scheme, outer, test_name, inner_fits):
    adaptive = {"min": 3, "method": test_name}
    control = cp.trainControl(scheme, 8, adaptive=adaptive, sampling="up")
    arguments = {"method": "knn", "tuneGrid": {"k": [1, 2, 3]}, "trControl": control, "seed": SEED}
    nested = WORKFLOWS["nestedTrain"](X, Y, build_control_arguments(outer, ROW_COUNT), **arguments)
    assert compute_held_out_accuracy(nested) < compute_chance_limit()
    assert compute_held_out_accuracy(nested.finalModel) < compute_chance_limit()
    assert_inner_fits_at_chance(inner_fits)
