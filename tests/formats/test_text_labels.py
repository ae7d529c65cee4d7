import numpy as np
import pytest

import exactnets as en


def read(tmp_path, text, **options):
    (tmp_path / "rows.csv").write_text(text)
    return en.read_table(tmp_path / "rows.csv", target=-1, **options)


@pytest.mark.parametrize("header", ["a,b,kind\n", ""])
def test_a_column_of_words_is_kept_on_request(tmp_path, header):
    text = header + "1,0.5,cat\n2,3,none\n4,5,7\n"
    table = read(tmp_path, text, text_labels=True)
    assert table.y.tolist() == ["cat", "none", "7"] and table.X[0].tolist() == [1, en.Q(1, 2)]
    with pytest.raises(ValueError, match="'cat' is not a plain"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["1", "NA", "1"], "line 3.*'NA' is not"), (["cat", "", "dog"], "line 3.*missing")],
)
def test_a_missing_label_is_no_class(tmp_path, labels, message):
    rows = "".join(f"{index},5,{label}\n" for index, label in enumerate(labels))
    with pytest.raises(ValueError, match=message):
        read(tmp_path, "a,b,kind\n" + rows, text_labels=True)


def test_an_array_of_words(tmp_path):
    np.savez(tmp_path / "rows.npz", X=np.eye(2), y=["cat", "dog"])
    assert en.read_table(tmp_path / "rows.npz", target="y", text_labels=True).y.tolist() == ["cat", "dog"]
    with pytest.raises(ValueError, match="save it as floats"):
        en.read_table(tmp_path / "rows.npz", target="y")
