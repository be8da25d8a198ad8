import pickle
from decimal import Decimal

import pytest
from fencepost import RawJson


@pytest.mark.parametrize(
    "value",
    [
        None,
        False,
        0.1,
        1e-7,
        2**53 + 1,
        Decimal("12e4567"),
        Decimal("-1e-999"),
        Decimal("0.10000000000000000000001"),
        RawJson("1e99999999999999999999"),
        pytest.param(-(10**5000), id="5001 digits"),
        pytest.param('\\"' * 100_000, id="many escapes"),
        pytest.param("lone \ud800 surrogate", id="lone surrogate"),
        {"value": {"value": []}, "": {}, '"],:{': [[], "\n"]},
    ],
)
def test_a_value_reads_back_as_it_was_written(client, name, value):
    with client.lease(name) as lease:
        lease.write({"k": value})
        for entry in (lease.get("k"), *lease.entries()):
            assert entry.value == value
            assert type(entry.value) is type(value)


def test_a_float_is_printed_and_written_back_as_it_was_spelled(client, name):
    raw = "[1.10,1E2,0.10000000000000001]"
    with client.lease(name) as lease:
        lease.write({"from": RawJson(raw)})
        value = lease.get("from").value
        assert (value, f"{value[0]}", value[0] * 2) == ([1.1, 100.0, 0.1], "1.10", 2.2)
        lease.write({"to": pickle.loads(pickle.dumps(value))})
        assert lease.get("to").raw == raw


def test_a_decimal_is_stored_with_all_its_digits(client, name):
    with client.lease(name) as lease:
        lease.write({"k": Decimal("0.10000000000000000000001")})
        assert lease.get("k").raw == "0.10000000000000000000001"


@pytest.mark.parametrize("value", [float("nan"), Decimal("Infinity"), {1: "one"}, {1}, b"bytes"])
def test_what_json_cannot_hold_is_an_error_and_nothing_is_written(client, name, value):
    with client.lease(name) as lease:
        with pytest.raises((TypeError, ValueError)):
            lease.write({"good": 1, "bad": value})
        assert list(lease.entries()) == []


@pytest.mark.parametrize("text", ['1,"delete":["k"]', "", "NaN", "{"])
def test_raw_json_must_be_exactly_one_value(text):
    with pytest.raises(ValueError):
        RawJson(text)


def test_one_string_is_not_taken_for_a_list_of_its_characters(client, name):
    with client.lease(name) as lease, pytest.raises(TypeError, match="list of strings"):
        lease.write(delete="key")
    with pytest.raises(TypeError, match="list of strings"):
        client.create_key(name, "read", "team/")
