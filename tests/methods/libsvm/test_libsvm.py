import pytest

from caretpy import twoClassSummary
from tests.support.cases import Case, build_parity_test

pytestmark = pytest.mark.filterwarnings("ignore:As in e1071")

PROBS = {"classProbs": True}
ROC = {"classProbs": True, "summaryFunction": twoClassSummary}

test_train = build_parity_test(
    [
        Case("Sonar", "svmLinear2", tuneLength=2, metric="ROC", control=ROC),
        Case("iris", "svmLinear2", tuneLength=2, control={"method": "boot", **PROBS}),
        Case("Glass", "svmLinear2", tuneLength=2, class_weights="inverse"),
        Case("Servo", "svmLinear2", formula=True, tuneLength=2, epsilon=0.3),
        Case("mtcars", "svmLinear2", tuneLength=2, control={"search": "random"}),
        Case("oil", "svmLinear2", tuneLength=1, control=PROBS, emulated=True),
    ]
)
