import numpy as np
import pandas as pd
import pytest

from caretpy import data, train, trainControl
from tests.support.cases import Case, build_parity_test

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # R² is always missing

test_train = build_parity_test(
    [
        Case("iris:tied", "null", control={"classProbs": True}),
        Case("HouseVotes84", "null", control={"method": "boot"}),
        Case("scat", "null", control={"classProbs": True}),
        Case("mtcars", "null", control={"method": "LOOCV"}),
        Case("Servo", "null"),
        Case("airquality", "null"),
    ]
)


def test_fields_and_printout():
    x = pd.DataFrame({"text": ["a", None, "b"], "number": [np.nan, 1, 2]})
    model = train(x, ["no", "yes", "yes"], "null", trControl=trainControl("none")).finalModel
    assert (model.value, model.n, model.pct.to_dict()) == ("yes", 3, {"no": 1 / 3, "yes": 2 / 3})
    assert str(model).startswith("Null Classification Model")
    model = train("mpg ~ .", data("mtcars"), "null", trControl=trainControl("none")).finalModel
    assert str(model).endswith("Predicted Value: 20.09062 ")
