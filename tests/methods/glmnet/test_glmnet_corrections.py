"""Calls of the glmnet family that caretpy corrects or rejects, where R would be wrong."""

import pytest

from caretpy import train
from tests.support.cases import load_xy
from tests.support.corrections import NO_RESAMPLING


@pytest.mark.filterwarnings("error")
def test_glmnet_warns_if_the_chosen_lambda_is_below_its_path():
    call = {"tuneGrid": {"alpha": 0, "lambda": 0.01}, "trControl": NO_RESAMPLING}
    with pytest.warns(UserWarning, match=r"that of lambda = 0\.5146.*`lambda_min_ratio`"):
        train(*load_xy("mtcars"), "glmnet", **call)
    fit = train(*load_xy("mtcars"), "glmnet", lambda_=[1, 0.1, 0.01], **call)
    assert fit.finalModel.lambda_[-1] == pytest.approx(0.01)
