"""How the shared suites call the methods of the rda family."""

from tests.support.families import MethodSettings

SETTINGS = {
    "rda": MethodSettings(
        grid={"gamma": [0, 0.3, 1], "lambda": [0.5, 1]},
        single_candidate={"gamma": 0.2, "lambda": 0.5},
        ineffective_arguments=[("classification", {"fold": 5}, "fold")],
        needs_more_rows_than_columns=True,  # or a singular covariance stops caret
        doc_page="klar",
    )
}
