"""R's ``prcomp`` objects."""

from dataclasses import replace

from caretpy.analysis.pca.fitted import Prcomp
from caretpy.methods.from_r import convert_inputs, label_training_rows, read_matrix_names
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.named import NamedComponents


@register_r_class("prcomp")
def convert_components(saved: RObject) -> Prcomp:
    """Convert a ``prcomp``. As in R, it reads new data by its columns' names, without a formula."""
    parts = NamedComponents.from_object(saved)
    column_count, component_count = map(int, parts["rotation"].get_attribute("dim"))
    names = read_matrix_names(parts["rotation"], axis=0)
    offsets, divisors = (
        None if parts[name].type == "logical" else parts.get_numbers(name)
        for name in ("center", "scale")
    )
    axes = parts.get_matrix("rotation", column_count, component_count)
    inputs, scores = convert_inputs(parts, names), None
    if "x" in parts:
        scores = parts.get_matrix("x", int(parts["x"].get_attribute("dim")[0]), component_count)
        labels = parts["x"].attributes["dimnames"].values[0]
        rows = replace(labels, attributes={"names": labels})
        inputs = label_training_rows(inputs, rows, RObject("NULL"))
    model = Prcomp(names, parts.get_numbers("sdev"), axes, offsets, divisors, scores)
    return model.with_inputs(inputs)
