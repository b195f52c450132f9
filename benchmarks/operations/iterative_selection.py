"""`gafs` and `safs` with 10-fold outer cross-validation, beside caret on two workers."""

from functools import partial

import caretpy
from benchmarks.operations import Operation

INNER_CV_IN_R = 'trControl = trainControl("cv", number = 3)'


def build_search(selector, functions, options, x, y):
    control = getattr(caretpy, f"{selector}Control")(getattr(caretpy, functions), method="cv")
    options = options | {f"{selector}Control": control}
    return partial(getattr(caretpy, selector), x, y, seed=1, **options)


def declare_search(functions, inputs, **options) -> Operation:
    selector = "gafs" if functions.endswith("GA") else "safs"
    arguments = [f"{name} = {value!r}" for name, value in options.items()]
    if "method" in options:
        options["trControl"] = caretpy.trainControl("cv", number=3)
        arguments.append(INNER_CV_IN_R)
    control = f'{selector}Control = {selector}Control({functions}, method = "cv")'
    return Operation(
        f"{selector} with {functions}",
        inputs,
        partial(build_search, selector, functions, options),
        f"set.seed(1); {selector}(x, y, {', '.join(arguments)}, {control})",
        target=5,
    )


OPERATIONS = [
    declare_search("rfGA", ["radar classes", "houses numbers"], iters=2, popSize=5, ntree=200),
    declare_search("rfSA", ["radar classes"], iters=10, ntree=200),
    declare_search("rfSA", ["descriptors classes"], iters=2),
    declare_search("treebagGA", ["radar classes"], iters=2, popSize=2, nbagg=10),
    declare_search("caretGA", ["radar classes"], iters=2, popSize=2, method="knn"),
    declare_search("caretSA", ["descriptors numbers"], iters=4, method="pls"),
]
