"""An equality assertion for results of `nestedTrain`."""

from pandas.testing import assert_frame_equal


def assert_same_nested_result(actual, expected):
    for table in ("resample", "pred", "pooled"):
        assert_frame_equal(getattr(actual, table), getattr(expected, table), check_exact=True)
    assert str(actual) == str(expected)
