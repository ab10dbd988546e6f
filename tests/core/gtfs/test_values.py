import random
import re
import unicodedata

import numpy as np
import pandas as pd
import pytest

from transit_privacy.core import InputError
from transit_privacy.core.gtfs.values import BLANK, ByteIds, decoded, seconds
from transit_privacy.core.reading.ids import IdIndex


def column(texts, as_bytes):
    return pd.Series(
        np.array([text.encode() for text in texts], "S32" if len(texts[0]) > 16 else "S16") if as_bytes else texts
    )


@pytest.mark.parametrize("as_bytes", [False, True])
@pytest.mark.parametrize("hour_digits", [1, 2])
def test_every_time_of_two_days_is_read(as_bytes, hour_digits):
    expected = list(range(0, 48 * 3600, 7))
    texts = [f"{s // 3600:0{hour_digits}}:{s // 60 % 60:02}:{s % 60:02}" for s in expected]
    assert list(seconds(column([*texts, ""], as_bytes))) == [*expected, BLANK]


def test_a_changed_character_gives_the_right_time_or_an_error():
    draw = random.Random(0)
    for _ in range(400):
        text, place = draw.choice(["08:15:30", "8:15:30"]), draw.randrange(9)
        text = text[:place] + draw.choice("0569:/;aé-") + text[place + 1 :]
        if match := re.fullmatch(r"(\d{1,3}):([0-5]?\d)(?::([0-5]?\d))?", text):
            assert seconds(column([text], True))[0] == np.dot([int(part) for part in match.groups(0)], [3600, 60, 1])
        else:
            with pytest.raises(InputError, match="is not a time"):
                seconds(column([text], True))


def test_long_ids_in_any_script_survive_as_bytes():
    texts = [f"Linie-Süd-駅-{n % 700:08}" for n in range(2000)]
    assert list(decoded(column(texts, True))) == texts


def test_ids_as_bytes_are_found_as_they_are_as_text():
    listed = np.array(["1", "12345678", "123456789", "Süd", "한국한국한국"], object)
    given = [*listed, " 1 ", "01", "", "1234567", "123456789" * 9, *(unicodedata.normalize("NFD", x) for x in listed)]
    as_text, index = IdIndex(listed), IdIndex(listed)
    ids = ByteIds(index)
    found = ids.positions(pd.Series(np.array([text.encode() for text in given], f"S{ids.width}")))
    assert list(found) == list(as_text.positions(pd.Series(given))) == [0, 1, 2, 3, 4, 0, *[-1] * 4, 0, 1, 2, 3, 4]
    assert (index.seen, index.unknown) == (15, 4)
