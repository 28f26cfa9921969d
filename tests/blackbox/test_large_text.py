"""The limit on what is shown as text, or merged."""

import pytest

LIMIT = 32 << 20


@pytest.mark.parametrize(("size", "is_text"), [(LIMIT, True), (LIMIT + 1, False)])
def test_a_text_past_the_limit_is_treated_as_binary(stage, size, is_text):
    middle = "".join(f"{number:1023}\n" for number in range(LIMIT // 1024 - 1))
    padding = " " * (size - len(middle) - len("first\n\nlast\n"))
    stage.write({"big": f"first\n{middle}{padding}\nlast\n"})
    stage.change("sed -i s/first/FIRST/ big")
    assert ("\n+FIRST\n" in stage("diff").out) == is_text
    stage.sh("sed -i s/last/LAST/ big")
    stage("apply", code=0 if is_text else 3)
    text = (stage.workspace / "big").read_text()
    assert (text[:5], text[-5:]) == ("FIRST" if is_text else "first", "LAST\n")
