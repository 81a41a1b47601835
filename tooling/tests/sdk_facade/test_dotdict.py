import copy
import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocprofiler_sdk.pytest_utils import collapse_dict_list
from rocprofiler_sdk.pytest_utils.dotdict import dotdict, load_dotdict
from traces.builders import seeded

KEY = "rocprofiler-sdk-tool"


def test_only_a_lone_process_is_collapsed():
    assert collapse_dict_list({KEY: [{"a": 1}]}) == {KEY: {"a": 1}}
    assert collapse_dict_list({"k": (1,)}, key="k") == {"k": 1}
    for data in ({KEY: [1, 2]}, {KEY: []}, {KEY: [1], "other": 2}, {KEY: {"a": 1}}, {"k": [1]}):
        assert collapse_dict_list(data) is data


def test_attributes_are_keys():
    data = dotdict({"a": 1, "values": 2})
    data.b = {"c": 3}
    del data.a
    assert data == {"values": 2, "b": {"c": 3}}
    assert data.a is None
    assert callable(data.values)
    assert type(data.b) is dict
    with pytest.raises(KeyError):
        data["a"]


def test_nested_values_are_copied_at_once():
    source = {"a": ({"b": [[1, 2], [], [{"c": 3}]]},)}
    data = dotdict(source)
    assert data == {"a": [{"b": [[1, 2], [], [{"c": 3}]]}]}
    data.a[0].b[2][0].c = 4
    assert source["a"][0]["b"][2] == [{"c": 3}]
    for twin in (copy.deepcopy(data), pickle.loads(pickle.dumps(data))):
        assert twin.a[0].b[2][0].c == 4


documents = st.recursive(
    st.none() | st.integers() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("ab"), inner, max_size=2),
    max_leaves=8,
)


def all_dotted(value):
    if isinstance(value, dict):
        return isinstance(value, dotdict) and all(map(all_dotted, value.values()))
    return not isinstance(value, list) or all(map(all_dotted, value))


@seeded
@given(st.lists(documents, max_size=2))
def test_the_fast_loader_equals_the_usual_line(tmp_path_factory, processes):
    path = tmp_path_factory.getbasetemp() / "dotdict.json"
    path.write_text(json.dumps({KEY: processes}))
    usual, fast = dotdict(collapse_dict_list({KEY: processes})), load_dotdict(path)
    assert fast == usual
    assert all_dotted(fast)
    assert all_dotted(usual)
