import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from casmi_eval.support.row_groups import any_in_group, group_numbers, in_order

ROWS = st.lists(st.tuples(st.integers(-2, 2), st.sampled_from([0.5, 1.5, np.nan]), st.booleans()))


def table_of(rows):
    return pd.DataFrame(rows, columns=["a", "b", "holds"]).astype({"a": int, "b": float, "holds": bool})


@given(ROWS)
def test_groups_are_those_of_pandas(rows):
    table = table_of(rows)
    groups, numbers = table.groupby(["a", "b"], sort=False, dropna=False), group_numbers(table["a"], table["b"])
    assert numbers.tolist() == groups.ngroup().tolist()
    assert any_in_group(table["holds"].to_numpy(), numbers).tolist() == groups["holds"].transform("any").tolist()


@given(ROWS)
def test_the_order_is_that_of_pandas(rows):
    table = table_of(rows)
    pd.testing.assert_frame_equal(in_order(table, "a", "b"), table.sort_values(["a", "b"], ignore_index=True))
