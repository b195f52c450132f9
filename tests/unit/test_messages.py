"""Messages keep their parameter references through wrapping, warning and pickling."""

import pickle
import warnings

import pytest

from caretpy.runtime.messages import Argument, Message, get_message
from caretpy.runtime.validation import validate_integer


def render_names(exception):
    return get_message(exception).render(lambda reference: f"<{reference.name}>")


def test_message_formats_like_an_f_string():
    count, name = 12345, "a"
    assert Message(t"{count:,} {name!r:>5} {name}") == f"{count:,} {name!r:>5} {name}"
    assert Message(t"{Argument('p')}, {Argument('na_action', 'omit')}") == '`p`, na_action="omit"'


@pytest.mark.parametrize(("value", "error_type"), [(0, ValueError), ("`p`", TypeError)])
def test_reference_survives_pickling_and_wrapping(value, error_type):
    with pytest.raises(error_type) as caught:
        validate_integer(value, "number", low=1)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), str(error)) == (error_type, str(caught.value))
    actual = render_names(RuntimeError(Message(t"Fold1: {error}")))
    assert actual.startswith("Fold1: <number> must be")
    assert actual.endswith(f"not {value!r}.")


def test_warning_keeps_its_references():
    with pytest.warns(UserWarning, match="Set `seed`") as caught:
        warnings.warn(Message(t"Set {Argument('seed')}."), stacklevel=1)
    assert render_names(caught[0].message) == "Set <seed>."


@pytest.mark.parametrize("error", [ValueError("`p`"), KeyError("p"), ValueError(), OSError(2, "x")])
def test_exception_without_references_is_unchanged(error):
    assert render_names(error) == str(error)
