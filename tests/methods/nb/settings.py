"""How the shared suites call the methods of the nb family."""

from tests.support.families import MethodSettings

SETTINGS = {
    "nb": MethodSettings(
        grid={"fL": 0, "usekernel": [False, True], "adjust": [1, 2]},
        single_candidate={"fL": 1, "usekernel": True, "adjust": 1.5},
        doc_page="klar",
    )
}
