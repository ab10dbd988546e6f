import numpy as np
import pytest

from support.tables import column
from transit_privacy.core import InputError
from transit_privacy.core.reading.ids import IdIndex
from transit_privacy.core.reading.numbers import DecimalMark, counts, numbers
from transit_privacy.core.reading.people import NO_PERSON, person_keys


@pytest.mark.parametrize(
    ("texts", "usual", "expected"),
    [
        ([" 5 ", "", "NaN", "1e3"], "point", [5, np.nan, np.nan, 1000]),
        (["1,234", "2.5"], "point", [1234, 2.5]),
        (["1,234", "2,5"], "point", [1.234, 2.5]),
        (["1,234,567", "12,34,567"], "point", [1234567, 1234567]),
        (["1.234", "7"], "point", [1.234, 7]),
        (["1.234,5", "2.000"], "comma", [1234.5, 2000]),
        (["1,234", "7"], "comma", [1.234, 7]),
        (["1.234", "2.5"], "comma", [1.234, 2.5]),
        (["1\u00a0234", "1'234", "1 234,5"], "comma", [1234, 1234, 1234.5]),
    ],
)
def test_the_decimal_mark_is_settled_for_the_column(texts, usual, expected):
    np.testing.assert_array_equal(numbers(column(*texts), DecimalMark(usual)), expected)


@pytest.mark.parametrize(
    ("values", "usual", "cause"),
    [
        (["7", "1,234"], "point", "row 2: '1,234' is ambiguous"),
        (["7", "1.234"], "comma", "row 2: '1.234' is ambiguous"),
        (["1,5", "2.5"], "point", "row 1: '1,5' is in a field that has both"),
        (["7", "<5"], "point", "row 2: '<5' is not a number"),
        (["7", "inf"], "point", "row 2: 'inf' is not a number"),
        (["7", "-1"], "point", "row 2: '-1' is negative"),
        (["7", "1e12"], "point", "row 2: '1e12' is over"),
    ],
)
def test_a_doubtful_count_names_its_field_and_row(values, usual, cause):
    with pytest.raises(InputError, match=f"Field 'value', {cause}"):
        counts(column(*values), DecimalMark(usual))


def test_text_ids_keep_their_zeros():
    index = IdIndex(np.array(["01012", "1012"], object))
    assert index.positions(column("1012", " 01012 ", "001012", None)).tolist() == [1, 0, -1, -1]


def test_numbers_join_to_text_either_way():
    assert IdIndex(np.array(["7", "01012"], object)).positions(column(1012, None, dtype=float)).tolist() == [1, -1]
    assert IdIndex(np.array(["7", "1012"], object), numeric=True).positions(column("01012")).tolist() == [1]


def test_numbers_do_not_join_where_two_ids_would_fit():
    with pytest.raises(InputError, match="ambiguous"):
        IdIndex(np.array(["01012", "1012"], object)).positions(column(1012, dtype=int))
    assert IdIndex(np.array(["1012"], object), numeric=True).positions(column("01012", "1012")).tolist() == [0, 0]


def test_a_person_is_the_same_in_every_form():
    keys = [
        person_keys(c)[0]
        for c in (column("12"), column(" 12"), column("12.0"), column(12, dtype=int), column(12.0, dtype=float))
    ]
    assert len(set(keys)) == 1
    assert person_keys(column("012"))[0] != keys[0]
    numbers = [0, 9, 10, 1050, 2**63 - 1]
    assert (person_keys(column(*numbers, dtype=np.int64)) == person_keys(column(*map(str, numbers)))).all()
    assert len(set(person_keys(column("é", "e\u0301")))) == 1


def test_a_key_does_not_depend_on_the_other_ids_in_its_chunk():
    ids = [
        "a",
        "card-12345678",
        "x" * 127,
        "x" * 128,
        "x" * 500 + "1",
        "x" * 500 + "2",
        "a b",
        "é",
        *map(str, range(999)),
    ]
    alone = [person_keys(column(text))[0] for text in ids]
    assert len(set(alone)) == len(ids)
    assert person_keys(column(*ids)).tolist() == alone
    assert person_keys(column(*ids[:-5:-1], *["a"] * 200, ids[1])).tolist()[-2:] == alone[:2]
    assert person_keys(column()).size == 0


def test_a_record_without_an_id_is_nobody():
    assert (person_keys(column("", " ", None, "NULL", np.nan)) == NO_PERSON).all()


@pytest.mark.parametrize("ids", [column("1", "4.92018E+15"), column("1", "6e+17"), column(1, 6e17, dtype=float)])
def test_ids_that_were_rounded_as_numbers_are_refused(ids):
    with pytest.raises(InputError, match=r"row 2.*rounded"):
        person_keys(ids)


def test_keys_are_those_that_stored_stream_states_hold():
    keys = [3983386914229163212, 8198118754474622216, 17714422555194069009, 16575702200197041059]
    assert person_keys(column("12", "card-12345678", "é", "x" * 200)).tolist() == keys
