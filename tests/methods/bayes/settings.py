"""How the shared suites call the methods of the bayes family."""

from tests.support.families import MethodSettings

SETTINGS = {
    "naive_bayes": MethodSettings(
        grid={"laplace": 0, "usekernel": [False, True], "adjust": [1, 2]},
        single_candidate={"laplace": 1, "usekernel": True, "adjust": 1.5},
        doc_page="discriminant",
    )
}
