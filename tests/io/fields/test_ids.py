from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from casmi_eval.io.fields.ids import Spellings, normal_id, normal_ids
from casmi_eval.support.errors import InputError


@pytest.mark.parametrize(
    "value", [1, 1.0, np.float32(1), np.int64(1), Decimal("1.00"), "1", "1.0", "1.00", " 1.0\r", "\u00a01\t", b"1"]
)
def test_a_whole_number_is_one_id_however_it_is_stored(value):
    assert normal_id(value) == "1"


@pytest.mark.parametrize("text", ["007", "007.0", "1.10", "1.5", "1.", "1E5", "1e5", "NA", "None", "null", "a b", "+1"])
def test_other_ids_stay_as_typed(text):
    assert normal_id(text) == text


@pytest.mark.parametrize("value", [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT, "", " \r", "nan", "NaN"])
def test_null_and_nan_are_no_id(value):
    assert normal_id(value) is None


def test_a_large_number_loses_its_exponent():
    assert normal_id("1e+05") == "100000"
    assert normal_id(1e16) == "10000000000000000"
    assert normal_id(pa.scalar(12345678901.0).cast(pa.string()).as_py()) == "12345678901"
    assert normal_id("1.2345e+02") == "1.2345e+02"


def test_a_line_end_within_an_id_survives_a_text_file():
    assert normal_id("a\r\nb") == normal_id("a\rb") == normal_id("a\nb")


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([1.0, float("nan"), None, 2.5, 1.0]), ["1", None, None, "2.5", "1"]),
        (pa.array([1.1, 3.0], pa.float32()), ["1.1", "3"]),
        (pa.array([2**60 + 1, None]), [str(2**60 + 1), None]),
        (pa.chunked_array([["a \r", "1.0"], ["007", "", "NA"]]), ["a", "1", "007", None, "NA"]),
        (pa.array(["b ", None, "b"]).dictionary_encode(), ["b", None, "b"]),
        (pa.array(["x", "2.0"], pa.large_string()).slice(1), ["2"]),
        (pa.nulls(2), [None, None]),
        (pa.chunked_array([], pa.string()), []),
    ],
)
def test_a_column_follows_the_same_rule(column, expected):
    assert normal_ids(column).equals(pa.array(expected, pa.string()))


def test_two_spellings_of_a_number_in_one_file_are_refused():
    spellings = Spellings("queries.mgf")
    spellings.normal_ids(pa.array(["1.0", "1.0 ", "a", "a\r"]))
    assert spellings.by_id == {"1": "1.0", "a": "a"}
    with pytest.raises(InputError, match=r"queries\.mgf has the ids '1\.0' and '1'"):
        spellings.normal_id("1")


def test_a_list_is_no_id():
    with pytest.raises(InputError, match="neither text nor a number"):
        normal_id(["a"])
    with pytest.raises(InputError, match="Store them as text"):
        normal_ids(pa.array([["a"]]))
