"""The saved classes of the earth family."""

import numpy as np

from caretpy.methods.earth.bagging import BagEarth
from caretpy.methods.earth.fda import Discriminant, Fda
from caretpy.methods.earth.fitted import GLM_STATISTICS, Earth, EarthSummary
from caretpy.serialization.declarations import Dimensions, add_fields, declare_class
from caretpy.serialization.validation import (
    require,
    require_arrays,
    require_floats,
    require_indices,
    require_instance,
)


def _validate_earth(model: Earth) -> None:
    term_count, response_count = len(model.term_names), len(model.response_names)
    term_shape = (term_count, len(model.xNames))
    require_arrays(model, np.int64, dirs=term_shape, selected_terms=(None,))
    require_arrays(model, np.bool_, subsets=(None, term_count))
    require_indices("dirs", model.dirs, 3, start=-1)
    require_indices("selected_terms", model.selected_terms, term_count)
    size_count = len(model.subsets)
    require(
        0 < len(model.selected_terms) <= size_count <= term_count,
        "`selected_terms` or `subsets` has an invalid length",
    )
    estimate_shape = (response_count, len(model.selected_terms))
    require_floats(
        model,
        cuts=term_shape,
        rss_per_subset=(size_count,),
        gcv_per_subset=(size_count,),
        estimates=estimate_shape,
        glm_estimates=estimate_shape,
        glm_statistics=(response_count, len(GLM_STATISTICS)),
        fitted_values=(None, response_count),
        residuals=(len(model.fitted_values), response_count),
        weights=(len(model.fitted_values),),
    )


def _get_earth_dimensions(model: Earth) -> Dimensions:
    class_count = 0 if model.glm_estimates is None else max(2, len(model.response_names))
    return Dimensions(len(model.xNames), class_count)


def _validate_discriminant(model: Discriminant) -> None:
    require_arrays(model, np.int64, classes=(None,))
    require_indices("classes", model.classes, model.level_count)
    require_floats(model, prior=model.classes.shape, means=(len(model.classes), None))
    require_floats(model, scaling=(None, model.means.shape[1]))


def _validate_fda(model: Fda) -> None:
    require_instance("fit", model.fit, Earth)
    require_instance("discriminant", model.discriminant, Discriminant)
    require_floats(model.discriminant, scaling=(len(model.fit.response_names), None))
    require_floats(model, values=(len(model.fit.response_names),))


def _validate_bag(model: BagEarth) -> None:
    require(len(model.fit) > 0, "`fit` must hold at least one model")
    for member in model.fit:
        require_instance("fit", member, Earth)
        require(
            _get_earth_dimensions(member) == _get_earth_dimensions(model.fit[0]),
            "the models of `fit` must have the same predictors and classes",
        )


declare_class(
    "earth.model",
    Earth,
    "xNames response_names term_names dirs cuts selected_terms subsets rss_per_subset "
    "gcv_per_subset estimates glm_estimates glm_statistics glm_maxit fitted_values residuals "
    "weights rss gcv pmethod nprune penalty nk thresh termcond inputs",
    migrations=[add_fields(inputs=None)],
    validate=_validate_earth,
    get_dimensions=_get_earth_dimensions,
)
declare_class("earth.summary", EarthSummary, "model coefficients")
declare_class(
    "fda.discriminant",
    Discriminant,
    "scaling means prior classes level_count",
    validate=_validate_discriminant,
)
declare_class(
    "fda.model",
    Fda,
    "fit discriminant values training_error",
    validate=_validate_fda,
    get_dimensions=lambda model: Dimensions(len(model.fit.xNames), model.discriminant.level_count),
)
declare_class(
    "bagearth.model",
    BagEarth,
    "fit swaps_classes",
    validate=_validate_bag,
    get_dimensions=lambda model: _get_earth_dimensions(model.fit[0]),
)
